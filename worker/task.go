package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/verdict"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// task is the attempts at one group of chunks.
type task struct {
	*Worker
	step   *step
	group  []*delivery
	chunks []attempt.Chunk

	// failures count against the retry limit; attempts also include outages.
	attempts, failures int
	outageBegan        time.Time
	pauses             backoff.ExponentialBackOff
}

func newTask(w *Worker, s *step, group []*delivery, chunks []attempt.Chunk) *task {
	return &task{Worker: w, step: s, group: group, chunks: chunks, pauses: backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, MaxInterval: 10 * time.Second, Multiplier: 2, RandomizationFactor: 0.5,
	}}
}

// run tries until the chunks are answered for. After any error, chunks that
// shared a transaction go on singly.
func (t *task) run(ctx context.Context) {
	for {
		began := time.Now()
		result, err := t.try(ctx)
		if err == nil {
			t.step.lastCommit.Store(new(time.Now()))
			t.stats.add(result)
			t.runHooks(ctx, result)
			t.step.recordTime.Store(max(1, int64(time.Since(began))/result.Counts.Records()))
			t.confirm(t.group)
			return
		}
		if again := t.judge(ctx, err); !again {
			return
		}
		if len(t.group) > 1 {
			t.split(ctx)
			return
		}
	}
}

func (t *task) split(ctx context.Context) {
	for i := range t.group {
		single := newTask(t.Worker, t.step, t.group[i:i+1], t.chunks[i:i+1])
		single.attempts, single.failures = t.attempts, t.failures
		if t.stopping.Err() != nil {
			t.release(single.group)
		} else {
			single.run(ctx)
		}
	}
}

var (
	errTimedOut = errors.New("not finished within the chunk timeout")
	errStopping = errors.New("the worker is stopping")
)

func (t *task) try(working context.Context) (attempt.Result, error) {
	if err := t.awaitTurn(working); err != nil {
		return attempt.Result{}, err
	}
	t.attempts++
	ctx, cancel := context.WithTimeout(working, t.step.orders.ChunkTimeout)
	defer cancel()
	// Copies, because the goroutine may outlive this attempt.
	described, failures := t.describe(), t.failures
	result, err := verdict.Await(ctx, func() (attempt.Result, error) {
		if before := t.step.hooks.Before; before != nil {
			for _, c := range described {
				if err := before(ctx, c); err != nil {
					return attempt.Result{}, err
				}
			}
		}
		return t.step.Run(ctx, t.chunks, failures)
	})
	if _, panicked := errors.AsType[*verdict.Panic](err); err != nil && !panicked && ctx.Err() != nil && working.Err() == nil {
		err = fmt.Errorf("%w of %s; lower --chunk-size or raise --chunk-timeout", errTimedOut, t.step.orders.ChunkTimeout)
	}
	return result, err
}

// awaitTurn holds the step to its rate, over all workers and all attempts.
func (t *task) awaitTurn(ctx context.Context) error {
	rate := t.step.orders.Rate
	if rate == 0 {
		return nil
	}
	var records int64
	for _, c := range t.chunks {
		records += c.Span.Count
	}
	wait, err := t.step.Hold.Reserve(ctx, time.Duration(float64(records)/rate*float64(time.Second)))
	if err == nil && wait > 0 && !pause(t.stopping, wait) {
		return errStopping
	}
	return err
}

func (t *task) describe() []tranche.Chunk {
	described := make([]tranche.Chunk, len(t.chunks))
	for i, c := range t.chunks {
		described[i] = tranche.Chunk{Position: c.Span.Start, Records: int(c.Span.Count), Attempt: t.attempts}
	}
	return described
}

// runHooks comes before the reply, so that they have run by the time that the
// job is complete.
func (t *task) runHooks(ctx context.Context, result attempt.Result) {
	for _, r := range result.Rejects {
		t.step.log.Debug("rejected a record", "at", r.Place.String(), "phase", r.Phase, "cause", r.Err)
	}
	if hooks, described := t.step.hooks, t.describe(); hooks.OnSkip != nil || hooks.After != nil {
		t.notify(ctx, func(ctx context.Context) {
			for i := 0; i < len(result.Rejects) && hooks.OnSkip != nil; i++ {
				r := result.Rejects[i]
				hooks.OnSkip(ctx, tranche.Skip{Source: r.Place.Source, Line: r.Place.Number(), Phase: string(r.Phase), Err: r.Err})
			}
			for i := 0; i < len(described) && hooks.After != nil; i++ {
				hooks.After(ctx, described[i])
			}
		})
	}
}

// notify runs hooks that cannot change what has happened.
func (t *task) notify(ctx context.Context, hook func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, t.step.orders.ChunkTimeout)
	defer cancel()
	if err := verdict.Call(ctx, func() error { hook(ctx); return nil }); err != nil {
		t.step.log.Error("a hook did not finish", "chunk", t.group[0].Seq, "cause", err)
	}
}
