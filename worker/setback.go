package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/ledger"
	"github.com/tranche/tranche/internal/verdict"
	"github.com/tranche/tranche/worker/internal/attempt"
)

const (
	// outagePatience is how long a worker waits for its database before it lets
	// another worker try.
	outagePatience = 3 * time.Second
	longestPause   = 10 * time.Minute
)

// judge decides what a failed attempt means, and reports whether to try again.
func (t *task) judge(ctx context.Context, err error) (again bool) {
	if p, panicked := errors.AsType[*verdict.Panic](err); panicked {
		return t.judgePanic(ctx, err, p)
	}
	shared := len(t.group) > 1
	switch {
	case errors.Is(err, ledger.ErrCommitted) && !shared:
		t.confirm(t.group)
	case errors.Is(err, errStopping):
		t.release(t.group)
	case errors.Is(err, ledger.ErrFenced), errors.Is(err, ledger.ErrNoStep), ctx.Err() != nil:
		t.giveUp(ctx, t.step, t.group, err)
	case errors.Is(err, ledger.ErrHeld) && !shared:
		t.evictOverdue(ctx)
		t.handBack(t.group, err)
	case database.Classify(err) == database.Unavailable:
		return t.waitOutOutage(err)
	case errors.Is(err, errTimedOut):
		t.evictOverdue(ctx) // a frozen worker's locks may be what held it up
		return t.retry(ctx, err)
	case attempt.Transient(err):
		return t.retry(ctx, err)
	case shared:
		return true
	default:
		t.condemn(ctx, t.group, t.failure(err))
	}
	return false
}

func (t *task) failure(err error) ledger.Failure {
	const longest = 2000
	failure := ledger.Failure{Message: err.Error()}
	if record, placed := errors.AsType[*attempt.RecordError](err); placed {
		failure.BadRecord = record.Bad
	} else {
		failure.Message = t.chunks[0].Where() + ": " + failure.Message
	}
	failure.Message = database.Text(failure.Message, longest)
	return failure
}

// evictOverdue ends transactions that have outlasted the chunk timeout. A live
// worker would have given up by then, so theirs must be frozen or cut off.
func (t *task) evictOverdue(ctx context.Context) {
	ended, err := t.step.Hold.Evict(ctx, t.step.orders.ChunkTimeout)
	if err != nil {
		t.complain("cannot end a frozen worker's transaction", err)
	} else if ended > 0 {
		t.step.log.Warn("ended a transaction that had outlasted the chunk timeout", "count", ended)
	}
}

func (t *task) waitOutOutage(err error) (again bool) {
	if t.outageBegan.IsZero() {
		t.outageBegan = time.Now()
	}
	if time.Since(t.outageBegan) < outagePatience && pause(t.stopping, min(t.pauses.NextBackOff(), time.Second)) {
		return true
	}
	t.handBack(t.group, fmt.Errorf("the worker cannot use its database %s: %w", t.ledger.DB.Location, err))
	return false
}

func (t *task) retry(ctx context.Context, err error) (again bool) {
	t.outageBegan = time.Time{}
	if t.failures++; t.failures > t.step.orders.RetryLimit && len(t.group) == 1 {
		t.condemn(ctx, t.group, t.failure(fmt.Errorf("%w (attempt %d, the last that --retry-limit allows)", err, t.failures)))
		return false
	}
	t.stats.retries.Add(1)
	if t.complaints.allow("retry") {
		t.step.log.Info("retrying a chunk", "chunk", t.group[0].Seq, "failures", t.failures)
	}
	t.step.log.Debug("the cause of the retry", "chunk", t.group[0].Seq, "cause", err)
	if hook, described := t.step.hooks.OnRetry, t.describe(); hook != nil {
		t.notify(ctx, func(ctx context.Context) {
			for _, c := range described {
				hook(ctx, c, err)
			}
		})
	}
	wait := t.pauses.NextBackOff()
	if asked, ok := errors.AsType[*verdict.Transient](err); ok {
		wait += min(asked.Wait, longestPause)
	}
	if again = pause(t.stopping, wait); !again {
		t.release(t.group)
	}
	return again
}

func (t *task) judgePanic(ctx context.Context, err error, p *verdict.Panic) (again bool) {
	t.step.log.Error("the job's code panicked", "chunk", t.group[0].Seq, "panic", p.Message, "stack", p.Stack)
	cause := t.failure(err)
	recovery := tranche.CarryOn
	if handler := t.step.onPanic; handler != nil {
		asking, cancel := context.WithTimeout(ctx, t.step.orders.ChunkTimeout)
		defer cancel()
		var broken error
		if recovery, broken = verdict.Await(asking, func() (tranche.Recovery, error) { return handler(asking, err), nil }); broken != nil {
			t.step.log.Error("the panic handler did not finish", "cause", broken)
		}
	}
	switch {
	case recovery == tranche.FailJob:
		t.condemn(ctx, t.group, cause)
	case recovery == tranche.StopWorker || t.stopping.Err() != nil:
		// Whoever asked for the stop, the panic is what the operator must hear of.
		t.fail(&cause)
		t.handBack(t.group, errors.New("the worker is stopping after a panic"))
	default:
		return t.retry(ctx, err)
	}
	return false
}
