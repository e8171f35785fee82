package postgres

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// The catalog is queried rather than to_regclass, whose cache may not yet show
// a table that another instance has just created.
const findTableQuery = `
SELECT c.oid::bigint, n.nspname, c.relname, c.relkind NOT IN ('r', 'p'), has_table_privilege(c.oid, 'SELECT') IS NOT TRUE OR c.relhasrules OR c.relrowsecurity,
  EXISTS (SELECT FROM pg_trigger g
    WHERE (g.tgrelid = c.oid OR g.tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))
      AND g.tgenabled <> 'D' AND g.tgtype & 5 = 5 AND g.tgtype & 66 <> 0), -- row, insert; before or instead
  c.relkind = 'p', row_security_active(c.oid), c.relkind = 'v'
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relname IN ($3::text::name, $4::text::name)
  AND CASE WHEN $1::text = '' THEN n.nspname = ANY (current_schemas(true)) ELSE n.nspname IN ($1::text::name, $2::text::name) END
ORDER BY c.relname <> $3::text::name, n.nspname <> $1::text::name, array_position(current_schemas(true), n.nspname)
LIMIT 1`

const columnsQuery = `
SELECT a.atttypid::bigint AS id, a.attname AS name, coalesce(base.typname, t.typname) AS kind, format_type(a.atttypid, a.atttypmod) AS type,
  a.attnotnull OR t.typnotnull AS not_null,
  a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL AS has_default,
  a.attgenerated <> '' AS generated, a.attidentity = 'a' AS fixed,
  CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text ELSE '' END AS collation
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type base ON base.oid = t.typbasetype
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

const uniqueKeysQuery = `
SELECT i.indisprimary, i.indimmediate, ARRAY(
  SELECT a.attname::text FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
  WHERE k.n <= i.indnkeyatts ORDER BY k.n)
FROM pg_index i
WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
ORDER BY i.indexrelid::regclass::text`

// A constraint that makes an index cannot keep its name, which is the index's.
// A check on the whole row or on a system column names no real column.
const constraintsQuery = `
SELECT c.contype::text,
  CASE WHEN c.contype IN ('c', 'f') THEN format('CONSTRAINT %I ', c.conname) ELSE '' END || pg_get_constraintdef(c.oid),
  ARRAY(SELECT coalesce(a.attname::text, '') FROM unnest(c.conkey) k
    LEFT JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = k)
FROM pg_constraint c
WHERE c.conrelid = $1 AND c.conparentid = 0 AND (c.contype IN ('c', 'p', 'u')
  OR c.contype = 'f' AND c.confrelid <> c.conrelid AND has_table_privilege(c.confrelid, 'REFERENCES')
    AND (SELECT relpersistence FROM pg_class WHERE oid = c.confrelid) = 'p')
  AND pg_get_constraintdef(c.oid) NOT LIKE '%) INCLUDE (%'
UNION ALL
SELECT 'i', substring(pg_get_indexdef(i.indexrelid) FROM ' USING btree .*$'),
  ARRAY(SELECT a.attname::text FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid AND d.refobjid = i.indrelid)
