package jobrepo_test

import (
	"context"
	"database/sql/driver"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/connectortest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

// loadOfNumbers copies 1 to 20, of which the table refuses 7. Its reader, its processor
// and, inside its transaction, its writer each need a connection.
func loadOfNumbers(repo func(url string) jobrepo.Config) tranchetest.Config {
	type number struct{ N int64 }
	lookUp := func(ctx context.Context) error {
		return tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return tx.Get(new(int), "SELECT count(*) FROM number") })
	}
	return tranchetest.Config{
		Database: testbed.Postgres, Repo: repo,
		Setup: func(_ testing.TB, db *sqlx.DB) {
			db.MustExec("CREATE TABLE number (n bigint CHECK (n <> 7)); CREATE TABLE total AS SELECT 0 AS n")
		},
		Job: tranche.Job{Name: "numbers", Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[number, number]{
				Name: "load", ChunkSize: 2, SkipLimit: "1",
				Reader:  source.Query[number]{SQL: "SELECT generate_series(1, 20) AS n", Key: []string{"n"}},
				Process: func(ctx context.Context, n number) (number, error) { return n, lookUp(ctx) },
				Writer: sink.All[number]{
					sink.Table[number]{Name: "number"},
					sink.SQL[number]{Statement: "UPDATE total SET n = n + :n"},
					sink.Func[number](func(ctx context.Context, batch *chunk.Batch[number]) error {
						if _, err := batch.Tx.ExecContext(ctx, "SELECT 'mine'"); err != nil {
							return err
						}
						return lookUp(ctx)
					}),
				},
			}}, nil
		}},
		Snapshot: func(t testing.TB, db *sqlx.DB) (sums []string) {
			require.NoError(t, db.Select(&sums, "SELECT concat_ws(' ', count(*), sum(n), (SELECT n FROM total)) FROM number"))
			assert.Equal(t, []string{"19 203 203"}, sums)
			return sums
		},
	}
}

func TestALoadSurvivesCrashesThroughAConnector(t *testing.T) {
	t.Parallel()
	// After the clean run come three, each with a crash at every point.
	kinds, runs := []string{"traced pgx", "pq", "pgx", "traced pq"}, 0
	tranchetest.Crash(t, loadOfNumbers(func(url string) jobrepo.Config {
		kind := kinds[runs%len(kinds)]
		t.Log("through", kind)
		runs++
		return jobrepo.Config{Connector: connectortest.Kinds[kind](t, url), MaxConns: 5}
	}))
	assert.Equal(t, len(kinds), runs)
}

func TestASeparateTargetWithTheSmallestPools(t *testing.T) {
	t.Parallel()
	repository, target := &connectortest.Tracer{Connector: connectortest.PQ(t, testbed.Postgres(t))}, &connectortest.Tracer{}
	config := loadOfNumbers(func(url string) jobrepo.Config {
		target.Connector = connectortest.Pgx(t, url)
		return jobrepo.Config{Connector: repository, Target: url, TargetConnector: target, MaxConns: 4}
	})
	config.Workers = 2
	result := tranchetest.Run(t, config)

	config.Snapshot(t, result.DB)
	assert.Contains(t, target.Statements(), "SELECT 'mine'")
	assert.LessOrEqual(t, target.Peak(), 4)
	assert.Positive(t, repository.Peak())
	assert.ErrorContains(t, result.DB.Get(new(int), "SELECT count(*) FROM batch_job_execution"), "does not exist")
}

type wrapping struct {
	driver.Connector
	wrap func(driver.Conn) driver.Conn
}

func (w wrapping) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := w.Connector.Connect(ctx)
	return w.wrap(conn), err
}

// opaqueConn keeps what it wraps out of sight.
type opaqueConn func() error

func (opaqueConn) Prepare(string) (driver.Stmt, error) { return nil, driver.ErrSkip }
func (opaqueConn) Begin() (driver.Tx, error)           { return nil, driver.ErrSkip }
func (c opaqueConn) Close() error                      { return c() }

func TestOpenRefusesWhatCouldBreakThePromise(t *testing.T) {
	t.Parallel()
	db := testbed.Postgres(t)
	with := func(setting, value string) driver.Connector {
		config, err := pgx.ParseConfig(db)
		require.NoError(t, err)
		config.RuntimeParams[setting] = value
		return stdlib.GetConnector(*config)
	}
	pool, err := pgxpool.New(t.Context(), db)
	require.NoError(t, err)
	defer pool.Close()
	pq := connectortest.PQ(t, db)
	for reason, connector := range map[string]driver.Connector{
		"has 0 connections of lib/pq": wrapping{pq, func(c driver.Conn) driver.Conn { return opaqueConn(c.Close) }},
		"hides ExecContext":           wrapping{pq, func(c driver.Conn) driver.Conn { return struct{ driver.Conn }{c} }},
		"borrows from a pgxpool.Pool": stdlib.GetPoolConnector(pool),
		"have client_encoding=LATIN1": with("client_encoding", "LATIN1"),
		"DateStyle=German":            with("DateStyle", "German"),
	} {
		_, err := jobrepo.Open(t.Context(), jobrepo.Config{Connector: connector})
		assert.ErrorContains(t, err, reason)
		assert.ErrorIs(t, err, manager.ErrRefused)
	}
	for reason, config := range map[string]jobrepo.Config{
		"needs Config.Target":                     {DB: db, TargetConnector: pq},
		"a connector is for PostgreSQL":           {DB: testbed.SQLite(t), Connector: pq},
		"Config.MaxConns must be 0 or at least 4": {DB: db, MaxConns: 3},
		"Config.MaxConnLifetime":                  {DB: db, MaxConnLifetime: -1},
	} {
		_, err := jobrepo.Open(t.Context(), config)
		assert.ErrorContains(t, err, reason)
		assert.ErrorIs(t, err, manager.ErrUsage)
	}
}
