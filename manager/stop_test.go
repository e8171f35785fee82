package manager_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

func stopTwice(ctx context.Context) error {
	tranche.Stop(ctx)
	tranche.Stop(ctx)
	return nil
}

// thenWait emits 1 to n, calls fn, and returns when it is told to stop.
func thenWait(n int, fn func(context.Context) error) enginetest.Reader {
	return func(ctx context.Context, feed *chunk.Feed[int]) error {
		err := errors.Join(enginetest.Numbers(n)(ctx, feed), fn(ctx))
		<-ctx.Done()
		return err
	}
}

func TestStopFromAnyCallback(t *testing.T) {
	withJobHook := enginetest.Job(step{})
	withJobHook.Hooks.Before = stopTwice
	idle := func(context.Context) error { return nil }
	for name, job := range map[string]tranche.Job{
		"job hook":   withJobHook,
		"step hook":  enginetest.Job(step{Reader: thenWait(0, idle), Hooks: tranche.Hooks{Before: stopTwice}}),
		"reader":     enginetest.Job(step{Reader: thenWait(35, stopTwice)}),
		"prepare":    enginetest.Job(step{Reader: thenWait(35, idle), Writer: managed{prepare: stopTwice}}),
		"checkpoint": enginetest.Job(step{Reader: thenWait(35, idle), Writer: managed{checkpoint: stopTwice}}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			result, err := r.Run(job, tuning{CheckpointInterval: 10 * time.Millisecond})
			require.ErrorIs(t, err, manager.ErrStopped)
			assert.Equal(t, "STOPPED", result.Status)
			assert.Len(t, r.Written(), int(result.Written))
			_, err = r.Run(enginetest.Job(step{}), tuning{})
			require.NoError(t, err)
			r.RequireExact(100)
		})
	}
}

// A callback that asks for a stop and then ends the input has cut it short.
func TestAnInputThatEndsAfterAStopIsNotComplete(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
		err := errors.Join(enginetest.Numbers(35)(ctx, feed), stopTwice(ctx))
		assert.Error(t, ctx.Err(), "the stop must have taken effect by the time that it returns")
		return err
	})})
	result, err := r.Run(job, tuning{})
	require.ErrorIs(t, err, manager.ErrStopped)
	assert.Equal(t, "STOPPED", result.Status)
}

func TestStopBeforeRunStartsNothing(t *testing.T) {
	r := newRig(t)
	m, err := manager.New(r.Config(enginetest.Job(step{}), tuning{}))
	require.NoError(t, err)
	m.Stop()
	m.Stop()
	result, err := m.Run(t.Context())
	require.ErrorIs(t, err, manager.ErrStopped)
	assert.Zero(t, result.Execution)
	m.Stop()
	_, err = m.Run(t.Context())
	require.ErrorIs(t, err, manager.ErrUsage)
}

func TestStopDrainsTheChunksInFlight(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	m := r.Launch(r.Config(job, tuning{Window: 3, ShutdownTimeout: enginetest.Timeout}))
	m.AwaitInFlight(t, 3)
	m.Stop()
	enginetest.Await(t, "it is stopping", func() bool {
		return testbed.Get[string](t, r.DB, `SELECT status FROM batch_job_execution`) == "STOPPING"
	})
	r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
	r.RequireExact(30)
	assert.Equal(t, "savepoint COMPLETED 30", testbed.Get[string](t, r.DB, `SELECT kind || ' ' || status || ' ' || watermark FROM tranche_checkpoint`))
}

func TestStopLeavesCodeThatIgnoresItsContext(t *testing.T) {
	for name, build := range map[string]func(hang func(context.Context) error) step{
		"reader":     func(hang func(context.Context) error) step { return step{Reader: thenWait(35, hang)} },
		"hook":       func(hang func(context.Context) error) step { return step{Hooks: tranche.Hooks{Before: hang}} },
		"prepare":    func(hang func(context.Context) error) step { return step{Writer: managed{prepare: hang}} },
		"finish":     func(hang func(context.Context) error) step { return step{Writer: managed{finish: hang}} },
		"checkpoint": func(hang func(context.Context) error) step { return step{Writer: managed{checkpoint: hang}} },
		"processor":  func(hang func(context.Context) error) step { return step{Process: at(45, hang)} },
		"writer": func(hang func(context.Context) error) step {
			return step{Writer: enginetest.Writer(func(ctx context.Context, _ *chunk.Batch[int]) error { return hang(ctx) })}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := enginetest.New(t, testbed.Postgres(t))
			var hung atomic.Bool
			freed := make(chan struct{})
			job := enginetest.Job(build(func(context.Context) error { hung.Store(true); <-freed; return nil }))
			w := r.Serve(worker.Config{}, job)
			m := r.Launch(r.Config(job, tuning{ShutdownTimeout: 400 * time.Millisecond}))
			enginetest.Await(t, "it hangs", hung.Load)
			m.Stop()
			result, err := m.Wait()
			close(freed)
			require.ErrorIs(t, err, manager.ErrStopped)
			assert.Equal(t, "STOPPED", result.Status)

			w.Stop()
			require.NoError(t, w.Wait())
			assert.Len(t, r.Written(), int(result.Written), "rows have appeared after the stop")
			_, err = r.Run(enginetest.Job(step{}), tuning{})
			require.NoError(t, err)
			r.RequireExact(100)
		})
	}
}

// Not parallel: it counts goroutines.
func TestNoEndingLeaksGoroutinesOrSubscriptions(t *testing.T) {
	r := enginetest.New(t, testbed.SQLite(t))
	_, err := r.Run(enginetest.Job(step{}), tuning{}) // the broker's own goroutines start here
	require.NoError(t, err)
	before, subscriptions := goleak.IgnoreCurrent(), r.NATS.NumSubscriptions()
	check := func(ending string) {
		require.NoError(t, goleak.Find(before), ending)
		enginetest.Await(t, ending+" has unsubscribed", func() bool { return r.NATS.NumSubscriptions() <= subscriptions })
	}
	boom := func(context.Context) error { panic("boom") }
	for _, c := range []struct {
		runID, want string
		job         tranche.Job
	}{
		{"completed", "", enginetest.Job(step{})},
		{"completed", "already completed", enginetest.Job(step{})},
		{"failed", "out of order", failingAt(45)},
		{"failed", "input has changed", enginetest.Job(step{Reader: enginetest.Lines("7")})},
		{"stopped", "stopped", enginetest.Job(step{Reader: thenWait(35, stopTwice)})},
		{"reader panicked", "boom", enginetest.Job(step{Reader: thenWait(35, boom)})},
		{"processor panicked", "boom", enginetest.Job(step{Process: at(45, boom)})},
	} {
		w, config := r.Serve(worker.Config{}, c.job), r.Config(c.job, tuning{RetryLimit: -1})
		config.RunID = c.runID
		if _, err := r.Launch(config).Wait(); c.want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.want)
		}
		w.Stop()
		require.NoError(t, w.Wait())
		check(c.runID)
	}

	config := r.Config(enginetest.Job(step{}), tuning{Window: 2, StallTimeout: 500 * time.Millisecond})
	config.RunID = "stalled"
	_, err = r.Launch(config).Wait()
	require.ErrorContains(t, err, "no progress")
	check("stalled")

	config.Job, config.Tuning = enginetest.Job(step{Process: at(1, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })}), tuning{}
	w, m := r.Serve(worker.Config{}, config.Job), r.Launch(config)
	m.AwaitInFlight(t, 1)
	m.Cancel()
	w.Cancel()
	_, err = m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
	require.NoError(t, w.Wait())
	check("cancelled")
}
