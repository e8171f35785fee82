package table

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// lineage is a table with the others that hold or show its rows.
type lineage struct {
	ledger.Table
	// unlogged says that a crash would take some of its rows.
	unlogged bool
	// storage changes when TRUNCATE, or anything else, replaces the files of its rows.
	storage string
}

const lineagePostgres = `
WITH RECURSIVE parents(oid) AS (
  SELECT inhparent FROM pg_inherits WHERE inhrelid = $1
  UNION SELECT inhparent FROM pg_inherits JOIN parents ON inhrelid = parents.oid
), members(oid) AS (
  SELECT $1::oid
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

func lineageOf(ctx context.Context, tx *sqlx.Tx, table *Table) (lineage, error) {
	if sqldb.DialectOf(tx) == sqldb.SQLite {
		return lineage{Table: ledger.Table{Name: sqldb.LowerASCII(table.SQL())}}, nil
	}
	var relatives []struct {
		Schema, Name     string
		Parent, Unlogged bool
		File             int64
	}
	if err := tx.SelectContext(ctx, &relatives, lineagePostgres, table.ID); err != nil {
		return lineage{}, fmt.Errorf("table %s: %w", table.Name, err)
	}
	l, files := lineage{Table: ledger.Table{Name: table.SQL()}}, int64(0)
	for _, relative := range relatives {
		name := sqldb.Qualified(relative.Schema, relative.Name)
		if relative.Parent {
			l.Parents = append(l.Parents, name)
			continue
		}
		if name != l.Name {
			l.Children = append(l.Children, name)
		}
		l.unlogged, files = l.unlogged || relative.Unlogged, files+relative.File
	}
	l.storage = fmt.Sprint(files)
	return l, nil
}
