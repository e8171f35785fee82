package sqldb_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var faults = map[string]testbed.Fault{"cut": testbed.Cut, "silent": testbed.Silence}

func insert(n int) func(context.Context, sqldb.Tx) error {
	return statement("INSERT INTO t (n) VALUES ($1)", n)
}

func assertUnavailable(t *testing.T, err error) {
	t.Helper()
	assert.Equal(t, sqldb.Unavailable, sqldb.Classify(err), "%v", err)
}

func TestOnlySuccessCommits(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := openWithTable(t, url)
		insertThen := func(n int, end func(cancel func()) error) error {
			ctx, cancel := context.WithCancel(patient(t))
			defer cancel()
			return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
				require.NoError(t, insert(n)(ctx, tx))
				assert.Equal(t, db.Dialect, sqldb.DialectOf(tx.Tx))
				return end(cancel)
			})
		}
		require.EqualError(t, insertThen(1, func(func()) error { return errors.New("no") }), "no")
		require.PanicsWithValue(t, "no", func() { _ = insertThen(2, func(func()) error { panic("no") }) })
		require.ErrorIs(t, insertThen(3, func(cancel func()) error { cancel(); return nil }), context.Canceled)
		require.NoError(t, insertThen(4, func(func()) error { return nil }))
		assert.Equal(t, []int{4}, numbers(t, db))
	})
}

func TestQueryHelpers(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		require.NoError(t, openWithTable(t, url).Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			_, bounded := ctx.Deadline()
			assert.True(t, bounded, "a transaction always has a deadline")

			changed, err := tx.Do(ctx, "INSERT INTO meta.t VALUES ($2, $1), (2, 'b')", "a", 1)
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

func TestPostgresIsolationIsPinned(t *testing.T) {
	url := testbed.Postgres(t)
	admin := openWithTable(t, url)
	testbed.Exec(t, admin, "ALTER DATABASE "+testbed.Get[string](t, admin, "SELECT current_database()")+
		" SET default_transaction_isolation = serializable")
	db := testbed.Open(t, url)
	require.Equal(t, "serializable", testbed.Get[string](t, db, "SHOW default_transaction_isolation"))
	assert.Equal(t, "read committed", testbed.Get[string](t, db, "SHOW transaction_isolation"))
	assert.ErrorContains(t, db.Read(t.Context(), insert(1)), "read-only")
}

func TestSwallowedErrorDoesNotPassForACommit(t *testing.T) {
	db := openWithTable(t, testbed.Postgres(t))
	err := db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, insert(1)(ctx, tx))
		require.Error(t, tx.Run(ctx, "SELECT 1/0"))
		return nil
	})
	require.ErrorContains(t, err, "ignored")
	assert.Equal(t, sqldb.Permanent, sqldb.Classify(err), "trying again would never end")
	assert.Empty(t, numbers(t, db))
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
		db := openWithTable(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (1)")
		other := testbed.Open(t, url)
		require.NoError(t, db.Write(patient(t), func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, "UPDATE t SET n = 2"))
			for _, waiter := range []*sqldb.DB{db, other} {
				brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
				err := finish(t, func() error { return waiter.Write(brief, statement("UPDATE t SET n = 3")) })
				cancel()
				assert.True(t, sqldb.Classify(err).Transient(), "%v", err)
				assert.Equal(t, []int{1}, numbers(t, waiter), "readers do not wait")
			}
			return nil
		}))
		assert.Equal(t, []int{2}, numbers(t, other))
	})
}

func TestStuckFunctionLosesItsLocksWithItsContext(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := openWithTable(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (1)")
		ctx, cancel := context.WithCancel(patient(t))
		defer cancel()
		require.Error(t, db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, "UPDATE t SET n = n + 10"))
			cancel()
			testbed.Exec(t, db, "UPDATE t SET n = n + 100")
			return nil
		}))
		assert.Equal(t, []int{101}, numbers(t, db))
	})
}

func TestLateCancellationDoesNotHarmTheNextTransaction(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	ctx, cancel := context.WithCancel(patient(t))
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
	require.NoError(t, db.Write(patient(t), statement("SELECT pg_sleep(0.4)")))
}

func TestBrokenSocketEndsTheTransaction(t *testing.T) {
	for name, fault := range faults {
		for _, moment := range []string{"connect", "BEGIN", "statement", "COMMIT"} {
			t.Run(name+" at "+moment, func(t *testing.T) {
				t.Parallel()
				proxy := testbed.NewProxy(t, testbed.Postgres(t))
				db := openWithTable(t, proxy.URL())
				ctx, cancel := context.WithCancel(patient(t))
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
						err := insert(1)(ctx, tx)
						breakAt("COMMIT")
						return err
					})
				}
				breakAt("BEGIN")
				if moment == "connect" { // the pool's only connection is taken
					require.Error(t, db.Read(patient(t), func(context.Context, sqldb.Tx) error {
						breakAt("connect")
						assertUnavailable(t, finish(t, write))
						proxy.Break(testbed.Cut)
						return nil
					}))
				} else {
					assertUnavailable(t, finish(t, write))
				}

				proxy.Restore()
				require.NoError(t, db.Write(patient(t), insert(2)), "the broken connection is not used again")
				assert.Equal(t, []int{2}, numbers(t, db))
			})
		}
	}
}

func TestSilentServerIsNoticedLongBeforeAFarDeadline(t *testing.T) {
	t.Parallel()
	proxy := testbed.NewProxy(t, testbed.Postgres(t))
	db := openWithTable(t, proxy.URL()+"?connect_timeout=1")
	proxy.Break(testbed.Silence)
	for range 2 { // at BEGIN, then while connecting
		assertUnavailable(t, finish(t, func() error { return db.Write(patient(t), insert(1)) }))
	}
}

func TestLostAnswerToCommitIsUnknown(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			proxy := testbed.NewProxy(t, testbed.Postgres(t))
			db := openWithTable(t, proxy.URL())
			lost := proxy.LoseCommit("INSERT", fault)
			require.Empty(t, numbers(t, db), "a transaction without the marker passes")

			ctx, cancel := context.WithCancel(patient(t))
			defer cancel()
			if fault == testbed.Silence {
				go func() { <-lost; cancel() }()
			}
			err := finish(t, func() error { return db.Write(ctx, insert(1)) })
			require.ErrorContains(t, err, "outcome of COMMIT is unknown")
			assertUnavailable(t, err)
			assert.Equal(t, []int{1}, numbers(t, db), "it did commit, once")
		})
	}
}

func TestPersistRidesOutACrash(t *testing.T) {
	t.Parallel()
	postgres := testbed.PrivatePostgres(t, "fsync=off")
	db := openWithTable(t, postgres.URL())
	require.NoError(t, postgres.Crash())

	attempts := 0
	require.NoError(t, sqldb.Retry(patient(t), func() error {
		if attempts++; attempts == 3 {
			require.NoError(t, postgres.Start(t.Context()))
		}
		return db.Write(patient(t), insert(attempts))
	}))
	assert.Equal(t, []int{3}, numbers(t, db))
}
