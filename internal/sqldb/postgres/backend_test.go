package postgres_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var faults = map[string]testbed.Fault{"cut": testbed.Cut, "silent": testbed.Silence}

func TestPostgresIsolationIsPinned(t *testing.T) {
	url := testbed.Postgres(t)
	admin := dbtest.OpenWithTable(t, url)
	testbed.Exec(t, admin, "ALTER DATABASE "+testbed.Get[string](t, admin, "SELECT current_database()")+
		" SET default_transaction_isolation = serializable")
	db := testbed.Open(t, url)
	require.Equal(t, "serializable", testbed.Get[string](t, db, "SHOW default_transaction_isolation"))
	assert.Equal(t, "read committed", testbed.Get[string](t, db, "SHOW transaction_isolation"))
	assert.ErrorContains(t, db.Read(t.Context(), dbtest.Insert(1)), "read-only")
}

func TestSwallowedErrorDoesNotPassForACommit(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	err := db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, dbtest.Insert(1)(ctx, tx))
		require.Error(t, tx.Run(ctx, "SELECT 1/0"))
		return nil
	})
	require.ErrorContains(t, err, "ignored")
	assert.Equal(t, sqldb.Permanent, sqldb.Classify(err), "trying again would never end")
	assert.Empty(t, dbtest.Numbers(t, db))
}

func TestLateCancellationDoesNotHarmTheNextTransaction(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	ctx, cancel := context.WithCancel(dbtest.LongContext(t))
	defer cancel()
	// The panic is a way to cancel between the transaction's end and Write's.
	require.Panics(t, func() {
		_ = db.Write(ctx, func(_ context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Rollback())
			cancel()
			panic("leave")
		})
	})
	// Long enough for any delayed closing of that socket.
	require.NoError(t, db.Write(dbtest.LongContext(t), dbtest.Statement("SELECT pg_sleep(0.4)")))
}

func TestBrokenSocketEndsTheTransaction(t *testing.T) {
	for name, fault := range faults {
		for _, moment := range []string{"connect", "BEGIN", "statement", "COMMIT"} {
			t.Run(name+" at "+moment, func(t *testing.T) {
				t.Parallel()
				proxy := testbed.NewProxy(t, testbed.Postgres(t))
				db := dbtest.OpenWithTable(t, proxy.URL())
				ctx, cancel := context.WithCancel(dbtest.LongContext(t))
				defer cancel()
				breakAt := func(now string) {
					if now == moment {
						proxy.Break(fault)
						time.AfterFunc(100*time.Millisecond, cancel) // a deadline that no slow machine meets early
					}
				}
				write := func() error {
					return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
						breakAt("statement")
						err := dbtest.Insert(1)(ctx, tx)
						breakAt("COMMIT")
						return err
					})
				}
				breakAt("BEGIN")
				if moment == "connect" { // the pool's only connection is taken
					require.Error(t, db.Read(dbtest.LongContext(t), func(context.Context, sqldb.Tx) error {
						breakAt("connect")
						dbtest.AssertUnavailable(t, dbtest.Finish(t, write))
						proxy.Break(testbed.Cut)
						return nil
					}))
				} else {
					dbtest.AssertUnavailable(t, dbtest.Finish(t, write))
				}

				proxy.Restore()
				require.NoError(t, db.Write(dbtest.LongContext(t), dbtest.Insert(2)), "the broken connection is not used again")
				assert.Equal(t, []int{2}, dbtest.Numbers(t, db))
			})
		}
	}
}

func TestSilentServerIsNoticedLongBeforeAFarDeadline(t *testing.T) {
	t.Parallel()
	proxy := testbed.NewProxy(t, testbed.Postgres(t))
	db := dbtest.OpenWithTable(t, proxy.URL()+"?connect_timeout=1")
	proxy.Break(testbed.Silence)
	for range 2 { // at BEGIN, then while connecting
		dbtest.AssertUnavailable(t, dbtest.Finish(t, func() error { return db.Write(dbtest.LongContext(t), dbtest.Insert(1)) }))
	}
}

func TestLostAnswerToCommitIsUnknown(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			proxy := testbed.NewProxy(t, testbed.Postgres(t))
			db := dbtest.OpenWithTable(t, proxy.URL())
			lost := proxy.LoseCommit("INSERT", fault)
			require.Empty(t, dbtest.Numbers(t, db), "a transaction without the marker passes")

			ctx, cancel := context.WithCancel(dbtest.LongContext(t))
			defer cancel()
			if fault == testbed.Silence {
				go func() { <-lost; cancel() }()
			}
			err := dbtest.Finish(t, func() error { return db.Write(ctx, dbtest.Insert(1)) })
			require.ErrorContains(t, err, "outcome of COMMIT is unknown")
			dbtest.AssertUnavailable(t, err)
			assert.Equal(t, []int{1}, dbtest.Numbers(t, db), "it did commit, once")
		})
	}
}

func TestRetryRidesOutACrash(t *testing.T) {
	t.Parallel()
	private := testbed.PrivatePostgres(t, "fsync=off")
	db := dbtest.OpenWithTable(t, private.URL())
	require.NoError(t, private.Crash())

	attempts := 0
	require.NoError(t, sqldb.Retry(dbtest.LongContext(t), func() error {
		if attempts++; attempts == 3 {
			require.NoError(t, private.Start(t.Context()))
		}
		return db.Write(dbtest.LongContext(t), dbtest.Insert(attempts))
	}))
	assert.Equal(t, []int{3}, dbtest.Numbers(t, db))
}

func TestReadOnlyByDefaultIsNotWrittenTo(t *testing.T) {
	url := testbed.Postgres(t)
	admin, running := dbtest.OpenWithTable(t, url), testbed.Open(t, url)
	alter := "ALTER DATABASE " + testbed.Get[string](t, admin, "SELECT current_database()") + " SET default_transaction_read_only = "
	assertRefused := func(db *sqldb.DB) {
		t.Helper()
		err := db.Write(dbtest.LongContext(t), dbtest.Insert(1))
		require.ErrorIs(t, err, errs.ErrRefused)
		assert.ErrorContains(t, err, "default_transaction_read_only is on")
		assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
		assert.Empty(t, dbtest.Numbers(t, db), "it can be read")
	}
	assertRefused(testbed.Open(t, url+"?options=-c%20default_transaction_read_only%3Don"))

	testbed.Exec(t, admin, alter+"on")
	late := testbed.Open(t, url)
	assertRefused(late)

	running.Pool().SetMaxIdleConns(0) // a failover ends the sessions
	dbtest.AssertUnavailable(t, running.Write(dbtest.LongContext(t), dbtest.Insert(1)))

	require.Error(t, late.Write(dbtest.LongContext(t), dbtest.Insert(1)))
	testbed.Exec(t, admin, alter+"off")
	require.NoError(t, running.Write(dbtest.LongContext(t), dbtest.Insert(2)))
	require.NoError(t, late.Write(dbtest.LongContext(t), dbtest.Insert(3)))
	assert.Equal(t, []int{2, 3}, dbtest.Numbers(t, admin))
}
