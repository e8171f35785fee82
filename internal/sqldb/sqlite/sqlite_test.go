package sqlite_test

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
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestSQLitePathIsTakenLiterally(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% a&b?mode=ro#é.db")
	db := dbtest.OpenWithTable(t, path)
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
	dbtest.OpenWithTable(t, path)
	db, err := dialects.Open(t.Context(), path, sqldb.Options{ReadOnly: true})
	require.NoError(t, err)
	defer db.Close()
	require.ErrorContains(t, db.Write(t.Context(), dbtest.Statement("PRAGMA query_only = 0; INSERT INTO t VALUES (1, '')")), "readonly")
	assert.Empty(t, dbtest.Numbers(t, db))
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
			return db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
				if err := tx.Run(ctx, "CREATE TABLE IF NOT EXISTS t (n integer)"); err != nil {
					return err
				}
				return tx.Run(ctx, "INSERT INTO t VALUES ($1)", n)
			})
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, dbtest.Numbers(t, testbed.Open(t, path)))
}

func TestClassifySQLiteRollbackByTrigger(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.SQLite(t))
	testbed.Exec(t, db, `INSERT INTO t VALUES (1, '');
		CREATE TRIGGER refuse BEFORE INSERT ON t BEGIN SELECT RAISE(ROLLBACK, 'no'); END`)
	dbtest.AssertClasses(t, db, map[string]sqldb.Class{"INSERT INTO t VALUES (2, '')": sqldb.BadData})
}

func TestNothingCommitsAfterSQLiteRollsBackByItself(t *testing.T) {
	db := testbed.Open(t, testbed.SQLite(t))
	testbed.Exec(t, db, "CREATE TABLE t (n integer UNIQUE ON CONFLICT ROLLBACK)")
	err := db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, dbtest.Insert(1)(ctx, tx))
		require.Error(t, dbtest.Insert(1)(ctx, tx))
		_ = dbtest.Insert(2)(ctx, tx)
		return tx.Run(ctx, "SAVEPOINT s; INSERT INTO t VALUES (3)")
	})
	require.ErrorContains(t, err, "its error was ignored")
	assert.Empty(t, dbtest.Numbers(t, db))
}

func TestAWriterThatGivesUpWaitingSaysWhy(t *testing.T) {
	path := testbed.SQLite(t)
	holder, waiter := dbtest.OpenWithTable(t, path), testbed.Open(t, path)
	require.NoError(t, holder.Write(dbtest.LongContext(t), func(ctx context.Context, _ sqldb.Tx) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		err := waiter.Write(ctx, dbtest.Insert(1))
		dbtest.AssertUnavailable(t, err)
		assert.ErrorContains(t, err, "one writer at a time")
		return nil
	}))
}
