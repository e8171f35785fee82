package worker

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// A task makes the attempts at one group of chunks.
type task struct {
	*Worker
	step   *step
	slot   *slot
	group  []*delivery
	chunks []attempt.Chunk
	// alone says that workers keep dying while they have the chunk. It then runs alone
	// in the process, so that other chunks are not blamed for the next death.
	alone bool

	// current is the input of the latest attempt: the chunks, or a part of the only one.
	current []attempt.Chunk
	// progress is what the latest attempt has left to the next.
	progress attempt.Progress
	parts

	// failures count against the retry limit, rollbacks also include timeouts that
	// made the part smaller, and attempts also outages.
	attempts, rollbacks, failures int
	outageBegan                   time.Time
	backOff                       backoff.ExponentialBackOff
}

func newTask(w *Worker, s *step, group []*delivery, chunks []attempt.Chunk, slot *slot) *task {
	return &task{
		Worker: w, step: s, slot: slot, group: group, chunks: chunks, current: chunks, parts: parts{reached: chunks[0].Span.Start},
		backOff: backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 10 * time.Second, Multiplier: 2, RandomizationFactor: 0.5},
	}
}

func (t *task) shared() bool { return len(t.group) > 1 }

// run tries until the chunks are acknowledged or returned. After any error, chunks that
// shared a transaction go on singly.
func (t *task) run(ctx context.Context) {
	for {
		if result, err := t.try(ctx); err != nil {
			if again := t.handleError(ctx, err); !again {
				return
			}
		} else if done := t.committed(ctx, result); done {
			t.confirm(t.group)
			return
		}
		if t.shared() {
			t.split(ctx)
			return
		}
		if t.stopping.Err() != nil {
			t.release(t.group)
			return
		}
	}
}

// committed takes an attempt's result, and reports whether no record is left.
func (t *task) committed(ctx context.Context, result attempt.Result) (done bool) {
	t.step.lastCommit.Store(new(time.Now()))
	t.step.blocked.Store(false)
	t.stats.add(result)
	t.runHooks(ctx, result)
	if records := result.Counts.Records(); records > 0 {
		t.step.recordTime.Store(max(1, int64(result.Processing+result.Writing)/records))
	}
	t.attempts, t.rollbacks, t.failures, t.outageBegan = 0, 0, 0, time.Time{}
	t.backOff.Reset()
	return t.shared() || t.partCommitted(result.Spent)
}

func (t *task) split(ctx context.Context) {
	for i := range t.group {
		single := newTask(t.Worker, t.step, t.group[i:i+1], t.chunks[i:i+1], t.slot)
		single.attempts, single.rollbacks, single.failures = t.attempts, t.rollbacks, t.failures
		if t.stopping.Err() != nil || !t.slot.held {
			t.release(single.group)
		} else {
			single.run(ctx)
		}
	}
}

var (
	errStopping = errors.New("the worker is stopping")
	// errSetUp marks a failure before an attempt began, and so not the chunk's fault.
	errSetUp = errors.New("the attempt could not begin")
)

// try makes one attempt, which ends if the execution does.
func (t *task) try(working context.Context) (attempt.Result, error) {
	ctx, cancel := t.step.whileOpen(working)
	defer cancel()
	end, err := t.setUp(ctx)
	if err != nil {
		return attempt.Result{}, errs.Mark(errSetUp, err)
	}
	defer end()
	t.attempts++
	scope := t.step.scope
	switch d := t.group[0]; {
	case d.redelivered():
		scope.EarlierAttempt = d.received
	case t.step.spec.Resumed:
		scope.EarlierAttempt = t.step.loaded
	}
	ctx = jobctx.With(ctx, scope)
	described := t.describe() // now, because the hook may outlive this attempt
	return t.step.Run(ctx, t.current, t.rollbacks, &t.progress, func(ctx context.Context) error {
		for i := 0; i < len(described) && t.step.hooks.Before != nil; i++ {
			if err := t.step.hooks.Before(ctx, described[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// setUp waits until an attempt may begin. Call end when it is over.
func (t *task) setUp(ctx context.Context) (end func(), err error) {
	if t.reader != nil {
		return t.setUpPart(ctx)
	}
	if err := t.chooseRecords(ctx); err != nil {
		return nil, err
	}
	waited, err := t.awaitRate(ctx)
	if err != nil {
		return nil, err
	}
	return t.takeTurn(ctx, waited)
}

// takeTurn begins the time in which this worker's death counts against the chunk.
func (t *task) takeTurn(ctx context.Context, waited bool) (end func(), err error) {
	share := int64(1)
	if t.alone {
		share = int64(t.config.Concurrency)
	}
	if t.attemptSlots.Acquire(t.stopping, share) != nil {
		return nil, errStopping
	}
	end = func() { t.attemptSlots.Release(share) }
	if waited || t.attempts > 0 || t.alone { // the execution may have ended meanwhile
		err = t.step.Ref.CheckOpen(ctx)
	}
	if first := t.group[0]; err == nil && first.redelivered() {
		if err = t.step.Ref.BeginAttempt(ctx, first.Seq); err == nil {
			end = func() {
				_ = t.step.Ref.EndAttempt(context.WithoutCancel(ctx), first.Seq) // if it fails, the chunk is one death closer to the limit
				t.attemptSlots.Release(share)
			}
		}
	}
	if err != nil {
		end()
	}
	return end, err
}

// awaitRate holds the step to its rate, over all workers and all attempts.
func (t *task) awaitRate(ctx context.Context) (waited bool, err error) {
	rate := t.step.spec.Rate
	if rate == 0 {
		return false, nil
	}
	records := t.current[0].Span.Records() // under a rate, chunks share no transaction
	delay, err := t.step.Ref.Reserve(ctx, time.Duration(float64(records)/rate*float64(time.Second)))
	if err != nil || delay <= 0 {
		return false, err
	}
	return true, t.pause(delay)
}

func (t *task) describe() []tranche.Chunk {
	described := make([]tranche.Chunk, len(t.current))
	for i, c := range t.current {
		described[i] = tranche.Chunk{Position: c.Span.Start, Records: int(c.Span.Records()), Attempt: t.attempts}
	}
	return described
}

// runHooks calls the OnSkip and After hooks. It precedes the reply, so that they
// have run by the time that the job is complete.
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
	ctx, cancel := context.WithTimeout(ctx, t.step.spec.ChunkTimeout)
	defer cancel()
	if err := errs.Call(ctx, func() error { hook(ctx); return nil }); err != nil {
		t.step.log.Error("a hook did not finish", "chunk", t.group[0].Seq, "cause", err)
	}
}
