package manager_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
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
	"github.com/tranche/tranche/worker"
)

type (
	step   = enginetest.Step
	tuning = manager.Tuning
)

func newRig(t *testing.T) *enginetest.Rig {
	t.Parallel()
	return enginetest.New(t, testbed.SQLite(t))
}

// at returns a processor that calls fn for one number.
func at(number int, fn func(context.Context) error) func(context.Context, int) (int, error) {
	return func(ctx context.Context, n int) (int, error) {
		if n == number {
			return n, fn(ctx)
		}
		return n, nil
	}
}

func failingAt(number int) tranche.Job {
	return enginetest.Job(step{Process: at(number, func(context.Context) error { return errors.New("out of order") })})
}

func TestInputsAroundTheChunkSize(t *testing.T) {
	for _, n := range []int{0, 1, 9, 10, 11} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			r := newRig(t)
			result, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(n)}), tuning{})
			require.NoError(t, err)
			assert.Equal(t, manager.Result{Job: "count", Instance: 1, Execution: 1, Status: "COMPLETED", Read: int64(n), Written: int64(n)}, result)
			r.RequireExact(n)
		})
	}
}

func TestAFailedExecutionResumesAndACompleteOneDoesNot(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		result, err := r.Run(failingAt(45), tuning{})
		require.ErrorContains(t, err, "line 45: out of order")
		assert.Equal(t, "FAILED", result.Status)
		assert.Len(t, r.Written(), int(result.Written))

		result, err = r.Run(enginetest.Job(step{}), tuning{ChunkSize: 3})
		require.NoError(t, err)
		assert.Equal(t, manager.Result{Job: "count", Instance: 1, Execution: 2, Status: "COMPLETED", Read: 100, Written: 100}, result)

		again, err := r.Run(enginetest.Job(step{}), tuning{})
		require.ErrorIs(t, err, manager.ErrComplete)
		assert.Equal(t, result, again)
		r.RequireExact(100)
		assert.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_chunk`))
	})
}

func TestCheckpointsAdvanceWhileTheJobRunsAndOnlySomeAreKept(t *testing.T) {
	r := newRig(t)
	watermark := func() int { return testbed.Get[int](t, r.DB, `SELECT watermark FROM tranche_step`) }
	asked, allowed := make(chan int), make(chan struct{})
	job := enginetest.Job(step{Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
		for n := 1; n <= 50; n++ {
			if err := feed.Raw(chunk.Record{Bytes: fmt.Append(nil, n)}); err != nil {
				return err
			}
			if n%10 == 0 {
				asked <- n
				<-allowed
			}
		}
		return nil
	})})
	r.Serve(worker.Config{}, job)
	m := r.Launch(r.Config(job, tuning{CheckpointInterval: 10 * time.Millisecond, CheckpointRetain: 3}))
	for range 5 {
		n := enginetest.Receive(t, asked)
		enginetest.Await(t, "the watermark follows", func() bool { return watermark() == n })
		assert.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_chunk`))
		allowed <- struct{}{}
	}
	_, err := m.Wait()
	require.NoError(t, err)
	kept := testbed.Query[string](t, r.DB, `SELECT kind || ' ' || status || ' ' || watermark FROM tranche_checkpoint ORDER BY checkpoint_id`)
	require.Len(t, kept, 3)
	assert.Equal(t, "final COMPLETED 50", kept[2])
}

func TestASkipLimitInPercent(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{Process: func(_ context.Context, n int) (int, error) {
		if n%25 == 0 {
			return 0, chunk.Reject(errors.New("a quarter"))
		}
		return n, nil
	}})
	result, err := r.Run(job, tuning{SkipLimit: "3.9%"})
	require.ErrorContains(t, err, "4 records were rejected, which is more than 3.9%")
	assert.Equal(t, "FAILED", result.Status)

	result, err = r.Run(job, tuning{SkipLimit: "4%"})
	require.NoError(t, err)
	assert.EqualValues(t, 4, result.Rejected)
	r.RequireExact(100, 25, 50, 75, 100)
}

func TestARestartCannotEscapeAPercentage(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{Reader: enginetest.Lines("1", "x", "y", "4")})
	_, err := r.Run(job, tuning{SkipLimit: "10%"})
	require.ErrorContains(t, err, "2 records were rejected")

	// Every record is committed, so no worker is left to notice the limit.
	for _, limit := range []string{"", "1"} {
		_, err = r.Run(job, tuning{SkipLimit: limit})
		require.ErrorIs(t, err, manager.ErrRefused)
		require.ErrorContains(t, err, "2 records were rejected under a SkipLimit in percent")
	}

	_, err = r.Run(job, tuning{SkipLimit: "2"})
	require.NoError(t, err)
	r.RequireExact(4, 2, 3)
}

func TestAReaderThatFailsKeepsWhatItRead(t *testing.T) {
	r := newRig(t)
	result, err := r.Run(enginetest.Job(step{Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
		return errors.Join(enginetest.Numbers(25)(ctx, feed), errors.New("the disk is gone"))
	})}), tuning{})
	require.ErrorContains(t, err, "the disk is gone")
	assert.Equal(t, "FAILED", result.Status)
	r.RequireExact(25)
}

