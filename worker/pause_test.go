package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

func TestPausesHoldNoSlotAndEndWithTheirExecution(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int64
	var fixed atomic.Bool
	job := enginetest.Job(step{Process: func(_ context.Context, n int) (int, error) {
		if calls.Add(1); !fixed.Load() {
			return n, chunk.RetryAfter(time.Hour, errors.New("busy"))
		}
		return n, nil
	}})
	w := r.Serve(worker.Config{Concurrency: 1}, job)
	m := r.Launch(r.Config(job, tuning{}))
	enginetest.Await(t, "all ten chunks pause", func() bool { return w.Stats().Retries == 10 })
	m.Cancel()
	_, err := m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
	enginetest.Await(t, "the worker lets them go", func() bool { return w.Stats().Holding == 0 })
	assert.EqualValues(t, 10, calls.Load())

	fixed.Store(true)
	_, err = r.Launch(r.Config(job, tuning{})).Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestNothingIsCalledAgainOnceTheExecutionHasStopped(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int64
	stopped := make(chan struct{})
	job := enginetest.Job(step{
		Reader:     enginetest.Numbers(1),
		Process:    func(context.Context, int) (int, error) { calls.Add(1); return 0, chunk.Retry(errors.New("busy")) },
		ChunkHooks: tranche.ChunkHooks{OnRetry: func(context.Context, tranche.Chunk, error) { <-stopped }},
	})
	w := r.Serve(worker.Config{}, job)
	m := r.Launch(r.Config(job, tuning{}))
	enginetest.Await(t, "a retry", func() bool { return w.Stats().Retries == 1 })
	m.Cancel()
	_, err := m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
	close(stopped)
	enginetest.Await(t, "the worker lets it go", func() bool { return w.Stats().Holding == 0 })
	assert.EqualValues(t, 1, calls.Load())
}

func TestAnAttemptEndsWithItsExecution(t *testing.T) {
	r := newRig(t)
	begun := make(chan struct{})
	job := enginetest.Job(inProcessor(func(ctx context.Context) error { close(begun); return hang(ctx) }))
	w := r.Serve(worker.Config{}, job)
	m := r.Launch(r.Config(job, tuning{ChunkTimeout: time.Hour}))
	enginetest.Receive(t, begun)
	m.Cancel()
	enginetest.Await(t, "the worker lets it go", func() bool { return w.Stats().Holding == 0 })
}

func TestARequestedPauseIsNoStall(t *testing.T) {
	r := newRig(t)
	const stall = 3 * time.Second
	job := enginetest.Job(inProcessor(once(func(context.Context) error { return chunk.RetryAfter(3*stall/2, errors.New("busy")) })))
	w := r.Serve(worker.Config{}, job)
	enginetest.Await(t, "it is ready", func() bool { return w.Stats().Ready })
	_, err := r.Launch(r.Config(job, tuning{StallTimeout: stall})).Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestASlowRateHoldsNoOtherLoadUp(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	r.Serve(worker.Config{Concurrency: 1}, job)
	config := r.Config(job, tuning{Rate: 0.001})
	config.RunID = "slow"
	slow := r.Launch(config)
	enginetest.Await(t, "its first chunk is written", func() bool {
		steps := slow.Progress().Steps
		return len(steps) > 0 && steps[0].Done > 0
	})
	result, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.NoError(t, err)
	assert.EqualValues(t, 100, result.Written)
	assert.Len(t, r.Written(), 110)
	assert.Zero(t, slow.Progress().Steps[0].InFlight, "chunks that are not due stay out of the queue")
}

func TestARetryThatWaitsForTheRateHoldsNoSlot(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{ChunkSize: 100, Process: inProcessor(once(func(context.Context) error { return chunk.Retry(errors.New("busy")) })).Process})
	r.Serve(worker.Config{Concurrency: 1}, job)
	config := r.Config(job, tuning{Rate: 0.01})
	config.RunID = "slow"
	slow := r.Launch(config)
	enginetest.Await(t, "it has begun", func() bool { return len(slow.Progress().Steps) > 0 })
	enginetest.Await(t, "its retry has booked a turn", func() bool {
		return testbed.Get[bool](t, r.DB, `SELECT count(*) > 0 FROM tranche_pace WHERE next_at > $1`, time.Now().Add(4*time.Hour).UnixMicro())
	})
	_, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.NoError(t, err)
	assert.Len(t, r.Written(), 100)
}

func TestAChunkSizeThatWasSetIsKeptUnderARate(t *testing.T) {
	r := newRig(t)
	var sizes recorder[int]
	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(200), ChunkSize: 100, Writer: enginetest.Writer(func(_ context.Context, batch *chunk.Batch[int]) error {
		sizes.add(len(batch.Items))
		return nil
	})}), tuning{Rate: 100})
	require.NoError(t, err)
	assert.Equal(t, []int{100, 100}, sizes.all())
}

func TestTheLowerOfAStepsRateAndTheLaunchsHolds(t *testing.T) {
	r := newRig(t)
	for i, c := range []struct{ step, launch float64 }{{40, 0}, {40, 1000}, {1000, 40}} {
		var chunks recorder[string]
		writer := enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) error {
			var paced bool
			err := batch.Tx.GetContext(ctx, &paced, `SELECT count(*) > 0 FROM tranche_pace`)
			chunks.add(fmt.Sprint(tranche.Current(ctx).Step, " ", len(batch.Items), paced))
			return err
		})
		steps := []tranche.Step{step{Name: "own", Rate: c.step, Reader: enginetest.Numbers(5), Writer: writer}, step{Name: "other", Reader: enginetest.Numbers(1), Writer: writer}}
		_, err := r.Run(tranche.Job{Name: fmt.Sprint("job", i), Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}, tuning{Rate: c.launch})
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"own 4 true", "own 1 true", fmt.Sprint("other 1 ", c.launch > 0)}, chunks.all(), "a chunk has a tenth of a second's records")
	}
}

func TestAnExternalWriterKeepsItsChunkSizeBesideAQuickStep(t *testing.T) {
	r := newRig(t)
	var sizes recorder[int]
	// The quick step's chunks come first, so that a pull for their companions
	// brings the other's.
	quickSent := make(chan struct{})
	job := tranche.Job{Name: "both", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.Parallel{
			step{Name: "quick", ChunkSize: 1, Reader: enginetest.Numbers(10), Writer: enginetest.Writer(nil)},
			step{Name: "external", ChunkSize: 1, Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
				<-quickSent
				return enginetest.Numbers(30)(ctx, feed)
			}), Writer: sink.Call[int](func(_ context.Context, batch *chunk.Batch[int]) error { sizes.add(len(batch.Items)); return nil })},
		}}, nil
	}}
	m := r.Launch(r.Config(job, tuning{}))
	m.AwaitInFlight(t, 10)
	close(quickSent)
	m.AwaitInFlight(t, 30)
	r.Serve(worker.Config{Concurrency: 1}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]int{1}, 30), sizes.all())
}
