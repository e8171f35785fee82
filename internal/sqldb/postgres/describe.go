package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
)

// describeQuery is one statement, which takes one round trip and sees one state of the
// catalog. Each list is a column of JSON.
const describeQuery = `
SELECT found.*,
  to_json(ARRAY(SELECT list FROM (` + columnsQuery + `) list)),
  to_json(ARRAY(SELECT list FROM (` + uniqueKeysQuery + `) list)),
  to_json(ARRAY(SELECT list FROM (` + constraintsQuery + `) list)),
  to_json(ARRAY(SELECT list FROM (` + relativesQuery + `) list))
FROM (` + findTableQuery + `) found`

// The catalog is queried rather than to_regclass, whose cache may not yet show
// a table that another instance has just created.
const findTableQuery = `
SELECT c.oid, n.nspname, c.relname, c.relkind NOT IN ('r', 'p'), has_table_privilege(c.oid, 'SELECT') IS NOT TRUE OR c.relhasrules OR c.relrowsecurity,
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
  a.attnotnull OR t.typnotnull AS "NotNull",
  a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL AS "HasDefault",
  a.attgenerated <> '' AS generated, a.attidentity = 'a' AS "InsertOnly",
  CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text ELSE '' END AS collation
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type base ON base.oid = t.typbasetype
WHERE a.attrelid = found.oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

const (
	keyColumns = `ARRAY(
  SELECT a.attname::text FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
  WHERE k.n <= i.indnkeyatts ORDER BY k.n) AS columns`
	fromUniqueKeys = ` FROM pg_index i WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL`
)

const uniqueKeysQuery = `
SELECT i.indisprimary AS primary, i.indimmediate AS immediate, ` + keyColumns + fromUniqueKeys + ` AND i.indrelid = found.oid
ORDER BY i.indexrelid::regclass::text`

// A constraint that makes an index cannot keep its name, which is the index's.
// A check on the whole row or on a system column names no real column.
const constraintsQuery = `
SELECT c.contype::text AS kind,
  CASE WHEN c.contype IN ('c', 'f') THEN format('CONSTRAINT %I ', c.conname) ELSE '' END || pg_get_constraintdef(c.oid) AS definition,
  ARRAY(SELECT coalesce(a.attname::text, '') FROM unnest(c.conkey) k
    LEFT JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = k) AS columns
FROM pg_constraint c
WHERE c.conrelid = found.oid AND c.conparentid = 0 AND (c.contype IN ('c', 'p', 'u')
  OR c.contype = 'f' AND c.confrelid <> c.conrelid AND has_table_privilege(c.confrelid, 'REFERENCES')
    AND (SELECT relpersistence FROM pg_class WHERE oid = c.confrelid) = 'p')
  AND pg_get_constraintdef(c.oid) NOT LIKE '%) INCLUDE (%'
UNION ALL
SELECT 'i', substring(pg_get_indexdef(i.indexrelid) FROM ' USING btree .*$'),
  ARRAY(SELECT a.attname::text FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid AND d.refobjid = i.indrelid)
FROM pg_index i
WHERE i.indrelid = found.oid AND i.indisunique AND i.indisvalid AND pg_get_indexdef(i.indexrelid) LIKE '% USING btree %'
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.indexrelid AND contype IN ('p', 'u'))
ORDER BY 1, 2`

const relativesQuery = `
WITH RECURSIVE parents(oid) AS (
  SELECT inhparent FROM pg_inherits WHERE inhrelid = found.oid
  UNION SELECT inhparent FROM pg_inherits JOIN parents ON inhrelid = parents.oid
), members(oid) AS (
  SELECT found.oid
  UNION SELECT below.oid FROM members, LATERAL (
    SELECT inhrelid AS oid FROM pg_inherits WHERE inhparent = members.oid
    UNION ALL
    SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE r.ev_class = members.oid AND d.refclassid = 'pg_class'::regclass) below
)
SELECT n.nspname AS schema, c.relname AS name, family.parent, c.relpersistence = 'u' AS unlogged, c.relfilenode::bigint AS file
FROM (SELECT oid, true AS parent FROM parents UNION ALL SELECT oid, false FROM members) family
JOIN pg_class c ON c.oid = family.oid JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY c.oid`

type typedColumn struct {
	sqldb.Column
	// ID is that of its type.
	ID int64
}

type uniqueKey struct {
	Primary, Immediate bool
	Columns            []string
}

// A relative shares rows with a table, or is that table.
type relative struct {
	Schema, Name     string
	Parent, Unlogged bool
	File             int64
}

// FindTable does as psql does: a name without quotes is folded to lower case and
// sought along the search path. Failing that, it is taken as it was typed.
func (Dialect) FindTable(ctx context.Context, tx *sqlx.Tx, name sqldb.TableName) (*sqldb.Table, error) {
	var (
		t           sqldb.Table
		isView      bool
		columns     sqldb.JSON[[]typedColumn]
		keys        sqldb.JSON[[]uniqueKey]
		constraints sqldb.JSON[[]sqldb.Constraint]
		relatives   sqldb.JSON[[]relative]
	)
	ctx = sqldb.Own(ctx)
	err := tx.QueryRowContext(ctx, describeQuery, name.Schema.Folded, name.Schema.Typed, name.Table.Folded, name.Table.Typed).
		Scan(&t.ID, &t.Schema, &t.Name, &t.View, &t.Unreadable, &t.Triggered, &t.Partitioned, &t.RowSecurity, &isView, &columns, &keys, &constraints, &relatives)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	t.RefusesCopy, t.TriggersFixRows = t.RowSecurity || isView && !t.Triggered, t.Triggered
	t.Constraints, t.Lineage = constraints.V, lineageOf(t.SQL(), relatives.V)
	for _, key := range keys.V {
		if key.Primary {
			t.PrimaryKey = key.Columns
		}
		if key.Immediate {
			t.UniqueKeys = append(t.UniqueKeys, key.Columns)
		}
	}
	t.Columns = make([]sqldb.Column, len(columns.V))
	types := make([]typeToResolve, len(columns.V))
	for i, c := range columns.V {
		t.Columns[i], types[i] = c.Column, typeToResolve{c.ID, &t.Columns[i].Kind, &t.Columns[i].Structure}
	}
	return &t, resolveTypes(ctx, tx, types)
}

func lineageOf(table string, relatives []relative) sqldb.Lineage {
	l, files := sqldb.Lineage{Name: table}, int64(0)
	for _, relative := range relatives {
		name := sqldb.Qualified(relative.Schema, relative.Name)
		if relative.Parent {
			l.Parents = append(l.Parents, name)
			continue
		}
		if name != table {
			l.Children = append(l.Children, name)
		}
		l.Unlogged, files = l.Unlogged || relative.Unlogged, files+relative.File
	}
	l.Storage = fmt.Sprint(files)
	return l
}
