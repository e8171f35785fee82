package table

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
)

// The catalog is queried rather than to_regclass, whose cache may not yet show
// a table that another instance has just created.
const findPostgres = `
SELECT c.oid::bigint, n.nspname, c.relname, c.relkind NOT IN ('r', 'p'), NOT has_table_privilege(c.oid, 'SELECT') OR c.relhasrules OR c.relrowsecurity,
  EXISTS (SELECT FROM pg_trigger g
    WHERE (g.tgrelid = c.oid OR g.tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))
      AND g.tgenabled <> 'D' AND g.tgtype & 5 = 5 AND g.tgtype & 66 <> 0), -- row, insert; before or instead
  c.relkind = 'p', row_security_active(c.oid), c.relkind = 'v'
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relname IN ($3::text::name, $4::text::name)
  AND CASE WHEN $1::text = '' THEN n.nspname = ANY (current_schemas(true)) ELSE n.nspname IN ($1::text::name, $2::text::name) END
ORDER BY c.relname <> $3::text::name, n.nspname <> $1::text::name, array_position(current_schemas(true), n.nspname)
LIMIT 1`

const columnsPostgres = `
SELECT a.attname AS name, coalesce(base.typname, t.typname) AS kind, format_type(a.atttypid, a.atttypmod) AS type,
  a.attnotnull OR t.typnotnull AS not_null,
  a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL AS has_default,
  a.attgenerated <> '' AS generated, a.attidentity = 'a' AS fixed,
  CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text ELSE '' END AS collation
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type base ON base.oid = t.typbasetype
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

const keysPostgres = `
SELECT i.indisprimary, i.indimmediate, ARRAY(
  SELECT a.attname::text FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
  WHERE k.n <= i.indnkeyatts ORDER BY k.n)
FROM pg_index i
WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
ORDER BY i.indexrelid::regclass::text`

// A constraint that makes an index cannot keep its name, which is the index's.
// A check on the whole row or on a system column names no real column.
const rulesPostgres = `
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

func describePostgres(ctx context.Context, tx *sqlx.Tx, name tableName) (*Table, error) {
	var t Table
	var isView bool
	err := tx.QueryRowContext(ctx, findPostgres, name.schema.folded, name.schema.typed, name.table.folded, name.table.typed).
		Scan(&t.oid, &t.Schema, &t.Name, &t.view, &t.unreadable, &t.triggered, &t.partitioned, &t.rowSecurity, &isView)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	t.refusesCopy = t.rowSecurity || isView && !t.triggered
	if err := tx.SelectContext(ctx, &t.Columns, columnsPostgres, t.oid); err != nil {
		return nil, err
	}
	for i, column := range t.Columns {
		t.Columns[i].Kind = PostgresKind(string(column.Kind))
	}
	err = eachRow(ctx, tx, keysPostgres, t.oid, func(rows *sql.Rows) error {
		var primary, immediate bool
		var columns pq.StringArray
		err := rows.Scan(&primary, &immediate, &columns)
		if primary {
			t.PrimaryKey = columns
		}
		if immediate {
			t.uniques = append(t.uniques, columns)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &t, eachRow(ctx, tx, rulesPostgres, t.oid, func(rows *sql.Rows) error {
		var r rule
		err := rows.Scan(&r.kind, &r.definition, pq.Array(&r.columns))
		t.rules = append(t.rules, r)
		return err
	})
}

func eachRow[A any](ctx context.Context, tx *sqlx.Tx, query string, arg A, scan func(*sql.Rows) error) error {
	rows, err := tx.QueryContext(ctx, query, arg)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// PostgresKind returns the kind of a type, given its name in pg_type.
func PostgresKind(typeName string) row.Kind {
	switch typeName {
	case "text", "varchar", "bpchar", "name", "citext":
		return row.Text
	case "int2", "int4", "int8":
		return row.Integer
	case "numeric":
		return row.Decimal
	case "float4", "float8":
		return row.Float
	case "bool":
		return row.Boolean
	case "date":
		return row.Date
	case "timestamp":
		return row.Timestamp
	case "timestamptz":
		return row.Instant
	case "bytea":
		return row.Bytes
	case "json", "jsonb":
		return row.JSON
	default:
		return row.Other
	}
}
