package dialects_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestOnlySuccessCommits(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		insertThen := func(n int, end func(cancel func()) error) error {
			ctx, cancel := context.WithCancel(dbtest.LongContext(t))
			defer cancel()
			return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
				require.NoError(t, dbtest.Insert(n)(ctx, tx))
				same, err := sqldb.TxOf(tx.Tx)
				require.NoError(t, err)
				assert.Equal(t, db.Dialect, same.DB.Dialect)
				return end(cancel)
			})
		}
		require.EqualError(t, insertThen(1, func(func()) error { return errors.New("no") }), "no")
		require.PanicsWithValue(t, "no", func() { _ = insertThen(2, func(func()) error { panic("no") }) })
		require.ErrorIs(t, insertThen(3, func(cancel func()) error { cancel(); return nil }), context.Canceled)
		require.NoError(t, insertThen(4, func(func()) error { return nil }))
		assert.Equal(t, []int{4}, dbtest.Numbers(t, db))
	})
}

func TestQueryHelpers(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		require.NoError(t, dbtest.OpenWithTable(t, url).Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			_, bounded := ctx.Deadline()
			assert.True(t, bounded, "a transaction always has a deadline")

			changed, err := tx.RunCounted(ctx, "INSERT INTO meta.t VALUES ($2, $1), (2, 'b')", "a", 1)
			require.NoError(t, err)
			assert.EqualValues(t, 2, changed)
			for n, want := range map[int]string{1: "a", 3: ""} {
				s, found, err := sqldb.Find[string](ctx, tx, "SELECT s FROM meta.t WHERE n = $1", n)
				require.NoError(t, err)
				assert.Equal(t, want, s)
				assert.Equal(t, want != "", found)
			}
			return nil
		}))
	})
}

func TestEndingTheTransactionInsideIsAMistake(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for _, result := range []error{nil, errors.New("mine")} {
			err := db.Write(t.Context(), func(_ context.Context, tx sqldb.Tx) error {
				require.NoError(t, tx.Rollback())
				return result
			})
			require.Error(t, err)
			assert.Equal(t, sqldb.Permanent, sqldb.Classify(err), "trying again would never end: %v", err)
		}
	})
}

func TestWaitForALockEndsAtTheDeadline(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (1)")
		other := testbed.Open(t, url)
		require.NoError(t, db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, "UPDATE t SET n = 2"))
			for _, waiter := range []*sqldb.DB{db, other} {
				brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
				err := dbtest.Finish(t, func() error { return waiter.Write(brief, dbtest.Statement("UPDATE t SET n = 3")) })
				cancel()
				assert.True(t, sqldb.Classify(err).Transient(), "%v", err)
				assert.Equal(t, []int{1}, dbtest.Numbers(t, waiter), "readers do not wait")
			}
			return nil
		}))
		assert.Equal(t, []int{2}, dbtest.Numbers(t, other))
	})
}

func TestStuckFunctionLosesItsLocksWithItsContext(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (1)")
		ctx, cancel := context.WithCancel(dbtest.LongContext(t))
		defer cancel()
		require.Error(t, db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, "UPDATE t SET n = n + 10"))
			cancel()
			testbed.Exec(t, db, "UPDATE t SET n = n + 100")
			return nil
		}))
		assert.Equal(t, []int{101}, dbtest.Numbers(t, db))
	})
}

func TestAPublicTransactionLeadsBackToItsOwn(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		var public *sqlx.Tx
		require.NoError(t, db.Write(t.Context(), func(_ context.Context, tx sqldb.Tx) error {
			public, tx.Hints.Piecewise = tx.Unsafe(), true
			return nil
		}))
		runtime.GC()
		tx, err := sqldb.TxOf(public)
		require.NoError(t, err, "a writer that has timed out outlives its transaction")
		assert.Same(t, db, tx.DB)
		assert.True(t, tx.Hints.Piecewise)

		foreign, err := db.Pool().BeginTxx(t.Context(), nil)
		require.NoError(t, err)
		_, err = sqldb.TxOf(foreign)
		require.Error(t, err)
		require.NoError(t, foreign.Rollback())
	})
}

func TestADeferredCheckFindsWhatCommitWouldRefuse(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, "CREATE TABLE t (n integer PRIMARY KEY, parent integer REFERENCES t DEFERRABLE INITIALLY DEFERRED)")
		require.Error(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			check, err := tx.DeferredCheck(ctx)
			require.NoError(t, err)
			require.NoError(t, tx.Run(ctx, "INSERT INTO t VALUES (1, 2); INSERT INTO t VALUES (2, NULL)"))
			require.NoError(t, check())
			require.NoError(t, tx.Run(ctx, "INSERT INTO t VALUES (3, 4)"))
			err = check()
			require.Error(t, err)
			return err
		}))
	})
}
