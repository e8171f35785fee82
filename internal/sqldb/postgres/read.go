package postgres

import (
	"context"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Paging selects the server's own text, in forms that any server reads back.
func (Dialect) Paging() sqldb.Paging {
	return sqldb.Paging{
		Drivers: []string{"lib/pq", "jackc/pgx"}, Quote: sqldb.Quote, Placeholder: sqldb.NumberedPlaceholder, Exact: "%s::text",
		Setup: "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL IntervalStyle = postgres; SET LOCAL DateStyle = ISO",
	}
}

// ResultColumns gives a column its exact type only if every server has that.
func (Dialect) ResultColumns(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) ([]row.Column, error) {
	types := sqldb.Join(q.Columns, ", ", func(c sqldb.QueryColumn) string { return "pg_typeof(q." + sqldb.Quote(c.Name) + ")" })
	var columns []row.Column
	err := tx.SelectContext(ctx, &columns, q.With+`
		SELECT t.typname AS kind,
			CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p' THEN format_type(t.oid, -1) ELSE '' END AS type
		FROM (SELECT) one LEFT JOIN (SELECT * FROM tranche_source LIMIT 0) q ON true
		CROSS JOIN unnest(ARRAY[`+types+`]) WITH ORDINALITY c(id, n)
		JOIN pg_catalog.pg_type own ON own.oid = c.id
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
		ORDER BY c.n`, q.Args...)
	for i := range columns {
		c := &columns[i]
		c.Name, c.Kind = q.Columns[i].Name, kindOf(string(c.Kind))
		if q.Table == nil || c.Type == "" {
			continue
		}
		if declared, _ := q.Table.Find(c.Name); strings.HasSuffix(strings.TrimSuffix(declared.Type, "[]"), ")") || strings.Contains(declared.Type, ") with") {
			c.Type = declared.Type // with its length or precision
		}
	}
	return columns, err
}
