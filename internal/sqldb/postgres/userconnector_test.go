package postgres_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/testutil/connectortest"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func openWith(t *testing.T, opts sqldb.Options) *sqldb.DB {
	db, err := dialects.Open(t.Context(), "", opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	testbed.Exec(t, db, "CREATE TABLE t (n integer, s text)")
	return db
}

type body = func(context.Context, sqldb.Tx) error

func TestAUsersConnector(t *testing.T) {
	t.Parallel()
	for name, connect := range connectortest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := testbed.NewProxy(t, testbed.Postgres(t))
			db := openWith(t, sqldb.Options{Connector: connect(t, proxy.URL())})
			assertCopiesAndRefuses(t, db)
			assertGuarded(t, db)
			assertTheServerIsToldToCancel(t, db)
			assertDeadSocketsAreLeft(t, db, proxy)
			assert.Equal(t, []int{1}, dbtest.Numbers(t, db))
		})
	}
}

func assertCopiesAndRefuses(t *testing.T, db *sqldb.DB) {
	ctx := dbtest.LongContext(t)
	rows, err := copyIn(ctx, t, db, "COPY t (n) FROM STDIN", reusing("1"))
	require.NoError(t, err)
	assert.EqualValues(t, 1, rows)
	_, err = copyIn(ctx, t, db, "COPY t (n) FROM STDIN", reusing("2\nthree", strings.Repeat("4\n", 100_000)+"4"))
	assert.Equal(t, sqldb.BadData, sqldb.Classify(err), "%v", err)
	_, err = copyIn(ctx, t, db, "COPY t (n) FROM STDIN", func(yield func([]byte) bool) { yield([]byte("2")); panic("mine") })
	assert.ErrorAs(t, err, new(*errs.Panic))

	err = db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO t VALUES ($1, $2)", 1<<40, 7)
		return err
	})
	assert.Equal(t, sqldb.BadData, sqldb.Classify(err), "%v", err)
}

func assertGuarded(t *testing.T, db *sqldb.DB) {
	for refusal, misuse := range map[string]func(sqldb.Tx){
		"called Tx.Commit":          func(tx sqldb.Tx) { _ = tx.Commit() },
		"sent the statement COMMIT": func(tx sqldb.Tx) { _, _ = tx.Exec("COMMIT") },
		"its error was ignored":     func(tx sqldb.Tx) { _, _ = tx.Exec("SELECT 1/0") },
	} {
		assert.ErrorContains(t, db.Write(dbtest.LongContext(t), func(_ context.Context, tx sqldb.Tx) error {
			tx.MustExec("INSERT INTO t VALUES (2)")
			misuse(tx)
			return nil
		}), refusal)
	}
}

func assertTheServerIsToldToCancel(t *testing.T, db *sqldb.DB) {
	ending, cancel := context.WithCancel(dbtest.LongContext(t))
	defer cancel()
	require.Error(t, db.Write(ending, func(_ context.Context, tx sqldb.Tx) error {
		tx.MustExec("LOCK TABLE t")
		time.AfterFunc(50*time.Millisecond, cancel)
		_, err := tx.Exec("SELECT pg_sleep(3600)")
		return err
	}))
	assert.NoError(t, db.Write(t.Context(), dbtest.Statement("LOCK TABLE t")))
}

func assertDeadSocketsAreLeft(t *testing.T, db *sqldb.DB, proxy *testbed.Proxy) {
	for name, send := range map[string]body{
		"statement": func(_ context.Context, tx sqldb.Tx) error { _, err := tx.Exec("SELECT 1"); return err },
		"COMMIT":    func(context.Context, sqldb.Tx) error { return nil },
		"COPY": func(ctx context.Context, tx sqldb.Tx) error {
			_, err := postgres.Copy(ctx, tx, "COPY t (n) FROM STDIN", reusing("2"))
			return err
		},
	} {
		ending, cancel := context.WithCancel(dbtest.LongContext(t))
		err := dbtest.Finish(t, func() error {
			return db.Write(ending, func(ctx context.Context, tx sqldb.Tx) error {
				proxy.Break(testbed.Silence)
				time.AfterFunc(20*time.Millisecond, cancel)
				return send(ctx, tx)
			})
		})
		assert.Equal(t, sqldb.Unavailable, sqldb.Classify(err), "%s: %v", name, err)
		cancel()
		proxy.Restore()
	}
}

// A reconnecting wrapper sends a statement that has failed again, on a new connection.
type reconnecting struct {
	fullConn
	connector driver.Connector
}

type fullConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