func TestPanicsOnTheManagerFailTheExecution(t *testing.T) {
	boom := func(context.Context) error { panic("boom") }
	withJobHook := enginetest.Job(step{})
	withJobHook.Hooks.Before = boom
	for name, job := range map[string]tranche.Job{
		"reader at once": enginetest.Job(step{Reader: enginetest.Reader(func(ctx context.Context, _ *chunk.Feed[int]) error { return boom(ctx) })}),
		"reader later": enginetest.Job(step{Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
			return errors.Join(enginetest.Numbers(25)(ctx, feed), boom(ctx))
		})}),
		"step hook":  enginetest.Job(step{Hooks: tranche.Hooks{Before: boom}}),
		"job hook":   withJobHook,
		"prepare":    enginetest.Job(step{Writer: managed{prepare: boom}}),
		"finish":     enginetest.Job(step{Writer: managed{finish: boom}}),
		"checkpoint": enginetest.Job(step{Writer: managed{checkpoint: boom}}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			result, err := r.Run(job, tuning{})
			require.ErrorContains(t, err, "panic: boom")
			assert.NotErrorIs(t, err, manager.ErrRefused)
			assert.Equal(t, "FAILED", result.Status)
			_, err = r.Run(enginetest.Job(step{}), tuning{})
			require.NoError(t, err)
			r.RequireExact(100)
		})
	}
}

// managed is a writer with methods that run on the manager.
type managed struct {
	enginetest.Writer
	prepare, checkpoint, finish func(context.Context) error
}

func optional(ctx context.Context, fn func(context.Context) error) error {
	if fn == nil {
		return nil
	}
	return fn(ctx)
}

func (m managed) Prepare(ctx context.Context, _ *chunk.Control) error {
	return optional(ctx, m.prepare)
}
func (m managed) Finish(ctx context.Context, _ *chunk.Control) error { return optional(ctx, m.finish) }
func (m managed) Checkpoint(ctx context.Context, _ *chunk.Control) error {
	return optional(ctx, m.checkpoint)
}

func TestAStallNamesItsCause(t *testing.T) {
	r := newRig(t)
	result, err := r.Launch(r.Config(enginetest.Job(step{}), tuning{StallTimeout: time.Second})).Wait()
	require.ErrorContains(t, err, "chunk 1 (lines 1 to 10) is waiting, and no worker listens for job count")
	assert.Equal(t, "FAILED", result.Status)
}

func TestTheReaderWaitsForTheWindow(t *testing.T) {
	r := newRig(t)
	var emitted atomic.Int64
	m := r.Launch(r.Config(enginetest.Job(step{Reader: enginetest.Reader(func(_ context.Context, feed *chunk.Feed[int]) (err error) {
		for ; err == nil; emitted.Add(1) {
			err = feed.Raw(chunk.Record{Bytes: []byte("1")})
		}
		return err
	})}), tuning{Window: 3, StallTimeout: time.Second}))
	_, err := m.Wait()
	require.ErrorContains(t, err, "no progress")
	assert.EqualValues(t, 40, emitted.Load(), "three chunks in flight, and one waiting")
}

func TestRecordsLargerThanAMessage(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		padded := func(text string, size int) string { return text + strings.Repeat(" ", size) }
		limit := int(r.NATS.MaxPayload())
		lines := []string{"1", padded("2", 2*limit), "3", padded("x", limit), padded("5", limit-95), padded("6", limit-93), "7"}
		_, err := r.Run(enginetest.Job(step{Reader: enginetest.Lines(lines...), SkipLimit: "1"}), tuning{})
		require.NoError(t, err)
		r.RequireExact(7, 4)
		assert.Equal(t, limit+1, testbed.Get[int](t, r.DB, `SELECT length(record) FROM tranche_reject`))
		assert.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_parcel`))
	})
}

func TestNewRefusesBadSettings(t *testing.T) {
	r := newRig(t)
	for want, sabotage := range map[string]func(*manager.Config){
		"Config.Repo": func(c *manager.Config) { c.Repo = nil },
		"Config.NATS": func(c *manager.Config) { c.NATS = nil },
		"namespace":   func(c *manager.Config) { c.Namespace = "a.b" },
		"chunk size":  func(c *manager.Config) { c.Tuning.ChunkSize = -1 },
		"window":      func(c *manager.Config) { c.Tuning.Window = 1 << 30 },
		"rate":        func(c *manager.Config) { c.Tuning.Rate = math.NaN() },
		"lease":       func(c *manager.Config) { c.Tuning.Lease = time.Millisecond },
		"skip limit":  func(c *manager.Config) { c.Tuning.SkipLimit = "lots" },
	} {
		config := r.Config(enginetest.Job(step{}), tuning{})
		sabotage(&config)
		_, err := manager.New(config)
		assert.ErrorIs(t, err, manager.ErrUsage, want)
		assert.ErrorContains(t, err, want)
	}
}
