package postgres

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A loader writes a user's table; its exported methods are documented at [sqldb.Loader].
// It plans in plan.go, appends in write.go, upserts in upsert.go, and stages and
// publishes in stage.go; shared.go stands in for helper tables. This file manages the
// table itself, and sequence.go its sequences.
type loader struct{ sqldb.Load }

func (Dialect) Loader(load sqldb.Load) sqldb.Loader { return loader{load} }

var columnTypes = map[row.Kind]string{
	row.Integer: "bigint", row.Decimal: "numeric", row.Float: "double precision", row.Boolean: "boolean",
	row.Date: "date", row.Timestamp: "timestamp", row.Instant: "timestamptz", row.Bytes: "bytea", row.JSON: "jsonb",
}

func (Dialect) ColumnType(column row.Column) (string, error) {
	const longest = 63
	if len(column.Name) > longest {
		return "", sqldb.Refusef("column %q: PostgreSQL's names have at most %d bytes", column.Name, longest)
	}
	return cmp.Or(column.Type, columnTypes[column.Kind], "text"), nil
}

func (d Dialect) CanonicalName(ctx context.Context, tx sqldb.Tx, name string) (string, error) {
	parsed, err := d.ParseTableName(name)
	if err != nil {
		return "", err
	}
	schema, table := parsed.Schema.Folded, parsed.Table.Folded
	tx.Foresee(ctx, func(ctx context.Context) { _, _ = currentSchema(ctx, tx) })
	if found, err := tx.Describe(ctx, name); err != nil {
		return "", err
	} else if found != nil {
		schema, table = found.Schema, found.Name
	}
	current, err := currentSchema(ctx, tx)
	if schema == "" || schema == current {
		return table, err
	}
	return schema + "." + table, err
}

func currentSchema(ctx context.Context, tx sqldb.Tx) (string, error) {
	return sqldb.Get[string](ctx, tx, "SELECT coalesce(current_schema(), '')")
}

const neighborsQuery = `
SELECT n.nspname AS schema, c.relname AS name, n.nspname = coalesce(nullif($1, ''), current_schema(), '') AS near
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'f') AND NOT c.relispartition AND length(c.relname) BETWEEN $2 AND $3
  AND n.nspname !~ '^(pg_|information_schema$)'
ORDER BY 3 DESC, 1, 2`

func (Dialect) Neighbors(ctx context.Context, tx sqldb.Tx, of sqldb.TableName, shortest, longest int) (found []sqldb.Neighbor, err error) {
	err = tx.SelectContext(sqldb.Own(ctx), &found, neighborsQuery, of.Schema.Folded, shortest, longest)
	return found, err
}

// withTree names the table $1 with its partitions and children at any depth as
// below, and with its parents as above.
const withTree = `
WITH RECURSIVE
  below(oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = below.oid),
  above(oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid)`

// withReached adds to withTree the tables that rows written to $1 may reach.
const withReached = withTree + `,
  reached(oid) AS (SELECT $1::text::regclass::oid UNION SELECT next.oid FROM reached, LATERAL (
    SELECT inhrelid FROM pg_inherits WHERE inhparent = reached.oid
    UNION ALL
    SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE r.ev_class = reached.oid AND d.refclassid = 'pg_class'::regclass) next(oid))`

const referrerQuery = withTree + `
SELECT conrelid::regclass::text, CASE WHEN confrelid = $1::text::regclass THEN '' ELSE confrelid::regclass::text END, n.nspname, r.relname
FROM pg_constraint JOIN pg_class r ON r.oid = conrelid JOIN pg_namespace n ON n.oid = r.relnamespace
WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (TABLE below UNION TABLE above) AND conrelid NOT IN (TABLE below)
ORDER BY 2, 1`

func (l loader) Statements() sqldb.Statements {
	oldStage := "tranche_restage_" + l.StepID
	return sqldb.Statements{
		SchemaExists: "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)",
		Referrers:    referrerQuery,
		Insert:       l.insertInto(),
		// One lock for all names, as two names may mean one table.
		LockCreation: "SELECT pg_advisory_xact_lock(hashtextextended('tranche create table', 0))",
		LockTable:    "LOCK TABLE " + l.Table,
		LockWriters:  "LOCK TABLE " + l.Table + " IN SHARE ROW EXCLUSIVE MODE", // and new foreign keys
		Truncate:     "TRUNCATE " + l.Table,
		// Dropping the stage may lock other tables, and so comes last.
		SetStageAside: []string{"ALTER TABLE " + l.Stage + " RENAME TO " + sqldb.Quote(oldStage)},
		OldStage:      sqldb.Qualified(l.Tx.DB.MetaSchema, oldStage),
	}
}

func (l loader) Identify(ctx context.Context, table *sqldb.Table) (id sqldb.TableIdentity, err error) {
	id.Table = table.ID
	err = l.Tx.GetContext(sqldb.Own(ctx), &id.Ledger, "SELECT concat(oid, '/', to_regclass($1)::oid) FROM pg_database WHERE datname = current_database()",
		l.Tx.DB.Meta("meta.tranche_part"))
	return id, err
}
