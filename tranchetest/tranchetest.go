// Package tranchetest runs a job inside a test, with an embedded broker and by
// default a temporary SQLite file.
//
// [Run] runs it once. [Crash] kills its manager and its worker at seeded points,
// restarts them, and checks that the result is that of a clean run. [New] is for
// tests of failures and restarts, and [Context] for those of one processor or task.
package tranchetest

import (
	"cmp"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // the default database

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/engine/natsd"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// Config says what to run.
type Config struct {
	// Job is required, except by [Context].
	Job tranche.Job
	// Params are its parameters, secret ones too, written as on the command line.
	Params map[string]string
	// Tuning is the manager's, except that a step stalls after a minute by default.
	Tuning manager.Tuning
	// Workers is how many serve the job, each with its own call of Steps and of
	// a step's Open. The default is 1.
	Workers int

	// Database returns the postgres:// URL or SQLite path of a database that the
	// job has not run in. [Crash] calls it for each of its runs. The default is a
	// temporary SQLite file; see also [Postgres].
	Database func(t testing.TB) string
	// Setup is called for each new database, to create what the job expects. It
	// should also reset whatever else the job writes to.
	Setup func(t testing.TB, db *sqlx.DB)
	// Repo says how the manager and the workers open that database, such as
	// through a connector. The default sets only DB.
	Repo func(database string) jobrepo.Config

	// Snapshot describes what a run has done, for [Crash] to compare, as lines
	// whose order does not matter. A job that writes outside the database needs
	// one. The default is every row of every table but Tranche's own, without the
	// columns that default to a sequence, the clock or a random value.
	Snapshot func(t testing.TB, db *sqlx.DB) []string
	// Seed chooses where [Crash] kills. By default each call draws a new one.
	// The environment variable TRANCHETEST_SEED overrides it.
	Seed uint64
}

// Result is a completed run.
type Result struct {
	manager.Result
	// DB is the database that the job wrote to. It is open until the test ends.
	DB *sqlx.DB
}

// Run runs the job, and fails the test unless it completes.
func Run(t testing.TB, config Config) Result {
	t.Helper()
	rig := New(t, config)
	result, err := rig.Run(t.Context())
	if err != nil {
		t.Fatalf("job %s did not complete: %v", config.Job.Name, err)
	}
	return Result{result, rig.DB}
}

// A Rig is a database and a broker that last until the test ends.
type Rig struct {
	// DB holds both the job repository and what the job writes.
	DB *sqlx.DB
	// Launch is what Run launches. A test may change it between runs.
	Launch manager.Config

	repo    jobrepo.Config
	workers int
	level   slog.Level
	db      *sqldb.DB
	broker  *natsd.Server
}

// New sets up a rig, and runs nothing yet.
func New(t testing.TB, config Config) *Rig {
	t.Helper()
	return newRig(t, config, slog.LevelInfo)
}

func newRig(t testing.TB, config Config, level slog.Level) *Rig {
	t.Helper()
	if config.Workers < 0 {
		t.Fatalf("tranchetest: Config.Workers must not be negative")
	}
	config.Tuning.StallTimeout = cmp.Or(config.Tuning.StallTimeout, time.Minute)
	r := &Rig{
		workers: cmp.Or(config.Workers, 1), level: level,
		Launch: manager.Config{Job: config.Job, Params: config.Params, Tuning: config.Tuning, Logger: testLogger(t, level)},
	}
	r.db, r.repo = newDatabase(t, config)
	r.DB = r.db.Pool()
	var err error
	r.broker, err = natsd.Start(natsd.Config{}, r.Launch.Logger)
	must(t, err)
	t.Cleanup(r.broker.Close)
	r.Launch.NATS, err = r.broker.Connect()
	must(t, err)
	t.Cleanup(r.Launch.NATS.Close)
	r.Launch.Repo = openRepo(t, r.repo)
	return r
}

// Run runs one execution with a manager and the workers, and returns what
// [manager.Manager.Run] does. A later call resumes an instance that is unfinished.
func (r *Rig) Run(ctx context.Context) (manager.Result, error) {
	m, err := manager.New(r.Launch)
	if err != nil {
		return manager.Result{}, err
	}
	workers := make(workerGroup, r.workers)
	for i := range workers {
		if workers[i], err = workerFor(r.Launch); err != nil {
			return manager.Result{}, err
		}
	}
	return inproc.Run(ctx, m, workers)
}

// A workerGroup runs until one of them has failed, or all have stopped.
type workerGroup []*worker.Worker

func (workers workerGroup) Run(ctx context.Context) error {
	running, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		running.Go(func() error { return w.Run(ctx) })
	}
	return running.Wait()
}

func workerFor(c manager.Config) (*worker.Worker, error) {
	return worker.New(worker.Config{Repo: c.Repo, NATS: c.NATS, Namespace: c.Namespace, Logger: c.Logger, Jobs: []tranche.Job{c.Job}, Secrets: c.Params})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("tranchetest: %v", err)
	}
}
