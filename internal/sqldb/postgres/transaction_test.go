package postgres_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/relay"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestArgumentsStayValuesInAScript(t *testing.T) {
	url := testbed.Postgres(t)
	for _, conforming := range []string{"on", "off"} {
		db := testbed.Open(t, url+"?standard_conforming_strings="+conforming)
		for _, text := range []string{"", `it's`, `\`, `\'; SELECT 1 --`, "$1 $$ é\n/*"} {
			got, err := sqldb.ViewRows[string](t.Context(), db, `SELECT concat($1::text, '$2', 1-$2, $3::text, $4) AS "$3" -- $5`, text, -5, int64(math.MinInt64), nil)
			require.NoError(t, err)
			assert.Equal(t, []string{text + "$26-9223372036854775808"}, got)
		}
		_, err := sqldb.ViewRows[string](t.Context(), db, `SELECT $1::text`, "a\x00b")
		assert.Equal(t, sqldb.BadData, sqldb.Classify(err))
	}
}

func TestAUsersArgumentsTakeTheirColumnsTypes(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		var got string
		err := tx.GetContext(ctx, &got, `SELECT concat($1::jsonb, $2::bytea)`, []byte(`[1]`), `\`)
		assert.Equal(t, `[1]\x5c`, got)
		return err
	}))
}

func TestNothingOfAFailedScriptCommits(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	for _, faulty := range []string{"SELECT 1/0", "not even parsed"} {
		for _, ignore := range []bool{false, true} {
			for _, transact := range []func(context.Context, func(context.Context, sqldb.Tx) error) error{db.Write, db.ShortTx} {
				err := transact(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
					require.NoError(t, tx.Queue(ctx, "INSERT INTO t (n) VALUES (1)"))
					require.NoError(t, tx.Queue(ctx, faulty))
					if ignore {
						require.Error(t, tx.Run(ctx, "SELECT 1"))
						require.Error(t, tx.ExecAll(ctx, "INSERT INTO t (n) VALUES (2)"))
						require.NoError(t, tx.Queue(ctx, "INSERT INTO t (n) VALUES (3)"))
					}
					return nil
				})
				require.Error(t, err)
				assert.False(t, sqldb.Classify(err).Transient(), err)
				assert.Empty(t, dbtest.Numbers(t, db))
			}
		}
	}
}

func TestOnlyAnOpenTransactionCommits(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	endings := map[string]func(context.Context, sqldb.Tx) error{
		"nothing": func(context.Context, sqldb.Tx) error { return nil },
		"queued":  func(ctx context.Context, tx sqldb.Tx) error { return tx.Queue(ctx, "INSERT INTO t (n) VALUES (2)") },
		"last": func(ctx context.Context, tx sqldb.Tx) error {
			_, _ = sqldb.Get[int](sqldb.Committing(ctx), tx, "INSERT INTO t (n) VALUES (2) RETURNING n")
			return nil
		},
	}
	for _, unnoticed := range []string{"ROLLBACK", "SELECT 1/0"} {
		for name, end := range endings {
			for _, transact := range []func(context.Context, func(context.Context, sqldb.Tx) error) error{db.Write, db.ShortTx} {
				err := transact(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
					require.NoError(t, tx.Run(ctx, "INSERT INTO t (n) VALUES (1)"))
					_, _ = tx.Conn.Driver().ExecContext(ctx, unnoticed, nil) // past the guard
					return end(ctx, tx)
				})
				require.Error(t, err, "%s, then %s", unnoticed, name)
				assert.Empty(t, dbtest.Numbers(t, db), "%s, then %s", unnoticed, name)
			}
		}
	}
}

func TestNothingFollowsTheLastQuery(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	for _, send := range []func(sqldb.Tx, context.Context, string, ...any) error{sqldb.Tx.Run, sqldb.Tx.Queue} {
		require.ErrorContains(t, db.ShortTx(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			_, err := sqldb.Get[int](sqldb.Committing(ctx), tx, "SELECT 1")
			require.NoError(t, err)
			return send(tx, ctx, "INSERT INTO t (n) VALUES (1)")
		}), "after the transaction's last")
		assert.Empty(t, dbtest.Numbers(t, db))
	}
}

func TestAStandbyIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := testbed.PrivatePostgres(t, "fsync=off")
	directory := testbed.Get[string](t, dbtest.OpenWithTable(t, server.URL()), `SHOW data_directory`)
	require.NoError(t, server.Stop())
	require.NoError(t, os.WriteFile(filepath.Join(directory, "standby.signal"), nil, 0o666))
	require.NoError(t, server.Start(t.Context()))

	queue := func(ctx context.Context, tx sqldb.Tx) error { return tx.Queue(ctx, "DELETE FROM t") }
	for _, write := range []func(context.Context, sqldb.Tx) error{queue, dbtest.Insert(1)} {
		db := testbed.Open(t, server.URL())
		dbtest.AssertUnavailable(t, db.ShortTx(t.Context(), write))
		assert.Zero(t, db.Pool().Stats().OpenConnections, "only a new connection can find the primary")
	}
}

func TestStatementsShareRoundTripsAndKeepTheirOrder(t *testing.T) {
	far, err := relay.Start(t.Context(), testbed.Postgres(t), 0)
	require.NoError(t, err)
	t.Cleanup(far.Close)
	db := dbtest.OpenWithTable(t, far.URL())
	count := func(ctx context.Context, tx sqldb.Tx) (int, error) {
		return sqldb.Get[int](ctx, tx, "SELECT count(*) FROM t")
	}
	countNext := func(ctx context.Context, tx sqldb.Tx) {
		tx.Foresee(ctx, func(ctx context.Context) { _, _ = count(ctx, tx) })
		_, err := sqldb.Get[int](ctx, tx, "INSERT INTO t (n) SELECT count(*) FROM t RETURNING 0")
		require.NoError(t, err)
	}
	assertCount := func(ctx context.Context, tx sqldb.Tx, want int) {
		got, err := count(ctx, tx)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	before := far.RoundTrips()
	require.NoError(t, db.ShortTx(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.Queue(ctx, db.Dialect.Lock("$1", sqldb.Shared), 1))
		countNext(ctx, tx)
		assertCount(ctx, tx, 1)
		assert.Equal(t, before+1, far.RoundTrips())

		countNext(ctx, tx)
		require.NoError(t, tx.Queue(ctx, "DELETE FROM t"))
		assertCount(ctx, tx, 0)
		return tx.Queue(ctx, "INSERT INTO t (n) VALUES ($1)", 7)
	}))
	assert.Equal(t, before+4, far.RoundTrips())
	assert.Equal(t, []int{7}, dbtest.Numbers(t, db))
}

func TestAChangeIsCheckedWithoutPLpgSQL(t *testing.T) {
	url := testbed.Postgres(t)
	testbed.Exec(t, dbtest.OpenWithTable(t, url), `INSERT INTO t (n) VALUES (1); GRANT ALL ON t TO PUBLIC; REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC`)
	_, login := testbed.Role(t, url)
	db := testbed.Open(t, login)
	change := func(ctx context.Context, tx sqldb.Tx) error {
		return errors.Join(tx.QueueChange(ctx, "UPDATE t SET n = 2 WHERE n = 1"), tx.Queue(ctx, "UPDATE t SET n = n * 10"))
	}
	require.NoError(t, db.ShortTx(t.Context(), change))
	assert.Equal(t, sqldb.NoRowChanged, sqldb.CauseOf(db.ShortTx(t.Context(), change)))
	assert.Equal(t, 20, testbed.Get[int](t, db, `SELECT n FROM t`))
}
