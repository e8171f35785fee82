package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

const listTablesQuery = `
SELECT n.nspname, c.relname, c.relkind NOT IN ('r', 'p'), ARRAY(
  WITH RECURSIVE above(oid) AS (
    SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid)
  SELECT p.relname::text FROM above JOIN pg_class p USING (oid) WHERE p.relnamespace = n.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND n.oid = (SELECT oid FROM pg_namespace WHERE nspname IN (coalesce(nullif($1, ''), current_schema()), $2) ORDER BY nspname <> $1 LIMIT 1)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY c.relname`

func (Dialect) ListTables(ctx context.Context, tx *sqlx.Tx, schema sqldb.Identifier) (tables []sqldb.ListedTable, err error) {
	var t sqldb.ListedTable
	err = sqldb.EachRow(ctx, tx, listTablesQuery, []any{schema.Folded, schema.Typed}, []any{&t.Schema, &t.Name, &t.View, pq.Array(&t.Ancestors)}, func() {
		tables, t = append(tables, t), sqldb.ListedTable{}
	})
	return tables, err
}
