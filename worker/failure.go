package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/wait"
	"github.com/tranche/tranche/worker/internal/attempt"
	"github.com/tranche/tranche/worker/internal/reading"
)

const (
	// outageTimeout is how long a worker waits for its database before it lets
	// another worker try.
	outageTimeout = 3 * time.Second
	// maxPause bounds what RetryAfter may ask for.
	maxPause = time.Hour
)

// handleError decides what a failed attempt means, and reports whether to try again.
func (t *task) handleError(ctx context.Context, err error) (again bool) {
	if p, panicked := errors.AsType[*errs.Panic](err); panicked {
		return t.handlePanic(ctx, err, p)
	}
	switch {
	case t.step.over():
		t.ack(t.group)
	case errors.Is(err, errStopping):
		t.release(t.group)
	case errors.Is(err, ledger.ErrFenced), errors.Is(err, ledger.ErrNoStep), ctx.Err() != nil:
		t.giveUp(ctx, t.step, t.group, err)
	case errors.Is(err, reading.ErrFailed):
		return t.handleReadError(ctx, err)
	case errors.Is(err, ledger.ErrCommitted) && !t.shared(), errors.Is(err, ledger.ErrGap):
		return t.handleRepeat(ctx)
	case errors.Is(err, ledger.ErrHeld) && !t.shared(), errors.Is(err, attempt.ErrBusy):
		t.evictOverdue(ctx)
		t.giveUp(ctx, t.step, t.group, err)
	case sqldb.Classify(err) == sqldb.Unavailable:
		return t.waitOutOutage(ctx, err)
	case errors.Is(err, errSetUp):
		t.giveUp(ctx, t.step, t.group, err)
	case attempt.TooSlow(err):
		return t.handleTimeout(ctx, err)
	case attempt.Transient(err):
		return t.retry(ctx, err)
	case t.shared():
		return true
	default:
		t.failPermanently(ctx, t.group, t.failure(err))
	}
	return false
}

// handleRepeat follows a claim that found records already committed. It goes on from
// where the ledger says that they end.
func (t *task) handleRepeat(ctx context.Context) (again bool) {
	if _, err := t.catchUp(ctx); err != nil {
		return t.handleError(ctx, errs.Mark(errSetUp, err))
	}
	return t.confirmIfDone()
}

func (t *task) confirmIfDone() (again bool) {
	if t.done() {
		t.confirm(t.group)
	}
	return !t.done()
}

// handleTimeout makes the next attempt smaller, unless the time went on something
// else: an outage, a lost answer to COMMIT, or a frozen worker's locks.
func (t *task) handleTimeout(ctx context.Context, cause error) (again bool) {
	evicted := t.evictOverdue(ctx)
	if t.shared() {
		return true
	}
	moved, err := t.catchUp(ctx)
	if err != nil {
		return t.handleError(ctx, errs.Mark(errSetUp, err))
	}
	limit := errs.Sprintf("the server's statement_timeout")
	if errors.Is(cause, attempt.ErrTimedOut) {
		cause, limit = fmt.Errorf("%w of %s", cause, t.step.Timeout), errs.ChunkTimeout
	}
	switch {
	case moved:
		return t.confirmIfDone()
	case t.current[0].Span.Records() <= 1:
		return t.retry(ctx, errs.Errorf("%w, even for this one record alone; raise %s, or remove what holds the record up", cause, limit))
	case !t.step.spec.Parts:
		return t.retry(ctx, errs.Errorf("%w; lower %s or raise %s", cause, errs.ChunkSize, limit))
	case !evicted:
		t.shrink()
	}
	t.announceRetry(ctx, cause)
	return true
}

func (t *task) failure(err error) ledger.Failure {
	record, placed := errors.AsType[*attempt.RecordError](err)
	if !placed {
		err = fmt.Errorf("%s: %w", t.current[0].Where(), err)
	}
	failure := ledger.FailureOf(err)
	failure.BadRecord = placed && record.Bad
	return failure
}

// evictOverdue ends chunk transactions that have outlasted their deadline. A live
// worker would have given up by then, so theirs must be frozen or cut off.
func (t *task) evictOverdue(ctx context.Context) (evicted bool) {
	ended, err := t.step.Ref.EvictOverdue(ctx, t.step.Timeout)
	if err != nil {
		t.warnThrottled("cannot end a frozen worker's transaction", err)
	} else if ended > 0 {
		t.step.log.Warn("ended a transaction that had outlasted the chunk timeout", "count", ended)
	}
	return ended > 0
}

// waitOutOutage pauses briefly while the database is unreachable, and then hands the
// chunks back. It keeps its slot, as no other chunk could use it.
func (t *task) waitOutOutage(ctx context.Context, err error) (again bool) {
	if t.step.blocked.Store(true); t.outageBegan.IsZero() {
		t.outageBegan = time.Now()
	}
	if time.Since(t.outageBegan) < outageTimeout && wait.Sleep(t.stopping, min(t.backOff.NextBackOff(), time.Second)) {
		return true
	}
	t.giveUp(ctx, t.step, t.group, fmt.Errorf("the worker cannot use its database %s: %w", t.ledger.DB.Location, err))
	return false
}

func (t *task) retry(ctx context.Context, err error) (again bool) {
	if t.failures++; t.failures > t.step.spec.RetryLimit && !t.shared() {
		t.failPermanently(ctx, t.group, t.failure(errs.Errorf("%w (attempt %d, the last that %s allows)", err, t.failures, errs.RetryLimit)))
		return false
	}
	t.announceRetry(ctx, err)
	delay := t.backOff.NextBackOff()
	if asked, ok := errors.AsType[*errs.Transient](err); ok {
		delay += min(asked.Wait, maxPause)
	}
	if err := t.pause(delay); err != nil {
		return t.handleError(ctx, err)
	}
	return true
}

func (t *task) announceRetry(ctx context.Context, err error) {
	t.rollbacks, t.outageBegan = t.rollbacks+1, time.Time{}
	t.step.blocked.Store(false)
	t.stats.retries.Add(1)
	if t.logLimit.allow("retry") {
		t.step.log.Info("retrying a chunk", "chunk", t.group[0].Seq, "failures", t.rollbacks)
	}
	t.step.log.Debug("the cause of the retry", "chunk", t.group[0].Seq, "cause", err)
	if hook, described := t.step.hooks.OnRetry, t.describe(); hook != nil {
		t.notify(ctx, func(ctx context.Context) {
			for _, c := range described {
				hook(ctx, c, t.store.Worded(err))
			}
		})
	}
}

func (t *task) handlePanic(ctx context.Context, err error, p *errs.Panic) (again bool) {
	t.step.log.Error("the job's code panicked", "chunk", t.group[0].Seq, "panic", p.Message, "stack", p.Stack)
	cause := t.failure(err)
	recovery := tranche.CarryOn
	if handler := t.step.onPanic; handler != nil {
		asking, cancel := context.WithTimeout(ctx, t.step.spec.ChunkTimeout)
		defer cancel()
		var broken error
		if recovery, broken = errs.Await(asking, func() (tranche.Recovery, error) { return handler(asking, err), nil }); broken != nil {
			t.step.log.Error("the panic handler did not finish", "cause", broken)
		}
	}
	switch {
	case recovery == tranche.FailJob:
		t.failPermanently(ctx, t.group, cause)
	case recovery == tranche.StopWorker || t.stopping.Err() != nil:
		// Whoever asked for the stop, the panic is the cause to report.
		t.fail(&cause)
		t.handBack(t.group, errors.New("the worker is stopping after a panic"))
	default:
		return t.retry(ctx, err)
	}
	return false
}
