package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
)

// stepRun is one step in one execution.
type stepRun struct {
	*execution
	caller
	step  *graph.Step
	log   *slog.Logger
	owner ledger.Owner
	// id is that of the step execution.
	id int64
	// row is the ledger's step as last seen by the step's own goroutine.
	row ledger.Step
	// inherited is the execution context that earlier steps have left.
	inherited jobctx.Entries
	// scope is that of the step's code, without values.
	scope jobctx.Scope
	// unsettled says that the step could not be closed, or its outcome recorded.
	unsettled bool
}

// scoped returns the context for a call into the step's own code.
func (s *stepRun) scoped(ctx context.Context, values *jobctx.Values) context.Context {
	return jobctx.WithValues(jobctx.With(ctx, s.scope), values)
}

func (e *execution) newStepRun(step *graph.Step, row ledger.Step, before stepResults, at walkState) *stepRun {
	s := &stepRun{execution: e, step: step, log: e.log.With("step", step.Name), owner: e.owner(row), row: row, inherited: before.entries()}
	s.caller = caller{Tuning(history.Tuning(e.config.Tuning).Or(step.Tuning)).withDefaults(), e.signals}
	if step.Chunked != nil {
		s.tuning.Rate = lowerRate(s.tuning.Rate, step.Chunked.Rate)
	}
	s.owner.LockWait = s.tuning.StallTimeout
	s.scope = e.scopeAt(before, at)
	s.scope.Logger, s.scope.Execution.Step, s.scope.Execution.Params = s.log, step.Name, e.served(step).Params.WithoutSecrets()
	return s
}

func (e *execution) runStep(step *graph.Step, before stepResults, at walkState) (stepResult, error) {
	s := e.newStepRun(step, at.rows[step.Name], before, at)
	err := s.runUnlessDone()
	e.targets.note(s.row)
	return s.result(err), err
}

func (s *stepRun) runUnlessDone() error {
	if s.row.State != ledger.Done {
		s.started.Store(true)
		s.settleID(s.run.ID)
		return s.named(s.start())
	}
	if s.step.Origin.Name != "" {
		s.notePassed(s.step.Origin)
	}
	return nil
}

// named says which step an error is of, if the job may have several.
func (s *stepRun) named(err error) error {
	if err != nil && (len(s.rows) > 1 || s.step.Origin.Name != "" || s.step.List != nil || s.step.Within != nil) && !errors.Is(err, ErrStopped) {
		return fmt.Errorf("step %s: %w", s.step.Name, err)
	}
	return err
}

func (s *stepRun) result(err error) stepResult {
	counts := s.stats.counts(s.step.Name)
	return stepResult{s.step.Declared, outcomeOf(s.store.Worded(err), counts), counts, s.row.Context.V.Shared()}
}

func (s *stepRun) start() error {
	switch err := s.begin(); {
	case s.id == 0:
		return err
	case err != nil:
		return s.finish(err)
	case s.step.Task != nil:
		return s.finish(s.runTask(s.signals.working, s.step.Task))
	case s.step.List != nil:
		return s.finish(s.runList())
	case s.step.Launch != nil:
		return s.finish(s.runLauncher())
	case s.step.Needless != nil && !s.row.Prepared:
		return s.finish(s.runUnlessNeedless())
	default:
		return s.finish(s.runChunks())
	}
}

// begin records the step execution, and calls the Before hook. If the step then has an
// id, it must be finished.
func (s *stepRun) begin() error {
	ctx := s.signals.working
	if err := cmp.Or(s.signals.interruption(), s.checkCommand()); err != nil {
		return err
	}
	if err := s.checkStartLimit(ctx); err != nil {
		return s.signals.orInterruption(ctx, err)
	}
	// Not under ctx: a step that may have been recorded as begun must be ended.
	id, err := retry(s.signals.closing, s.caller, func(ctx context.Context) (int64, error) { return s.run.BeginStep(ctx, s.step.Name) })
	if err != nil {
		return err
	}
	s.id = id
	return s.before(s.scoped(ctx, s.values().Seal()), s.step.Hooks)
}

func (s *stepRun) checkStartLimit(ctx context.Context) error {
	limit := s.step.Rules.StartLimit
	if limit <= 0 {
		return nil
	}
	steps, err := retry(ctx, s.caller, func(ctx context.Context) ([]history.Step, error) { return s.run.Steps(ctx, s.run.Instance) })
	starts := 0
	for _, step := range steps {
		if step.Name == s.step.Name {
			starts++
		}
	}
	if starts >= limit {
		return refusal{errs.Errorf("the step has reached its limit of %d starts; raise its StartLimit, or give the instance up with %s", limit, errs.Abandon(s.run.ID))}
	}
	return err
}

