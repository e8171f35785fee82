// Package enginetest runs real managers and workers inside a test, on a real
// broker and database.
package enginetest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/natsd"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// Timeout bounds what should take moments, on a machine that may be busy.
const Timeout = time.Minute

// Rig is a broker and a database with the table numbers(n), which has no key
// so that repeats show.
type Rig struct {
	t    *testing.T
	DB   *sqldb.DB
	Repo *jobrepo.Repo
	NATS *nats.Conn
	Log  *slog.Logger
}

// New returns a rig on the database, until the test ends.
func New(t *testing.T, url string) *Rig {
	t.Helper()
	r := &Rig{t: t, DB: testbed.Open(t, url), Log: slog.New(slog.DiscardHandler)}
	testbed.Exec(t, r.DB, `CREATE TABLE numbers (n bigint)`)
	server, err := natsd.Start(natsd.Config{}, r.Log)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	r.NATS, err = server.Connect()
	require.NoError(t, err)
	t.Cleanup(r.NATS.Close)
	r.Repo, err = jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Repo.Close()) })
	return r
}

// Reader is a function that emits raw records, each a number.
type Reader func(context.Context, *chunk.Feed[int]) error

// Read implements chunk.Reader.
func (r Reader) Read(ctx context.Context, feed *chunk.Feed[int]) error { return r(ctx, feed) }

// Decode implements chunk.Decoder.
func (Reader) Decode(context.Context, chunk.Header) (func([]byte) (int, error), error) {
	return func(raw []byte) (int, error) { return strconv.Atoi(strings.TrimSpace(string(raw))) }, nil
}

// Lines emits the lines.
func Lines(lines ...string) Reader {
	return func(_ context.Context, feed *chunk.Feed[int]) (err error) {
		for i := 0; i < len(lines) && err == nil; i++ {
			err = feed.Raw(chunk.Record{Line: int64(i + 1), Bytes: []byte(lines[i])})
		}
		return err
	}
}

// Numbers emits 1 to n, each on the line of that number.
func Numbers(n int) Reader {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = strconv.Itoa(i + 1)
	}
	return Lines(lines...)
}

// Writer inserts into the table numbers, and then calls the function, if any.
type Writer func(context.Context, *chunk.Batch[int]) error

// Write implements chunk.Writer.
func (w Writer) Write(ctx context.Context, batch *chunk.Batch[int]) error {
	rows := make([]string, len(batch.Items))
	for i, n := range batch.Items {
		rows[i] = fmt.Sprintf("(%d)", n)
	}
	_, err := batch.Tx.ExecContext(ctx, `INSERT INTO numbers VALUES `+strings.Join(rows, ","))
	if err != nil || w == nil {
		return err
	}
	return w(ctx, batch)
}

// Step is the kind of step that the rig runs.
type Step = tranche.ChunkStep[int, int]

// Job returns the job "count" with one step. By default that copies 1 to 100 in
// chunks of 10.
func Job(step Step) tranche.Job {
	if step.Name = "copy"; step.Reader == nil {
		step.Reader = Numbers(100)
	}
	if step.Writer == nil {
		step.Writer = Writer(nil)
	}
	if step.ChunkSize == 0 {
		step.ChunkSize = 10
	}
	return tranche.Job{Name: "count", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
}

// Serving is a worker that is running.
type Serving struct {
	*worker.Worker
	// Cancel ends its context.
	Cancel func()
	// Wait returns what its Run did.
	Wait func() error
}

// Serve starts a worker, which ends with the test at the latest.
func (r *Rig) Serve(config worker.Config, jobs ...tranche.Job) Serving {
	r.t.Helper()
	config.Repo, config.NATS, config.Logger, config.Jobs = r.Repo, r.NATS, r.Log, jobs
	w, err := worker.New(config)
	require.NoError(r.t, err)
	cancel, wait := r.start(w.Run)
	return Serving{w, cancel, wait}
}

// Config returns a manager's configuration.
func (r *Rig) Config(job tranche.Job, tuning manager.Tuning) manager.Config {
	if tuning.StallTimeout == 0 {
		tuning.StallTimeout = Timeout / 2
	}
	return manager.Config{Repo: r.Repo, NATS: r.NATS, Logger: r.Log, Job: job, Tuning: tuning}
}

// Managing is a manager that is running.
type Managing struct {
	*manager.Manager
	// Cancel ends its context.
	Cancel func()
	// Wait returns what its Run did.
	Wait func() (manager.Result, error)
}

// AwaitInFlight waits until a step has so many chunks open.
func (m Managing) AwaitInFlight(t *testing.T, chunks int) {
	t.Helper()
	Await(t, "the chunks are published", func() bool {
		return slices.ContainsFunc(m.Progress().Steps, func(s manager.StepProgress) bool { return s.InFlight == chunks })
	})
}

// Launch starts a manager, which ends with the test at the latest.
func (r *Rig) Launch(config manager.Config) Managing {
	r.t.Helper()
	m, err := manager.New(config)
	require.NoError(r.t, err)
	var result manager.Result
	cancel, wait := r.start(func(ctx context.Context) (err error) {
		result, err = m.Run(ctx)
		return err
	})
	return Managing{m, cancel, func() (manager.Result, error) {
		err := wait()
		return result, err
	}}
}

// start calls run on its own goroutine. wait fails the test if run does not return.
func (r *Rig) start(run func(context.Context) error) (cancel func(), wait func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var err error
	ended := make(chan struct{})
	go func() { defer close(ended); err = run(ctx) }()
	wait = func() error { Receive(r.t, ended); return err }
	r.t.Cleanup(func() { cancel(); _ = wait() })
	return cancel, wait
}

// Run runs one execution, with a worker that then ends.
func (r *Rig) Run(job tranche.Job, tuning manager.Tuning) (manager.Result, error) {
	r.t.Helper()
	w := r.Serve(worker.Config{}, job)
	result, err := r.Launch(r.Config(job, tuning)).Wait()
	w.Cancel()
	require.NoError(r.t, w.Wait())
	return result, err
}

// Written returns the table's numbers in order.
func (r *Rig) Written() []int {
	r.t.Helper()
	return testbed.Query[int](r.t, r.DB, `SELECT n FROM numbers ORDER BY n`)
}

// RequireExact fails unless the table has each of 1 to n once, apart from those
// left out, and the job tables' counters add up to that.
func (r *Rig) RequireExact(n int, leftOut ...int) {
	r.t.Helper()
	var want []int
	for i := 1; i <= n; i++ {
		if !slices.Contains(leftOut, i) {
			want = append(want, i)
		}
	}
	require.Equal(r.t, want, r.Written())
	require.Equal(r.t, len(want), testbed.Get[int](r.t, r.DB, `SELECT sum(write_count) FROM batch_step_execution`))
	require.Equal(r.t, n, testbed.Get[int](r.t, r.DB, `SELECT sum(read_count + read_skip_count) FROM batch_step_execution`))
}

// Receive fails the test if nothing comes.
func Receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Timeout):
		t.Fatal("timed out")
	}
	return value
}

// Await fails the test if the condition does not come true.
func Await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}
