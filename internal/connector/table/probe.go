package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A foreignKey is checked by a query. Were the stage to repeat the constraint,
// dropping it would lock the parent's readers out, and a cascade would delete
// staged rows.
type foreignKey struct {
	Name    string   `json:"name"`
	Parent  string   `json:"parent"`
	Columns []string `json:"columns"`
	// Broken is the SQL condition that the staged row s breaks the key.
	Broken string `json:"broken"`
}

// Keys are compared as the constraint does: by its operators, in the parent's
// collation. Left for publishing are a key to the table's own tree, which staged
// rows may satisfy, and one to a parent that this role cannot read in full.
// OFFSET keeps the lookup to one probe of the index for each row.
const foreignKeysPostgres = `
SELECT c.conname, c.confrelid::regclass::text, k.names, ` + brokenKeyPostgres + constraintsPostgres + `
  AND c.conrelid = $1 AND NOT ` + sameTreePostgres + ` AND ` + readableParentPostgres + `
ORDER BY 1`

const (
	brokenKeyPostgres = `format('%s AND NOT EXISTS (SELECT FROM %s %I.%I p WHERE %s OFFSET 0)',
    format(CASE c.confmatchtype WHEN 'f' THEN 'num_nonnulls(%s) > 0' ELSE 'num_nulls(%s) = 0' END, k.staged),
    CASE parent.relkind WHEN 'r' THEN 'ONLY' END, n.nspname, parent.relname, k.equal)`
	sameTreePostgres       = `(coalesce(pg_partition_root(c.confrelid), c.confrelid) = coalesce(pg_partition_root(c.conrelid), c.conrelid))`
	readableParentPostgres = `k.readable AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.confrelid)`
)

// constraintsPostgres lists the foreign keys that are in force, as c.
const constraintsPostgres = `
FROM pg_constraint c JOIN pg_class parent ON parent.oid = c.confrelid JOIN pg_namespace n ON n.oid = parent.relnamespace,
  LATERAL (
    SELECT array_agg(s.attname::text ORDER BY u.n) AS names, array_agg(p.attname::text ORDER BY u.n) AS referenced,
      string_agg(format('s.%I', s.attname), ', ' ORDER BY u.n) AS staged,
      string_agg(format('p.%I::%s OPERATOR(%s.%s) s.%I::%s', p.attname, format_type(o.oprleft, -1), o.oprnamespace::regnamespace, o.oprname,
        s.attname, format_type(o.oprright, -1)) || coalesce(' COLLATE ' || nullif(p.attcollation, 0)::regcollation, ''), ' AND ' ORDER BY u.n) AS equal,
      bool_and(has_column_privilege(c.confrelid, p.attnum, 'SELECT')) AS readable
    FROM unnest(c.conkey, c.confkey, c.conpfeqop) WITH ORDINALITY u(own, referenced, op, n)
    JOIN pg_attribute s ON s.attrelid = c.conrelid AND s.attnum = u.own
    JOIN pg_attribute p ON p.attrelid = c.confrelid AND p.attnum = u.referenced
    JOIN pg_operator o ON o.oid = u.op) k
WHERE c.contype = 'f'
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = c.conrelid) -- one of the parent's partitions
  AND pg_get_constraintdef(c.oid) !~ ' NOT ENFORCED|, PERIOD ' AND current_setting('session_replication_role') <> 'replica'`

// planProbes chooses the constraints that staged rows are checked for by query.
func (p *plan) planProbes(ctx context.Context, tx *sqlx.Tx, table *Table) error {
	if p.mendsRows() {
		return nil
	}
	err := eachRow(ctx, tx, foreignKeysPostgres, table.ID, func(rows *sql.Rows) error {
		var key foreignKey
		err := rows.Scan(&key.Name, &key.Parent, pq.Array(&key.Columns), &key.Broken)
		if sqldb.Subset(key.Columns, p.names()) {
			p.ForeignKeys = append(p.ForeignKeys, key)
		}
		return err
	})
	// A plan that rejects late finds these clashes as it publishes, at less cost for each.
	if err != nil || p.Mode != Append || p.RejectsLate || table.Unreadable || len(table.UniqueKeys) == 0 {
		return err
	}
	if empty, err := isEmpty(ctx, tx, p.Table); empty || err != nil {
		return err
	}
	p.Probes = slices.DeleteFunc(slices.Clone(table.UniqueKeys), func(key []string) bool { return !sqldb.Subset(key, p.names()) })
	p.Only = !table.Partitioned
	return nil
}

// probe rejects a staged item whose key the table has, or whose parent is missing.
func (p *plan) probe(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	table := p.Table
	if p.Only {
		table = "ONLY " + table
	}
	for _, key := range p.Probes {
		clash := fmt.Sprintf("EXISTS (SELECT FROM %s t WHERE (%s) = (%s) OFFSET 0)", table, sqldb.Prefixed("t.", key), sqldb.Prefixed("s.", key))
		if err := p.rejectWhere(ctx, batch, clash, key, "duplicate key: table "+p.Name+" already has"); err != nil {
			return err
		}
	}
	for _, key := range p.ForeignKeys {
		reason := fmt.Sprintf("the row violates foreign key constraint %q: table %s has nothing for", key.Name, key.Parent)
		if err := p.rejectWhere(ctx, batch, key.Broken, key.Columns, reason); err != nil {
			return err
		}
	}
	return nil
}

// rejectWhere rejects an item of the batch whose staged row s meets condition.
func (p *plan) rejectWhere(ctx context.Context, batch *chunk.Batch[row.Line], condition string, key []string, reason string) error {
	var item int
	var value string
	last := len(batch.Items) - 1
	err := batch.Tx.QueryRowContext(ctx, fmt.Sprintf(
		"SELECT s.tranche_item, concat_ws(', ', %s) FROM %s s WHERE s.tranche_position BETWEEN $1 AND $2 AND %s ORDER BY s.tranche_position LIMIT 1",
		sqldb.Prefixed("s.", key), p.Stage, condition), batch.Position(0), batch.Position(last)).Scan(&item, &value)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	return chunk.RejectItem(min(item, last), fmt.Errorf("%s (%s) = %s", reason, strings.Join(key, ", "), excerpt(value)))
}
