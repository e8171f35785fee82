// Package operate is what an operator can do to an execution from any machine
// that reaches its databases.
package operate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
)

// Operator acts on the executions in one repository.
type Operator struct {
	Store  *store.Store
	Logger *slog.Logger
}

func (o Operator) find(ctx context.Context, id int64) (history.History, history.Execution, error) {
	repository, e, err := o.Store.Execution(ctx, id)
	if err == nil && e.Token == "" {
		err = errs.Refuse(fmt.Errorf("execution %d was not run by Tranche, which leaves it alone", id))
	}
	return repository, e, err
}

// Stop asks an execution to stop, and returns it once it has ended, whichever
// way. If its manager turns out to be dead, Stop ends it in its place.
func (o Operator) Stop(ctx context.Context, id int64, how history.StopRequest) (history.Execution, error) {
	repository, e, err := o.find(ctx, id)
	if err != nil || !e.Status.Active() {
		return e, err
	}
	if err := repository.RequestStop(ctx, id, how); err != nil {
		return e, err
	}
	// The manager needs its shutdown timeout at most, and a dead one its lease.
	const slack, poll = time.Minute, 100 * time.Millisecond
	timeout := e.Launch.V.Tuning.ShutdownTimeout + e.Launch.V.Tuning.Lease + slack
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		e, err = sqldb.RetryFor(ctx, sqldb.Timeout, func(ctx context.Context) (history.Execution, error) { return repository.Execution(ctx, id) })
		switch {
		case err != nil || !e.Status.Active():
			return e, err
		case e.Dead():
			// A manager that was only slow renews its lease, and then ends by itself.
			ended, err := o.endWithoutManager(ctx, repository, e, history.Stopped)
			if !errors.Is(err, errs.ErrRunning) && !errors.Is(err, errs.ErrComplete) {
				return ended, err
			}
		}
		if !wait.Sleep(ctx, poll) {
			return e, fmt.Errorf("execution %d has been asked to stop, and has not yet: %w", id, ctx.Err())
		}
	}
	return e, fmt.Errorf("execution %d has not stopped after %s; end its process on %s, and run this again", id, timeout, e.Manager)
}

// Abandon gives up an execution's instance. The rows that it wrote stay, and
// its parameters are free for a new instance.
func (o Operator) Abandon(ctx context.Context, id int64) (history.Execution, error) {
	repository, e, err := o.find(ctx, id)
	if err != nil {
		return e, err
	}
	return o.endWithoutManager(ctx, repository, e, history.Abandoned)
}

// endWithoutManager ends an execution that has no manager. The fence closes first, so that
// no row appears after the status.
func (o Operator) endWithoutManager(ctx context.Context, repository history.History, e history.Execution, status history.Status) (history.Execution, error) {
	targetLedger, unreachable := o.Store.LedgerOf(ctx, e)
	// An execution that has ended closed its own fence, so its instance can be
	// abandoned even if its target is gone for good.
	if unreachable != nil && (e.Status.Active() || !errors.Is(unreachable, errs.ErrRefused)) {
		return e, unreachable
	}
	waiting := func(holder history.Execution) {
		o.Logger.Info(fmt.Sprintf("execution %d holds the lease; waiting to see whether its manager is dead", holder.ID))
	}
	err := history.AwaitLease(ctx, waiting, func() error { return repository.RevokeLease(ctx, e.ID) })
	var steps []ledger.Step
	var tallies []ledger.Tally
	if err == nil && unreachable == nil {
		steps, tallies, err = closeSteps(ctx, targetLedger, e)
	}
	if err == nil {
		err = repository.EndRevoked(ctx, e.ID, status, tallies)
	}
	if err != nil {
		return e, err
	}
	if unreachable != nil {
		o.Logger.Warn("any staging tables were left in place", "cause", unreachable)
	}
	if status == history.Abandoned {
		o.dropStaged(ctx, targetLedger, steps)
	}
	return repository.Execution(ctx, e.ID)
}

func closeSteps(ctx context.Context, targetLedger ledger.Ledger, e history.Execution) ([]ledger.Step, []ledger.Tally, error) {
	steps, err := targetLedger.Steps(ctx, e.Token)
	if err != nil {
		return nil, nil, err
	}
	for _, step := range steps {
		owner := ledger.Owner{StepRef: ledger.StepRef{Ledger: targetLedger, Step: step.ID, Epoch: e.ID}}
		if _, err := sqldb.RetryFor(ctx, sqldb.Timeout, owner.Retire); err != nil && !errors.Is(err, ledger.ErrFenced) {
			return nil, nil, fmt.Errorf("cannot close step %s: %w", step.Name, err)
		}
	}
	tallies, err := targetLedger.Tallies(ctx, e.Token)
	return steps, tallies, err
}

// dropStaged comes after the status, because until then a restart may need the tables.
func (o Operator) dropStaged(ctx context.Context, targetLedger ledger.Ledger, steps []ledger.Step) {
	for _, step := range steps {
		o.warnOfUnsent(ctx, targetLedger, step)
		if err := targetLedger.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error { return ledger.AbandonFiles(ctx, tx, step.ID) }); err != nil {
			o.Logger.Warn("cannot tell the ledger; an edited copy of the input will need "+o.Store.Say(errs.Again), "cause", err)
		}
		if err := targetLedger.DropSharedRows(ctx, step.Instance); err != nil {
			o.Logger.Warn("cannot delete the staged rows; prune will", "cause", err)
		}
		err := targetLedger.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return ledger.DropStaged(ctx, tx, step.ID) })
		if err != nil {
			o.Logger.Warn("cannot drop the staging tables; drop those with this id in their names by hand", "id", step.ID, "cause", err)
		}
	}
}

// warnOfUnsent corrects the step's count of written records, which includes those that were only staged.
func (o Operator) warnOfUnsent(ctx context.Context, targetLedger ledger.Ledger, step ledger.Step) {
	outboxes, _ := targetLedger.Outboxes(ctx, step.ID) // an older ledger has none
	for _, box := range outboxes {
		message := fmt.Sprintf("%s rows have reached table %s", humanize.Comma(box.Delivered.Rows), box.Table)
		if batch := box.Sealed; batch != nil && batch.Sent {
			message += fmt.Sprintf(", and perhaps the %s of label %s", humanize.Comma(batch.Through.Rows-box.Delivered.Rows), batch.Label)
		}
		o.Logger.Warn(message + "; any others that count as written were only staged, and are dropped")
	}
}
