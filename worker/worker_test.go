package worker_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

type (
	step   = enginetest.Step
	tuning = manager.Tuning
	action = func(context.Context) error
)

func newRig(t *testing.T) *enginetest.Rig {
	t.Parallel()
	return enginetest.New(t, testbed.SQLite(t))
}

// recorder collects values from several goroutines.
type recorder[T any] struct {
	mu     sync.Mutex
	values []T
}

func (d *recorder[T]) add(value T) (count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.values = append(d.values, value)
	return len(d.values)
}

func (d *recorder[T]) all() []T {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.values)
}

// The functions below return a step that calls fn for record 45.

func inProcessor(fn action) step {
	return step{Process: func(ctx context.Context, n int) (int, error) {
		if n == 45 {
			return n, fn(ctx)
		}
		return n, nil
	}}
}

func inWriter(fn action) step {
	return step{Writer: enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) error {
		if slices.Contains(batch.Items, 45) {
			return fn(ctx)
		}
		return nil
	})}
}

func inHook(fn action) step {
	return step{ChunkHooks: tranche.ChunkHooks{Before: func(ctx context.Context, c tranche.Chunk) error {
		if c.Position == 40 {
			return fn(ctx)
		}
		return nil
	}}}
}

func eachPlace(t *testing.T, test func(*testing.T, func(action) step)) {
	t.Parallel()
	for name, place := range map[string]func(action) step{"processor": inProcessor, "writer": inWriter, "hook": inHook} {
		t.Run(name, func(t *testing.T) { test(t, place) })
	}
}

func once(fn action) action {
	var done atomic.Bool
	return func(ctx context.Context) error {
		if done.Swap(true) {
			return nil
		}
		return fn(ctx)
	}
}

func TestTransientFailuresAreRetriedAfterGrowingPauses(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		var calls recorder[time.Time]
		_, err := r.Run(enginetest.Job(place(func(context.Context) error {
			switch calls.add(time.Now()) {
			case 1:
				return chunk.RetryAfter(300*time.Millisecond, errors.New("busy"))
			case 2, 3:
				return chunk.Retry(errors.New("busy"))
			}
			return nil
		})), tuning{RetryLimit: 3, Window: 1})
		require.NoError(t, err)
		r.RequireExact(100)
		times := calls.all()
		require.Len(t, times, 4)
		for i, least := range []int64{300, 100, 200} {
			assert.GreaterOrEqual(t, times[i+1].Sub(times[i]).Milliseconds(), least)
		}
		assert.Equal(t, 3, testbed.Get[int](t, r.DB, `SELECT rollback_count FROM batch_step_execution`))
	})
}

func TestRetriesEndAtTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		err             error
		limit, attempts int
	}{
		"transient": {chunk.Retry(errors.New("busy")), 2, 3},
		"no retry":  {chunk.Retry(errors.New("busy")), -1, 1},
		"permanent": {errors.New("busy"), 5, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var calls atomic.Int64
			_, err := r.Run(enginetest.Job(inProcessor(func(context.Context) error { calls.Add(1); return c.err })), tuning{RetryLimit: c.limit, Window: 1})
			require.ErrorContains(t, err, "line 45: busy")
			assert.EqualValues(t, c.attempts, calls.Load())
			r.RequireExact(40)
		})
	}
}

func TestAnAttemptThatIgnoresItsContextIsLeftAndRetried(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		t.Parallel()
		testbed.EachDatabase(t, func(t *testing.T, url string) {
			r := enginetest.New(t, url)
			freed := make(chan struct{})
			defer close(freed)
			_, err := r.Run(enginetest.Job(place(once(func(context.Context) error { <-freed; return nil }))), tuning{ChunkTimeout: time.Second})
			require.NoError(t, err)
			r.RequireExact(100)
		})
	})
}

func recovering(s step, recovery tranche.Recovery) tranche.Job {
	job := enginetest.Job(s)
	job.OnPanic = func(context.Context, error) tranche.Recovery { return recovery }
	return job
}

func boom(context.Context) error { panic("boom") }

func TestAPanicIsRetriedOnCarryOn(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		_, err := r.Run(recovering(place(boom), tranche.CarryOn), tuning{RetryLimit: 1})
		require.ErrorContains(t, err, "panic: boom (attempt 2,")
		_, err = r.Run(recovering(place(once(boom)), tranche.CarryOn), tuning{})
		require.NoError(t, err)
		r.RequireExact(100)
	})
}

