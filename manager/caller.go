package manager

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// caller calls the database and the job's own code within the timeouts. A step has its
// own, as it may have its own tuning.
type caller struct {
	tuning  Tuning
	signals signals
}

// retry repeats fn after transient database errors, up to the stall timeout.
func retry[T any](ctx context.Context, c caller, fn func(context.Context) (T, error)) (T, error) {
	return sqldb.RetryFor(ctx, c.tuning.StallTimeout, fn)
}

func (c caller) retry(ctx context.Context, fn func(context.Context) error) error {
	_, err := retry(ctx, c, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// call runs the job's own code under the task timeout.
func call[T any](ctx context.Context, c caller, fn func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, c.tuning.TaskTimeout)
	defer cancel()
	result, err := errs.Await(bounded, func() (T, error) { return fn(bounded) })
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		err = errs.Errorf("not finished after %s; raise %s if it needs longer: %w", c.tuning.TaskTimeout, errs.TaskTimeout, err)
	}
	logPanic(jobctx.Logger(ctx), err)
	return result, c.signals.orInterruption(ctx, err)
}

func (c caller) call(ctx context.Context, fn func(context.Context) error) error {
	_, err := call(ctx, c, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

func (c caller) before(ctx context.Context, hooks tranche.Hooks) error {
	if hooks.Before == nil {
		return nil
	}
	return c.call(ctx, hooks.Before)
}

// after runs an After hook. Its failure is only logged, as the outcome is recorded.
func (c caller) after(ctx context.Context, hooks tranche.Hooks, outcome tranche.Outcome) {
	if hooks.After == nil {
		return
	}
	if err := c.call(ctx, func(ctx context.Context) error { hooks.After(ctx, outcome); return nil }); err != nil {
		jobctx.Logger(ctx).Warn("an After hook did not finish", "cause", err)
	}
}

func logPanic(log *slog.Logger, err error) {
	if p, ok := errors.AsType[*errs.Panic](err); ok {
		log.Error("the job's code panicked", "panic", p.Message, "stack", p.Stack)
	}
}
