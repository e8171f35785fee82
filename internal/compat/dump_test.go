package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// postgresTables is the DDL of one table that no migration makes.
const postgresTables = `
	SELECT format('CREATE TABLE %I (%s);', $1::text, string_agg(
		concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN ' NOT NULL' END), ', ' ORDER BY attnum))
	FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT format('ALTER TABLE %I ADD %s;', $1::text, pg_get_constraintdef(oid))
	FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype <> 'n'
	UNION ALL SELECT pg_get_indexdef(indexrelid) || ';'
	FROM pg_index WHERE indrelid = $1::text::regclass AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)`

// dump returns SQL that makes the database again. Unlike pg_dump's, it needs no
// client of a matching version, and runs on any server.
func dump(t *testing.T, db *sqldb.DB) string {
	query := func(statement string, args ...any) []string { return testbed.Query[string](t, db, statement, args...) }
	// In order of creation, so that foreign keys hold.
	tables := query(testbed.Pick(db,
		`SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace ORDER BY oid`,
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid`))

	script := []string{"-- Generated, with made-up data. Never edit it."}
	if !testbed.IsPostgres(db) {
		script = append(script, query(`SELECT sql || ';' FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid`)...)
	} else {
		migrations := db.Meta(migrate.State{}.Pending(db.Dialect, migrate.Spring, migrate.Repository, migrate.Ledger))
		script = append(script, migrations)
		tables = slices.DeleteFunc(tables, func(table string) bool { return table == "tranche_schema" })
		for _, table := range tables {
			if !strings.Contains(migrations, " TABLE "+table+" (") {
				script = append(script, query(postgresTables, table)...)
			}
		}
		script = append(script, query(`SELECT format('SELECT setval(%L, %s);', sequencename, last_value) FROM pg_sequences WHERE last_value IS NOT NULL`)...)
	}
	for _, table := range tables {
		values := query(testbed.Pick(db,
			`SELECT format('quote_nullable(%I)', column_name) FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position`,
			`SELECT 'quote("' || name || '")' FROM pragma_table_info($1)`), table)
		if rows := query(`SELECT ` + strings.Join(values, ` || ', ' || `) + ` FROM ` + table); len(rows) > 0 {
			script = append(script, fmt.Sprintf("\nINSERT INTO %s VALUES\n(%s);", table, strings.Join(rows, "),\n(")))
		}
	}
	return strings.Join(script, "\n") + "\n"
}