FROM pg_index i
WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND pg_get_indexdef(i.indexrelid) LIKE '% USING btree %'
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.indexrelid AND contype IN ('p', 'u'))
ORDER BY 1, 2`

// TRUNCATE and rewrites hide rows even from an older snapshot. pg_class is read as of the
// snapshot, while the functions tell what is so now.
const replacedTablesQuery = `
SELECT DISTINCT l.relation::regclass::text
FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND c.relfilenode IS DISTINCT FROM 0
  AND pg_relation_filenode(l.relation) <> coalesce(c.relfilenode, 0) AND pg_index_has_property(l.relation, 'index_scan') IS NULL`

func (Dialect) ParseTableName(text string) (sqldb.TableName, error) {
	return sqldb.SplitTableName(text)
}

// FindTable does as psql does: a name without quotes is folded to lower case and
// sought along the search path. Failing that, it is taken as it was typed.
func (Dialect) FindTable(ctx context.Context, tx *sqlx.Tx, name sqldb.TableName) (*sqldb.Table, error) {
	var t sqldb.Table
	var isView bool
	err := tx.QueryRowContext(ctx, findTableQuery, name.Schema.Folded, name.Schema.Typed, name.Table.Folded, name.Table.Typed).
		Scan(&t.ID, &t.Schema, &t.Name, &t.View, &t.Unreadable, &t.Triggered, &t.Partitioned, &t.RowSecurity, &isView)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	t.RefusesCopy, t.TriggersFixRows = t.RowSecurity || isView && !t.Triggered, t.Triggered
	if t.Columns, err = columnsOf(ctx, tx, t.ID); err != nil {
		return nil, err
	}
	var primary, immediate bool
	var key pq.StringArray
	err = sqldb.EachRow(ctx, tx, uniqueKeysQuery, []any{t.ID}, []any{&primary, &immediate, &key}, func() {
		if primary {
			t.PrimaryKey = key
		}
		if immediate {
			t.UniqueKeys = append(t.UniqueKeys, key)
		}
		key = nil // or the next scan may reuse it
	})
	if err != nil {
		return nil, err
	}
	var c sqldb.Constraint
	return &t, sqldb.EachRow(ctx, tx, constraintsQuery, []any{t.ID}, []any{&c.Kind, &c.Definition, pq.Array(&c.Columns)}, func() {
		t.Constraints, c = append(t.Constraints, c), sqldb.Constraint{}
	})
}

func columnsOf(ctx context.Context, tx *sqlx.Tx, table int64) ([]sqldb.Column, error) {
	var found []struct {
		sqldb.Column
		ID int64
	}
	if err := tx.SelectContext(ctx, &found, columnsQuery, table); err != nil {
		return nil, err
	}
	columns, types := make([]sqldb.Column, len(found)), make([]typeToResolve, len(found))
	for i, c := range found {
		columns[i], types[i] = c.Column, typeToResolve{c.ID, &columns[i].Kind, &columns[i].Structure}
	}
	return columns, resolveTypes(ctx, tx, types)
}

// Paging selects the server's own text, in forms that any server reads back.
func (Dialect) Paging() sqldb.Paging {
	return sqldb.Paging{
		Drivers: []string{"lib/pq", "jackc/pgx"}, Quote: sqldb.Quote, Placeholder: sqldb.NumberedPlaceholder, Exact: "%s::text",
		Setup: "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL IntervalStyle = postgres; SET LOCAL DateStyle = ISO",

		BeginSnapshot:  "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL cursor_tuple_fraction = 1",
		ReplacedTables: replacedTablesQuery, DeclaresCursors: true,
	}
}

// ResultColumns gives a column its exact type only if every server has that.
func (Dialect) ResultColumns(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) ([]row.Column, error) {
	types := sqldb.Join(q.Columns, ", ", func(c sqldb.QueryColumn) string { return "pg_typeof(q." + sqldb.Quote(c.Name) + ")" })
	var found []struct {
		row.Column
		ID int64
	}
	err := tx.SelectContext(ctx, &found, q.With+`
		SELECT t.oid::bigint AS id, t.typname AS kind,
			CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p' THEN format_type(t.oid, -1) ELSE '' END AS type
		FROM (SELECT) one LEFT JOIN (SELECT * FROM tranche_source LIMIT 0) q ON true
		CROSS JOIN unnest(ARRAY[`+types+`]) WITH ORDINALITY c(id, n)
		JOIN pg_catalog.pg_type own ON own.oid = c.id
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
		ORDER BY c.n`, q.Args...)
	if err != nil {
		return nil, err
	}
	columns, unresolved := make([]row.Column, len(found)), make([]typeToResolve, len(found))
	for i := range columns {
		c := &columns[i]
		*c, unresolved[i] = row.Column{Name: q.Columns[i].Name, Kind: found[i].Kind, Type: found[i].Type}, typeToResolve{found[i].ID, &c.Kind, &c.Structure}
		if q.Table == nil || c.Type == "" {
			continue
		}
		if declared, _ := q.Table.Find(c.Name); strings.HasSuffix(strings.TrimSuffix(declared.Type, "[]"), ")") || strings.Contains(declared.Type, ") with") {
			c.Type = declared.Type // with its length or precision
		}
	}
	return columns, resolveTypes(ctx, tx, unresolved)
}
