package checks

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/sqldb"
)

// How much is shown of the checks that fail.
const (
	maxSamples = 3
	maxRows    = 10
	maxColumns = 8
	maxValue   = 40
	maxQuery   = 120
)

// runChecks runs every query, so that one run shows all that is wrong.
func runChecks(ctx context.Context, tx sqldb.Tx, options []Options) error {
	var reports []string
	for _, o := range options {
		for _, query := range sqldb.SplitStatements(tx.DB.Dialect, o.Check) {
			shown := printable(strings.Join(strings.Fields(query), " "), maxQuery)
			found, err := askReadOnly(ctx, tx, query, o.Args)
			if err != nil {
				return statementFailure(Check, fmt.Errorf("a check could not be run: %s: %w", shown, sqldb.WithDetail(err)))
			}
			if found.total == 0 {
				continue
			}
			report := fmt.Sprintf("a check returned %s: %s", countRows(found.total), shown)
			if len(reports) < maxSamples {
				report += "\n" + found.String()
			}
			reports = append(reports, report)
		}
	}
	if reports == nil {
		return nil
	}
	return &failure{error: errors.New(strings.Join(reports, "\n")), flag: Check, ofRows: true}
}

func countRows(n int64) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), "row", "")
}

// A sample is the start of a query's result.
type sample struct {
	total int64
	// lines are the names of the columns, and then the rows.
	lines [][]string
}

// askReadOnly has the database refuse a write, which a query can hide in a function.
func askReadOnly(ctx context.Context, tx sqldb.Tx, query string, args script.Args) (sample, error) {
	forbid, allow := tx.DB.Dialect.ForbidWrites()
	if err := tx.ExecAll(ctx, forbid); err != nil {
		return sample{}, err
	}
	found, err := ask(ctx, tx, query, args)
	if sqldb.CauseOf(err) == sqldb.WriteRefused {
		// Not wrapped, as it would be taken for a failover, and tried again.
		err = fmt.Errorf("a check may not write (%s); do that in --before or --after", err.Error())
	}
	allowErr := tx.ExecAll(ctx, allow)
	if allowErr != nil {
		tx.Conn.Abort() // it may still be read-only
	}
	return found, cmp.Or(err, allowErr)
}

func ask(ctx context.Context, tx sqldb.Tx, query string, args script.Args) (found sample, err error) {
	query, values, err := args.Bind(query)
	if err != nil {
		return found, err
	}
	// Materialized, or the limit would get it a plan that is slow to find nothing.
	rows, err := tx.QueryContext(ctx, "WITH tranche_check AS MATERIALIZED ("+query+
		") SELECT (SELECT count(*) FROM tranche_check), c.* FROM tranche_check c LIMIT "+strconv.Itoa(maxRows), values...)
	if err != nil {
		return found, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return found, err
	}
	columns = columns[1:]
	cells, targets := make([]sql.NullString, len(columns)), []any{&found.total}
	for i := range cells {
		targets = append(targets, &cells[i])
	}
	found.add(len(columns), func(i int) string { return printable(columns[i].Name(), maxValue) })
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return found, err
		}
		found.add(len(columns), func(i int) string { return show(cells[i], columns[i]) })
	}
	return found, rows.Err()
}

func (s *sample) add(columns int, cell func(int) string) {
	var line []string
	for i := range min(columns, maxColumns) {
		line = append(line, cell(i))
	}
	if columns > maxColumns {
		line = append(line, "…")
	}
	s.lines = append(s.lines, line)
}

func (s *sample) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, line := range s.lines {
		fmt.Fprintln(table, "  "+strings.Join(line, "\t"))
	}
	_ = table.Flush() // into memory
	if s.total > maxRows {
		fmt.Fprintf(&text, "  and %s more", humanize.Comma(s.total-maxRows))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func show(value sql.NullString, column *sql.ColumnType) string {
	switch {
	case !value.Valid:
		return "NULL"
	case column.DatabaseTypeName() == "DATE": // which both drivers make a time of
		return printable(strings.TrimSuffix(value.String, "T00:00:00Z"), maxValue)
	}
	return printable(value.String, maxValue)
}

// printable shortens text, and quotes it if some of it could not be seen.
func printable(text string, limit int) string {
	text = sqldb.Text(text, limit)
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
