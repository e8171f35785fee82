package sqldb_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// statement returns the body of a transaction that runs query.
func statement(query string, args ...any) func(context.Context, sqldb.Tx) error {
	return func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, query, args...) }
}

// openWithTable opens a database that has the empty table t.
func openWithTable(t *testing.T, url string) *sqldb.DB {
	db := testbed.Open(t, url)
	testbed.Exec(t, db, "CREATE TABLE t (n integer, s text)")
	return db
}

func numbers(t *testing.T, db *sqldb.DB) []int {
	return testbed.Query[int](t, db, "SELECT n FROM t ORDER BY n")
}

// patient returns a context that outlasts any wait that the test expects.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	t.Cleanup(cancel)
	return ctx
}

// finish fails the test if fn hangs.
func finish(t *testing.T, fn func() error) error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		return err
	case <-time.After(30 * time.Second):
		require.FailNow(t, "the call hangs")
		return nil
	}
}

func TestSQLitePathIsTakenLiterally(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% a&b?mode=ro#é.db")
	db := openWithTable(t, path)
	assert.FileExists(t, path)
	assert.Equal(t, "wal", testbed.Get[string](t, db, "PRAGMA journal_mode"))
}

func TestSQLiteRefusesWhatIsNotADatabase(t *testing.T) {
	dir := t.TempDir()
	for name, opts := range map[string]sqldb.Options{"no/dir.db": {}, "a.db": {MustExist: true}, "b.db": {ReadOnly: true}} {
		_, err := dialects.Open(t.Context(), filepath.Join(dir, name), opts)
		assert.ErrorIs(t, err, os.ErrNotExist, name)
		assert.NoFileExists(t, filepath.Join(dir, name))
	}

	path, content := filepath.Join(dir, "input.csv"), strings.Repeat("a,b\n", 100)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	_, err := dialects.Open(t.Context(), path, sqldb.Options{})
	require.ErrorContains(t, err, "not a database")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, string(after))
}

func TestReadOnlySQLiteCannotChange(t *testing.T) {
	path := testbed.SQLite(t)
	openWithTable(t, path)
	db, err := dialects.Open(t.Context(), path, sqldb.Options{ReadOnly: true})
	require.NoError(t, err)
	defer db.Close()
	require.ErrorContains(t, db.Write(t.Context(), statement("PRAGMA query_only = 0; INSERT INTO t VALUES (1, '')")), "readonly")
	assert.Empty(t, numbers(t, db))
}

func TestManyOpenOneNewSQLiteFile(t *testing.T) {
	path := testbed.SQLite(t)
	var group errgroup.Group
	for n := range 8 {
		group.Go(func() error {
			db, err := dialects.Open(t.Context(), path, sqldb.Options{})
			if err != nil {
				return err
			}
			defer db.Close()
			return db.Write(patient(t), func(ctx context.Context, tx sqldb.Tx) error {
				if err := tx.Run(ctx, "CREATE TABLE IF NOT EXISTS t (n integer)"); err != nil {
					return err
				}
				return tx.Run(ctx, "INSERT INTO t VALUES ($1)", n)
			})
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, numbers(t, testbed.Open(t, path)))
}

func TestMetaSchemaIsQuotedAndIgnoredBySQLite(t *testing.T) {
	const schema = `a"; DROP b`
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, err := dialects.Open(t.Context(), url, sqldb.Options{MetaSchema: schema})
		require.NoError(t, err)
		defer db.Close()
		if testbed.IsPostgres(db) {
			testbed.Exec(t, db, "CREATE SCHEMA "+sqldb.Quote(schema))
		}
		testbed.Exec(t, db, "CREATE TABLE meta.t AS SELECT 7 AS n")
		assert.Equal(t, 7, testbed.Get[int](t, db, "SELECT n FROM "+testbed.Pick(db, `"a""; DROP b".t`, "t")))
	})
}

func TestClocks(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		before := time.Now().UnixMilli()
		now := testbed.Get[int64](t, db, "SELECT "+db.Dialect.UnixMillis())
		assert.GreaterOrEqual(t, now, before-1, "either may round")
		assert.LessOrEqual(t, now, time.Now().UnixMilli()+1)
		assert.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$`,
			testbed.Get[string](t, db, "SELECT CAST("+db.Dialect.LocalTime()+" AS text)"))
	})
}

func TestTextFitsAColumn(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	for text, want := range map[string]string{
		"":                          "",
		"ééééé":                     "ééééé",
		"abcdef":                    "abcd…",
		"a\x00b\xffc":               "a\uFFFDb\uFFFDc",
		strings.Repeat("日", 10_000): "日日日日…",
	} {
		assert.Equal(t, want, testbed.Get[string](t, db, "SELECT $1::text", sqldb.Text(text, 5)))
	}
}

func TestFallingBackFromTLSLeavesNoConnectionBehind(t *testing.T) {
	proxy := testbed.NewProxy(t, testbed.Postgres(t))
	require.NotContains(t, proxy.URL(), "sslmode")
	db := testbed.Open(t, proxy.URL())
	require.Eventually(t, func() bool { return proxy.Unclosed() == 1 }, 20*time.Second, 10*time.Millisecond)
	assert.False(t, testbed.Get[bool](t, db, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
}
