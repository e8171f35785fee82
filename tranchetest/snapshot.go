package tranchetest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

type column struct {
	Table   string `db:"relation"`
	Quoted  string `db:"quoted"`
	Name    string `db:"name"`
	Default string `db:"filler"`
}

// snapshotSQL has, by dialect, the query for every table's columns, and the function
// that turns any value into a literal.
var snapshotSQL = map[string]struct{ columns, quote string }{
	"postgres": {quote: "quote_nullable", columns: `
		SELECT c.relname AS relation, c.oid::regclass::text AS quoted, a.attname AS name,
			CASE WHEN a.attidentity <> '' THEN 'nextval(' ELSE coalesce(pg_get_expr(d.adbin, d.adrelid), '') END AS filler
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
		LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
		WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
		ORDER BY c.oid, a.attnum`},
	"sqlite": {quote: "quote", columns: `
		SELECT t.name AS relation, '"' || replace(t.name, '"', '""') || '"' AS quoted, c.name AS name,
			CASE WHEN c.pk AND t.sql LIKE '%AUTOINCREMENT%' THEN 'nextval(' ELSE coalesce(c.dflt_value, '') END AS filler
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid`},
}

var (
	ownTable = regexp.MustCompile(`^(tranche_|sqlite_|batch_job_instance$|batch_(job|step)_execution(_params|_context)?$)`)
	// volatile matches defaults that differ between any two runs.
	volatile = regexp.MustCompile(`(?i)nextval\(|\bnow\b|current_(time|date)|localtime|_timestamp\(|unixepoch\(|random|uuid\w*\(`)
)

// tableRows returns a line for each row of the user's tables.
func tableRows(ctx context.Context, db *sqldb.DB) (lines []string, err error) {
	dialect, known := snapshotSQL[db.Dialect.Name()]
	if !known {
		return nil, fmt.Errorf("there is no default snapshot of a %s database; set Config.Snapshot", db.Dialect.Name())
	}
	var columns []column
	if err := db.Pool().SelectContext(ctx, &columns, dialect.columns); err != nil {
		return nil, err
	}
	tables := map[string][]string{}
	for _, c := range columns {
		if ownTable.MatchString(c.Table) {
			continue
		}
		if tables[c.Quoted] == nil {
			tables[c.Quoted] = []string{literal(c.Table + ":")}
		}
		if !volatile.MatchString(c.Default) {
			value := dialect.quote + "(" + sqldb.Quote(c.Name) + ")"
			tables[c.Quoted] = append(tables[c.Quoted], "("+literal(" "+c.Name+"=")+" || "+value+")")
		}
	}
	for table, parts := range tables {
		var rows []string
		if err := db.Pool().SelectContext(ctx, &rows, "SELECT "+concatenation(parts)+" FROM "+table); err != nil {
			return nil, fmt.Errorf("cannot read table %s: %w", table, err)
		}
		lines = append(lines, rows...)
	}
	return lines, nil
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// concatenation joins parts as a balanced tree, as SQLite limits its depth.
func concatenation(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + concatenation(parts[:len(parts)/2]) + " || " + concatenation(parts[len(parts)/2:]) + ")"
}

// difference lists the first few lines that got has more or less often than
// want, or is empty.
func difference(want, got []string) string {
	const maxLines = 10
	counts := map[string][2]int{}
	for side, lines := range [][]string{want, got} {
		for _, line := range lines {
			count := counts[line]
			count[side]++
			counts[line] = count
		}
	}
	maps.DeleteFunc(counts, func(_ string, count [2]int) bool { return count[0] == count[1] })
	var text strings.Builder
	for i, line := range slices.Sorted(maps.Keys(counts)) {
		if i == maxLines {
			fmt.Fprintf(&text, "\n  and %d more", len(counts)-i)
			break
		}
		fmt.Fprintf(&text, "\n  %d times, not %d: %.300s", counts[line][1], counts[line][0], line)
	}
	return text.String()
}