type reconnector struct{ driver.Connector }

func (r reconnector) Connect(ctx context.Context) (driver.Conn, error) {
	c := &reconnecting{connector: r.Connector}
	return c, c.connect(ctx)
}

func (c *reconnecting) connect(ctx context.Context) error {
	inner, err := c.connector.Connect(ctx)
	c.fullConn, _ = inner.(fullConn)
	return err
}

func (c *reconnecting) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.fullConn.ExecContext(ctx, query, args)
	if err != nil && c.connect(ctx) == nil {
		return c.fullConn.ExecContext(ctx, query, args)
	}
	return result, err
}

func TestAWrapperThatReconnectsFailsItsTransactionForGood(t *testing.T) {
	t.Parallel()
	db := openWith(t, sqldb.Options{Connector: reconnector{connectortest.Pgx(t, testbed.Postgres(t))}})
	err := db.Write(dbtest.LongContext(t), func(_ context.Context, tx sqldb.Tx) error {
		_ = tx.Get(new(bool), "SELECT pg_terminate_backend(pg_backend_pid())")
		_, _ = tx.Exec("INSERT INTO t VALUES (1)")
		_, err := tx.Exec("INSERT INTO t VALUES (2)")
		return err
	})
	assert.ErrorContains(t, err, "has reconnected by itself")
	assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
	assert.Equal(t, []int{1}, dbtest.Numbers(t, db))
}

func TestAnOldConnectionIsReplacedBetweenTransactions(t *testing.T) {
	t.Parallel()
	db := openWith(t, sqldb.Options{Connector: connectortest.PQ(t, testbed.Postgres(t)), MaxConnLifetime: time.Nanosecond})
	const session = "SELECT pg_backend_pid()"
	first := testbed.Get[int](t, db, session)
	assert.NotEqual(t, first, testbed.Get[int](t, db, session))
}

type deafConnector struct {
	driver.Connector
	until <-chan struct{}
}

func (c deafConnector) Connect(context.Context) (driver.Conn, error) {
	<-c.until
	return nil, errors.New("too late")
}

func TestAConnectorThatIgnoresItsContextIsNotWaitedFor(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, dbtest.Finish(t, func() error {
		_, err := dialects.Open(ctx, "", sqldb.Options{Connector: deafConnector{until: t.Context().Done()}})
		return err
	}), context.DeadlineExceeded)
}

func TestALimitedPoolKeepsAConnectionForEachRank(t *testing.T) {
	tracer := &connectortest.Tracer{Connector: connectortest.PQ(t, testbed.Postgres(t))}
	db, ctx := openWith(t, sqldb.Options{Connector: tracer, MaxConns: sqldb.LeastConns}), dbtest.LongContext(t)
	var holdEach func(ranks ...func(context.Context, body) error) error
	holdEach = func(ranks ...func(context.Context, body) error) error {
		if len(ranks) == 0 {
			return nil
		}
		return ranks[0](ctx, func(context.Context, sqldb.Tx) error {
			impatient, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
			defer cancel()
			err := ranks[0](impatient, dbtest.Statement("SELECT 1"))
			assert.ErrorContains(t, err, "raise Config.MaxConns, which is 4")
			dbtest.AssertUnavailable(t, err)
			return holdEach(ranks[1:]...)
		})
	}
	require.NoError(t, dbtest.Finish(t, func() error { return holdEach(db.Write, db.Read, db.ShortTx, db.LeaseTx) }))
	assert.Equal(t, 4, tracer.Peak())

	stuck, cancel := context.WithCancel(ctx)
	defer cancel()
	_ = db.Write(stuck, func(context.Context, sqldb.Tx) error {
		cancel()
		assert.NoError(t, dbtest.Finish(t, func() error { return db.Write(ctx, dbtest.Insert(1)) }), "code that outlives its context holds no connection")
		return nil
	})
}

type otherDriversError string

func (e otherDriversError) Error() string    { return "refused" }
func (e otherDriversError) SQLState() string { return string(e) }

func TestAnyDriversSQLStateIsClassified(t *testing.T) {
	for state, want := range map[otherDriversError]sqldb.Class{
		"23505": sqldb.BadData, "22003": sqldb.BadData, "40001": sqldb.Contended, "08S01": sqldb.Unavailable,
		"42601": sqldb.Permanent, "54000": sqldb.Permanent, "": sqldb.Permanent,
	} {
		assert.Equal(t, want, sqldb.Classify(errors.Join(errors.New("first"), fmt.Errorf("wrapped: %w", state))), string(state))
	}
}
