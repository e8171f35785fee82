package tranche_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

type sideKey struct{}

// service has what a program brings that runs jobs without the command line.
type service struct {
	t    *testing.T
	ctx  context.Context
	repo *jobrepo.Repo
	conn *nats.Conn
	log  journal
}

func newService(t *testing.T, side, db, broker string) *service {
	s := &service{t: t, ctx: context.WithValue(t.Context(), sideKey{}, side)}
	var err error
	s.repo, err = jobrepo.Open(s.ctx, jobrepo.Config{DB: db})
	require.NoError(t, err)
	s.conn, err = nats.Connect(broker)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.True(t, s.conn.IsConnected(), "the connection stays the service's")
		s.conn.Close()
		assert.NoError(t, s.repo.Close())
	})
	return s
}

func (s *service) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&s.log, nil)) }
func (s *service) logged() string       { return strings.Join(s.log.all(), "") }

// serve runs a worker until the test's context ends.
func (s *service) serve(job tranche.Job) {
	w, err := worker.New(worker.Config{Repo: s.repo, NATS: s.conn, Logger: s.logger(), Jobs: []tranche.Job{job}})
	require.NoError(s.t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(s.t, w.Run(s.ctx)) })
	s.t.Cleanup(running.Wait)
}

func (s *service) run(job tranche.Job) error {
	m, err := manager.New(manager.Config{Repo: s.repo, NATS: s.conn, Logger: s.logger(), Job: job})
	if err == nil {
		_, err = m.Run(s.ctx)
	}
	return err
}

// hookedJob tells events of every hook, and of the side whose context it got.
func hookedJob(events *journal) tranche.Job {
	tell := func(ctx context.Context, format string, args ...any) {
		run := tranche.Current(ctx)
		event := fmt.Sprintf(format, args...)
		tranche.Logger(ctx).Info("hook: " + event)
		events.add("%s %s/%d/%d/%s: %s", ctx.Value(sideKey{}), run.Job, run.Instance, run.ID, run.Step, event)
	}
	hooks := tranche.Hooks{
		Before: func(ctx context.Context) error { tell(ctx, "before"); return nil },
		After:  func(ctx context.Context, o tranche.Outcome) { tell(ctx, "after %v", o) },
	}
	step, task := numbering("a", 4), failing("b", 1)
	step.Hooks, task.Hooks, step.ChunkSize, step.SkipLimit = hooks, hooks, 4, "2"
	step.ChunkHooks = tranche.ChunkHooks{
		Before: func(ctx context.Context, c tranche.Chunk) error {
			tell(ctx, "before chunk %v", c)
			return map[int]error{1: chunk.Retry(errBroken)}[c.Attempt]
		},
		After:   func(ctx context.Context, c tranche.Chunk) { tell(ctx, "after chunk %v", c) },
		OnRetry: func(ctx context.Context, c tranche.Chunk, cause error) { tell(ctx, "retry %v: %v", c, cause) },
		OnSkip:  func(ctx context.Context, s tranche.Skip) { tell(ctx, "skip %d in %s", s.Line, s.Phase) },
	}
	step.Process = func(_ context.Context, n int) (note, error) {
		return note{map[int]string{1: "good", 4: "unwritable"}[n]}, map[int]error{2: chunk.ErrFilter, 3: chunk.Reject(errBroken)}[n]
	}
	job := jobOf(step, task)
	job.Hooks = hooks
	return job
}

func TestHooksRunOnTheirSidesInAService(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		var events journal
		broker, job := testbed.NATS(t), hookedJob(&events)
		managing, working := newService(t, "manager", r.url, broker), newService(t, "worker", r.url, broker)
		working.serve(job)
		require.ErrorIs(t, managing.run(job), errBroken)
		require.NoError(t, managing.run(job))

		// The manager may find the commit in the ledger while the worker is still in its hooks.
		onWorker := func(event string) bool { return strings.HasPrefix(event, "worker") }
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Equal(t, []string{
				"worker test/1/1/a: before chunk {0 4 1}",
				"worker test/1/1/a: retry {0 4 1}: broken",
				"worker test/1/1/a: before chunk {0 4 2}",
				"worker test/1/1/a: skip 3 in process",
				"worker test/1/1/a: skip 4 in write",
				"worker test/1/1/a: after chunk {0 4 2}",
			}, slices.DeleteFunc(events.all(), func(event string) bool { return !onWorker(event) }))
		}, time.Minute, 10*time.Millisecond)
		assert.Equal(t, []string{
			"manager test/1/1/: before",
			"manager test/1/1/a: before",
			"manager test/1/1/a: after {COMPLETED <nil> 4 1 1 2}",
			"manager test/1/1/b: before",
			"manager test/1/1/b: after {FAILED broken 0 0 0 0}",
			"manager test/1/1/: after {FAILED step b: broken 4 1 1 2}",
			"manager test/1/2/: before",
			"manager test/1/2/b: before",
			"manager test/1/2/b: after {COMPLETED <nil> 0 0 0 0}",
			"manager test/1/2/: after {COMPLETED <nil> 4 1 1 2}",
		}, slices.DeleteFunc(events.all(), onWorker))
		assert.Contains(t, managing.logged(), `msg="hook: before" job=test execution=1 step=a`)
		assert.Contains(t, working.logged(), `msg="hook: skip 4 in write" job=test execution=1 step=a`)
	})
}

func TestABeforeHookCanFailItsJobOrStep(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		failIn := func(execution int64) func(context.Context) error {
			return func(ctx context.Context) error { return map[int64]error{execution: errBroken}[tranche.Current(ctx).ID] }
		}
		task := noting("a")
		task.Hooks = tranche.Hooks{Before: failIn(2), After: func(context.Context, tranche.Outcome) { panic("too late to matter") }}
		r.Launch.Job = jobOf(task)
		r.Launch.Job.Hooks.Before = failIn(1)
		r.fails("broken")
		r.fails("broken")
		r.completes()
		assert.Equal(t, []string{"2 a FAILED", "3 a COMPLETED"}, r.steps())
		assert.Equal(t, []string{"a"}, r.notes())
	})
}

func TestOnlyAWorkerOfTheManagersVersionProcesses(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		var calls journal
		build := func(version string) tranche.Job {
			step := numbering(version, 4)
			step.Name = "a"
			step.Open = func(context.Context) (func(), error) { calls.add("%s", version); return nil, nil }
			step.ChunkHooks.Before = func(context.Context, tranche.Chunk) error { calls.add("%s", version); return nil }
			job := jobOf(step)
			job.Version = version
			return job
		}
		broker := testbed.NATS(t)
		old, current := newService(t, "worker", r.url, broker), newService(t, "both", r.url, broker)
		old.serve(build("old"))
		ended := make(chan error, 1)
		go func() { ended <- current.run(build("new")) }()
		require.Eventually(t, func() bool { return strings.Contains(old.logged(), `this worker has version \"old\"`) }, time.Minute, 10*time.Millisecond)
		assert.Empty(t, r.notes())

		current.serve(build("new"))
		require.NoError(t, <-ended)
		assert.Equal(t, []string{"new1", "new2", "new3", "new4"}, r.notes())
		assert.Equal(t, []string{"new"}, slices.Compact(calls.all()))
	})
}
