package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
)

// execution is one launch of a manager, from its lease to its recorded outcome.
type execution struct {
	*Manager
	tuning  Tuning
	signals signals
	log     *slog.Logger
	options launchopts.Options
	// isFollowUp says that this launch has just completed an earlier instance. Its
	// Again may have been meant for that one.
	isFollowUp bool

	ledger ledger.Ledger
	run    history.Run
	queue  *broker.Queue
	// rows are the ledger's steps as the fence found them, and publishers those of the
	// chunk steps, by name. Neither changes after the launch.
	rows       map[string]ledger.Step
	publishers map[string]*broker.Publisher
	// completed names the steps that earlier executions have done.
	completed []string

	// content is the fingerprint of this launch's input.
	content string

	// started says that a step has been run, not skipped as done.
	started atomic.Bool
	// wrote says that a step has got past its checks.
	wrote atomic.Bool
	// unfenced says that some step could not be closed, so rows may still appear.
	unfenced atomic.Bool
	// updating counts the steps that are in a transaction with the job's own code.
	updating atomic.Int64
}

func newExecution(ctx context.Context, m *Manager) *execution {
	tuning := m.config.Tuning.withDefaults()
	return &execution{
		Manager: m, options: launchopts.Get(&m.launchOptions), tuning: tuning, signals: newSignals(ctx, &m.stop, tuning),
		log:  m.config.Logger.With("job", m.config.Job.Name),
		rows: map[string]ledger.Step{}, publishers: map[string]*broker.Publisher{},
	}
}

// refusal is a reason not to write. It becomes ErrRefused if nothing else in
// the execution has written either.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// retry repeats fn after transient database errors, up to the stall timeout.
func retry[T any](ctx context.Context, e *execution, fn func(context.Context) (T, error)) (T, error) {
	return sqldb.RetryFor(ctx, e.tuning.StallTimeout, fn)
}

func (e *execution) retry(ctx context.Context, fn func(context.Context) error) error {
	_, err := retry(ctx, e, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// scoped returns the context for a call into the job's own code.
func (e *execution) scoped(ctx context.Context, values *jobctx.Values) context.Context {
	return jobctx.WithValues(jobctx.With(ctx, e.scope()), values)
}

func (e *execution) scope() jobctx.Scope {
	return jobctx.Scope{
		Logger: e.log, DefaultDB: e.store.Target(), Stop: e.Stop,
		Execution: jobctx.Execution{
			Job: e.config.Job.Name, Instance: e.run.Instance, ID: e.run.ID, Params: e.params.WithoutSecrets(),
			LedgerInstance: e.run.Token, ResumedByID: e.config.Resume != 0,
		},
	}
}

// call runs the job's own code under the task timeout.
func call[T any](ctx context.Context, e *execution, fn func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, e.tuning.TaskTimeout)
	defer cancel()
	result, err := errs.Await(bounded, func() (T, error) { return fn(bounded) })
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		err = fmt.Errorf("not finished after %s; raise --task-timeout if it needs longer: %w", e.tuning.TaskTimeout, err)
	}
	logPanic(jobctx.Logger(ctx), err)
	return result, e.signals.orInterruption(ctx, err)
}

func (e *execution) call(ctx context.Context, fn func(context.Context) error) error {
	_, err := call(ctx, e, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

func (e *execution) before(ctx context.Context, hooks tranche.Hooks) error {
	if hooks.Before == nil {
		return nil
	}
	return e.call(ctx, hooks.Before)
}

// after runs an After hook. Its failure is only logged, as the outcome is recorded.
func (e *execution) after(ctx context.Context, hooks tranche.Hooks, outcome tranche.Outcome) {
	if hooks.After == nil {
		return
	}
	if err := e.call(ctx, func(ctx context.Context) error { hooks.After(ctx, outcome); return nil }); err != nil {
		jobctx.Logger(ctx).Warn("an After hook did not finish", "cause", err)
	}
}

func logPanic(log *slog.Logger, err error) {
	if p, ok := errors.AsType[*errs.Panic](err); ok {
		log.Error("the job's code panicked", "panic", p.Message, "stack", p.Stack)
	}
}

func statusOf(err error) history.Status {
	switch {
	case err == nil:
		return history.Completed
	case errors.Is(err, ErrStopped):
		return history.Stopped
	default:
		return history.Failed
	}
}

func recordOf(err error, entries jobctx.Entries) history.Outcome {
	o := history.Outcome{Status: statusOf(err), Context: entries}
	if err != nil {
		o.Message = err.Error()
	}
	return o
}

func outcomeOf(err error, c tally.Counts) tranche.Outcome {
	return tranche.Outcome{Status: string(statusOf(err)), Err: err, Read: c.Records(), Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected()}
}
