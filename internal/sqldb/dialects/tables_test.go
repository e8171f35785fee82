package dialects_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// These are what every dialect must do with users' tables. The tests of package
// connector/table run over the same list, and go on to restarts and awkward tables.

// poolWith runs statements in a database of any dialect.
func poolWith(t *testing.T, url string, statements ...string) *sql.DB {
	t.Helper()
	address, err := dialects.ParseAddress(url)
	require.NoError(t, err)
	backend, err := address.NewBackend(sqldb.Options{})
	require.NoError(t, err)
	pool := backend.Pool().DB
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	for _, statement := range statements {
		_, err := pool.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	return pool
}

// readLines returns a range of a source's rows, with "|" between their fields.
func readLines(t *testing.T, source query.Source, bounds chunk.Range) (columns []row.Column, keys [][]byte, rows []string) {
	t.Helper()
	require.NoError(t, query.Lines(t.Context(), source, nil, bounds, func(described []row.Column) error {
		columns = described
		return nil
	}, func(key []byte, line row.Line) error {
		keys, rows = append(keys, key), append(rows, strings.ReplaceAll(string(line), "\t", "|"))
		return nil
	}))
	return columns, keys, rows
}

func rowsOfT(t *testing.T, url string) []string {
	t.Helper()
	_, _, rows := readLines(t, query.Source{URL: url, Table: "t"}, chunk.Range{})
	return rows
}

func linesOf(rows ...string) (lines []row.Line) {
	for _, text := range rows {
		lines = append(lines, row.Line(strings.ReplaceAll(text, "|", "\t")))
	}
	return lines
}

// writerOfT writes the table t, whose key is its first column.
func writerOfT(mode table.Mode, atomic bool, columns ...row.Column) table.Writer {
	return table.Writer{Name: "t", Mode: mode, Atomic: atomic, Key: []string{columns[0].Name},
		Columns: func(context.Context, *chunk.Control, *sqldb.Table) ([]row.Column, error) { return columns, nil }}
}

var idAndText = []row.Column{{Name: "id", Kind: row.Integer}, {Name: "v", Kind: row.Text}}

func TestATableIsDescribed(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, d sqldb.Dialect, url string) {
		poolWith(t, url, `CREATE TABLE t (a bigint NOT NULL, b varchar(9) NOT NULL, c date DEFAULT '2026-01-31', PRIMARY KEY (b, a))`,
			`CREATE VIEW seen AS SELECT a FROM t`)
		db, err := dialects.OpenReader(t.Context(), url)
		require.NoError(t, err)
		defer db.Close()
		tx, err := db.Pool().BeginTxx(t.Context(), nil)
		require.NoError(t, err)
		defer func() { assert.NoError(t, tx.Rollback()) }()
		describe := func(name string) *sqldb.Table {
			found, err := sqldb.Describe(t.Context(), d, tx, name)
			require.NoError(t, err)
			return found
		}

		assert.Nil(t, describe("missing"))
		assert.True(t, describe("seen").View)
		found := describe("t")
		assert.False(t, found.View)
		assert.Equal(t, []string{"b", "a"}, found.PrimaryKey)
		assert.Equal(t, "a integer true false, b text true false, c date false true",
			sqldb.Join(found.Columns, ", ", func(c sqldb.Column) string { return fmt.Sprint(c.Name, " ", c.Kind, " ", c.NotNull, c.HasDefault) }))
	})
}

func TestAnyRangeOfKeysIsReadInPages(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, _ sqldb.Dialect, url string) {
		pool := poolWith(t, url, `CREATE TABLE t (a bigint NOT NULL, b varchar(9) NOT NULL, PRIMARY KEY (a, b))`,
			`INSERT INTO t VALUES (10, 'x'), (9, 'y'), (9, 'x'), (-1, ''), (9007199254740993, 'x'), (9007199254740992, 'y')`)
		want := []string{"-1|", "9|x", "9|y", "10|x", "9007199254740992|y", "9007199254740993|x"}
		for _, source := range []query.Source{
			{URL: url, Table: "t", PageSize: 1},
			{DB: pool, SQL: "SELECT a, b FROM t", Key: []string{"a", "b"}, PageSize: 2},
		} {
			_, keys, rows := readLines(t, source, chunk.Range{})
			require.Equal(t, want, rows)
			_, _, rows = readLines(t, source, chunk.Range{After: keys[1], Before: keys[5]})
			assert.Equal(t, want[2:5], rows)
		}
	})
}

