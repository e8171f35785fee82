package postgres

import (
	"context"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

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