func TestAPanicEndsTheExecutionOnFailJob(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		result, err := r.Run(recovering(place(once(boom)), tranche.FailJob), tuning{})
		require.ErrorContains(t, err, "panic: boom")
		assert.Equal(t, "FAILED", result.Status)
		assert.NotContains(t, r.Written(), 45)
	})
}

func TestAPanicEndsOnlyTheWorkerOnStopWorker(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		job := recovering(place(once(boom)), tranche.StopWorker)
		m := r.Launch(r.Config(job, tuning{}))
		require.ErrorContains(t, r.Serve(worker.Config{}, job).Wait(), "panic: boom")
		r.Serve(worker.Config{}, job)
		_, err := m.Wait()
		require.NoError(t, err)
		r.RequireExact(100)
	})
}

func TestPanicsInTheHandlerAndInLateHooksChangeNothing(t *testing.T) {
	r := newRig(t)
	s := inProcessor(once(boom))
	s.ChunkHooks.After = func(context.Context, tranche.Chunk) { panic("after") }
	s.ChunkHooks.OnRetry = func(context.Context, tranche.Chunk, error) { panic("retry") }
	job := enginetest.Job(s)
	job.OnPanic = func(context.Context, error) tranche.Recovery { panic("handler") }
	_, err := r.Run(job, tuning{})
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestStopFromACallbackFinishesTheChunkInFlight(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		job := enginetest.Job(place(func(ctx context.Context) error { tranche.Stop(ctx); tranche.Stop(ctx); return nil }))
		m := r.Launch(r.Config(job, tuning{}))
		require.NoError(t, r.Serve(worker.Config{}, job).Wait())
		assert.Contains(t, r.Written(), 45)
		r.Serve(worker.Config{}, job)
		_, err := m.Wait()
		require.NoError(t, err)
		r.RequireExact(100)
	})
}

func TestStopLeavesAChunkThatHangsToAnotherWorker(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		r := newRig(t)
		freed := make(chan struct{})
		defer close(freed)
		job := enginetest.Job(place(once(func(ctx context.Context) error { tranche.Stop(ctx); <-freed; return nil })))
		m := r.Launch(r.Config(job, tuning{}))
		require.NoError(t, r.Serve(worker.Config{ShutdownTimeout: 200 * time.Millisecond}, job).Wait())
		r.Serve(worker.Config{}, job)
		_, err := m.Wait()
		require.NoError(t, err)
		r.RequireExact(100)
	})
}

func TestStopBeforeRun(t *testing.T) {
	r := newRig(t)
	w, err := worker.New(worker.Config{Repo: r.Repo, NATS: r.NATS, Jobs: []tranche.Job{enginetest.Job(step{})}})
	require.NoError(t, err)
	w.Stop()
	w.Stop()
	require.NoError(t, w.Run(t.Context()))
	assert.False(t, w.Stats().Ready)
	require.ErrorIs(t, w.Run(t.Context()), manager.ErrUsage)
}

func TestAWorkerFailsWhenItsConnectionIsClosed(t *testing.T) {
	r := newRig(t)
	w := r.Serve(worker.Config{}, enginetest.Job(step{}))
	enginetest.Await(t, "it is ready", func() bool { return w.Stats().Ready })
	r.NATS.Close()
	require.ErrorContains(t, w.Wait(), "closed for good")
}

func TestGarbageIsCountedAndDropped(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	w := r.Serve(worker.Config{}, job)
	enginetest.Await(t, "it is ready", func() bool { return w.Stats().Ready })
	for _, garbage := range []string{"", "garbage", "TRNC\x01 and then not enough"} {
		require.NoError(t, r.NATS.Publish("tranche.requests.count", []byte(garbage)))
	}
	enginetest.Await(t, "it is counted", func() bool { return w.Stats().Garbage == 3 })
	_, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestOnlyTheDefaultConcurrencyLimitsBulkWrites(t *testing.T) {
	t.Parallel()
	for concurrency, want := range map[int]int{0: max(runtime.NumCPU(), 2), 3: 0} {
		r := enginetest.New(t, testbed.Postgres(t))
		var slots atomic.Int64
		job := enginetest.Job(step{Writer: enginetest.Writer(func(_ context.Context, batch *chunk.Batch[int]) error {
			tx, err := sqldb.TxOf(batch.Tx)
			if err == nil {
				slots.Store(int64(cap(tx.Hints.BulkLimiter)))
			}
			return err
		})})
		r.Serve(worker.Config{Concurrency: concurrency}, job)
		_, err := r.Launch(r.Config(job, tuning{})).Wait()
		require.NoError(t, err)
		assert.EqualValues(t, want, slots.Load())
	}
}