// values returns a writable copy of the step's execution context. What it
// inherits is fixed when it is prepared, so that all its records see the same.
func (s *stepRun) values() *jobctx.Values {
	stored := s.row.Context.V
	if !s.row.Prepared {
		stored = jobctx.Stored{Inherited: s.inherited}
	}
	return jobctx.NewValues(stored)
}

func (s *stepRun) spec() ledger.StepSpec {
	served := s.served(s.step)
	return ledger.StepSpec{
		Job: served.Job, Version: served.Version, Step: served.Step, Params: served.Params.Storable(),
		Origin: s.step.Origin, SkipScope: s.step.SkipScope, Within: s.step.Within, Instance: s.run.Instance,
	}
}

// update runs a fenced transaction that may call the job's own code, and stores
// the values that it sets.
func (s *stepRun) update(ctx context.Context, change ledger.Change) (ledger.Step, error) {
	return inUpdate(ctx, s, func(ctx context.Context) (ledger.Step, error) { return s.owner.Update(ctx, change) })
}

func inUpdate[T any](ctx context.Context, s *stepRun, transaction func(context.Context) (T, error)) (T, error) {
	s.updating.Add(1)
	defer s.updating.Add(-1)
	return call(s.scoped(ctx, nil), s.caller, func(ctx context.Context) (T, error) { return retry(ctx, s.caller, transaction) })
}

// finalUpdate is update for the transaction that ends the step. No driver is running
// then, so it reports blockers itself.
func (s *stepRun) finalUpdate(ctx context.Context, change ledger.Change) (ledger.Step, error) {
	return reportingBlockers(ctx, s, func() (ledger.Step, error) { return s.update(ctx, change) })
}

// withValues calls fn with the step's stored values, and keeps what it sets.
func withValues(ctx context.Context, step *ledger.Step, fn func(context.Context) error) error {
	values := jobctx.NewValues(step.Context.V)
	err := fn(jobctx.WithValues(ctx, values))
	step.Context.V = values.Seal().Stored()
	return err
}

func (s *stepRun) runTask(ctx context.Context, task func(context.Context, *sqlx.Tx) error) error {
	s.wrote.Store(true)
	stored := s.values().Stored()
	row, err := s.finalUpdate(ctx, func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
		step.State, step.Prepared, step.Spec.V, step.Context.V = ledger.Done, true, s.spec(), stored
		return withValues(ctx, step, func(ctx context.Context) error { return task(ctx, tx.Tx) })
	})
	if err != nil {
		// Only the fence tells whether a transaction that was cut off has committed.
		return s.close(err)
	}
	s.row = row
	return nil
}

// close closes the fence. It returns nil if the step turns out to be done, the
// fence's error if that failed, and otherwise cause.
func (s *stepRun) close(cause error) error {
	row, err := s.closeFence(cause != nil)
	switch {
	case errors.Is(err, ledger.ErrFenced):
		return s.leaveUnsettled(err)
	case err != nil:
		return s.leaveUnsettled(unrecorded(cause, "the step could not be closed", err))
	}
	if s.row = row; row.State == ledger.Done {
		return nil
	}
	return cause
}

func (s *stepRun) closeFence(failed bool) (ledger.Step, error) {
	timeout := s.tuning.StallTimeout
	if failed {
		timeout = min(timeout, s.tuning.ShutdownTimeout)
	}
	for {
		row, err := sqldb.RetryFor(s.signals.closing, max(timeout, closingTime), s.owner.Fence)
		// Another step may hold the only write transaction. The task timeout bounds that wait.
		behindSibling := s.ledger.DB.Dialect.SingleWriter() && s.updating.Load() > 0
		if !behindSibling || !sqldb.Classify(err).Transient() || s.signals.closing.Err() != nil {
			return row, err
		}
		s.log.Info("waiting to close the step, as another step holds the database")
	}
}

// leaveUnsettled leaves the step's ending, and so the execution's, to the next
// take-over. It returns cause, which is never nil.
func (s *stepRun) leaveUnsettled(cause error) error {
	s.unsettled = true
	s.unfenced.Store(true)
	return cause
}

// finish records the step's outcome.
func (s *stepRun) finish(cause error) error {
	if s.unsettled {
		return cause
	}
	ctx := s.signals.closing
	tallies, err := s.readTallies(ctx)
	if err == nil {
		err = s.retry(ctx, func(ctx context.Context) error {
			return s.run.EndStep(ctx, s.id, s.step.Name, recordOf(cause, s.row.Context.V.Own), tallies)
		})
	}
	if err != nil {
		return s.leaveUnsettled(unrecorded(cause, "the step's outcome could not be recorded", err))
	}
	s.after(s.scoped(ctx, s.values().Seal()), s.step.Hooks, outcomeOf(s.store.Worded(cause), s.stats.counts(s.step.Name)))
	return cause
}