func TestEachKindIsCreatedWrittenAndReadBack(t *testing.T) {
	values := map[row.Kind]string{
		row.Text: `007 a\tb\\ é`, row.Integer: "-9223372036854775808", row.Decimal: "12345678901234567890.10", row.Float: "0.30000000000000004",
		row.Boolean: "true", row.Date: "2026-01-31", row.Timestamp: "2026-01-31 23:59:00.5", row.Instant: "2026-01-31 23:59:00.5+00:00",
		row.Bytes: `\\x00ff`, row.JSON: `{"a": [1.50]}`,
	}
	columns, full, empty := idAndText[:1:1], "1", "2"
	for kind, value := range values {
		columns, full, empty = append(columns, row.Column{Name: `a "` + string(kind), Kind: kind}), full+"|"+value, empty+"|"+row.Null
	}
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		step := writertest.Start[row.Line](t, writertest.Open(t, url), writerOfT(table.Append, false, columns...))
		require.NoError(t, step.Write(0, linesOf(full, empty)...))
		require.NoError(t, step.Finish())

		described, _, rows := readLines(t, query.Source{URL: url, Table: "t"}, chunk.Range{})
		assert.Equal(t, []string{full, empty}, rows)
		for i := range described {
			assert.Equal(t, !strings.HasPrefix(url, "postgres"), described[i].Unchecked, described[i].Name)
			described[i].Type, described[i].Unchecked = "", false
		}
		assert.Equal(t, columns, described)
	})
}

func TestEachModeGivesOneResultInAnyOrder(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		for _, c := range []struct {
			mode        table.Mode
			first, want []string
		}{
			{table.Append, []string{"1|a", "2|b"}, []string{"1|a", "2|b", "3|last", "9|old"}},
			{table.Truncate, []string{"1|a", "9|b"}, []string{"1|a", "3|last", "9|b"}},
			{table.Upsert, []string{"3|first", "9|new"}, []string{"3|last", "9|new"}},
		} {
			for _, atomic := range []bool{false, true} {
				db := writertest.Open(t, url, `DROP TABLE IF EXISTS t`, `CREATE TABLE t (id bigint PRIMARY KEY, v text NOT NULL)`, `INSERT INTO t VALUES (9, 'old')`)
				step := writertest.Start[row.Line](t, db, writerOfT(c.mode, atomic, idAndText...))
				require.NoError(t, step.Write(2, linesOf("3|last")...))
				require.NoError(t, step.Launch())
				for _, bad := range []string{"x|a", `4|\N`} {
					_, rejected := errors.AsType[*errs.Rejection](step.Write(0, linesOf(append(slices.Clone(c.first), bad)...)...))
					assert.True(t, rejected, "%s, atomic=%t: %s", c.mode, atomic, bad)
				}
				require.NoError(t, step.Write(0, linesOf(c.first...)...))
				if atomic {
					assert.Equal(t, []string{"9|old"}, rowsOfT(t, url), c.mode)
				}
				require.NoError(t, step.Finish())
				assert.Equal(t, c.want, rowsOfT(t, url), "%s, atomic=%t", c.mode, atomic)
				assert.Empty(t, writertest.Helpers(t, db))
			}
		}
	})
}

func TestANameIsCanonicalBeforeAndAfterItsTableExists(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, d sqldb.WritableDialect, url string) {
		require.NoError(t, testbed.Open(t, url).Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			before, err := d.CanonicalName(ctx, tx, "Orders")
			require.NoError(t, err)
			require.NoError(t, tx.ExecAll(ctx, `CREATE TABLE orders (id bigint)`))
			after, err := d.CanonicalName(ctx, tx, `"orders"`)
			assert.Equal(t, []string{"orders", "orders"}, []string{before, after})
			return err
		}))
	})
}

func TestAnErrorNamesItsKindOfConstraint(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, d sqldb.WritableDialect, url string) {
		pool := poolWith(t, url, `CREATE TABLE t (id bigint PRIMARY KEY, up bigint REFERENCES t, CHECK (id > 0))`, `INSERT INTO t VALUES (1, NULL)`)
		for values, want := range map[string][2]bool{"1, NULL": {true, false}, "2, 7": {false, true}, "0, NULL": {}} {
			_, err := pool.ExecContext(t.Context(), "INSERT INTO t VALUES ("+values+")")
			require.Error(t, err)
			details := d.ErrorDetails(err)
			assert.Equal(t, want, [2]bool{details.Unique, details.ForeignKey}, values)
		}
	})
}
