package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/param"
)

// takeOver makes this execution the only one that can write. The order matters:
// replies are listened for before anything else happens, and a dead execution is
// only declared FAILED once no chunk of its can commit.
func (e *execution) takeOver() error {
	ctx := e.signals.reading
	if e.run.PreviousDied {
		ctx = e.signals.closing // even a stop has to wait for its fence
	}
	err := e.fence(ctx)
	switch {
	case err == nil:
		e.announce()
		return e.checkUnchanged()
	case e.run.PreviousDied:
		e.unfenced.Store(true)
		return unrecorded(nil, fmt.Sprintf("execution %d could not be taken over", e.run.Previous), err)
	}
	return e.signals.orInterruption(ctx, err)
}

func (e *execution) fence(ctx context.Context) error {
	var wanted []ledger.Registration
	for _, step := range e.root.Steps() {
		wanted = append(wanted, ledger.Registration{Name: step.Name, Again: step.Rules.RunAgain})
	}
	rows, err := retry(ctx, e, func(ctx context.Context) ([]ledger.Step, error) { return e.ledger.Register(ctx, e.run.Token, wanted) })
	if err != nil {
		return err
	}
	if err := e.listen(ctx, rows); err != nil {
		return err
	}
	for _, row := range rows {
		if e.rows[row.Name], err = retry(ctx, e, e.owner(row).Fence); errors.Is(err, ledger.ErrFenced) {
			return fmt.Errorf("%w; if the job repository was put back to an earlier state, abandon this instance", err)
		} else if err != nil {
			return fmt.Errorf("cannot take step %s over: %w", row.Name, err)
		}
	}
	if e.run.Previous != 0 {
		e.completed, err = retry(ctx, e, func(ctx context.Context) ([]string, error) { return e.ledger.Completed(ctx, e.run.Token) })
	} else {
		err = e.retry(ctx, func(ctx context.Context) error { return e.ledger.NoteLaunch(ctx, e.run.Token) })
	}
	if err != nil {
		return err
	}
	tallies, err := e.readTallies(ctx)
	if err != nil {
		return err
	}
	if err := e.retry(ctx, func(ctx context.Context) error { return e.run.Start(ctx, tallies) }); err != nil {
		return err
	}
	return e.forgetOnlyRejects(ctx)
}

func (e *execution) listen(ctx context.Context, rows []ledger.Step) error {
	for _, row := range rows {
		if e.root.ChunkStep(row.Name) == nil {
			continue
		}
		publisher, err := e.queue.Listen(ctx, row.ID, e.run.ID)
		if err != nil {
			return err
		}
		e.publishers[row.Name] = publisher
	}
	return nil
}

func (e *execution) owner(row ledger.Step) ledger.Owner {
	return ledger.Owner{StepRef: ledger.StepRef{Ledger: e.ledger, Step: row.ID, Epoch: e.run.ID}, LockWait: e.tuning.StallTimeout}
}

func (e *execution) readTallies(ctx context.Context) ([]ledger.Tally, error) {
	tallies, err := retry(ctx, e, func(ctx context.Context) ([]ledger.Tally, error) { return e.ledger.Tallies(ctx, e.run.Token) })
	if err == nil {
		e.stats.setTallies(tallies)
	}
	return tallies, err
}

func (e *execution) announce() {
	message := "starting"
	if e.run.Previous != 0 {
		message = fmt.Sprintf("resuming after execution %d, with %s records done", e.run.Previous, humanize.Comma(e.stats.counts("").Records()))
	}
	e.log.Info(message+"; writing to "+e.store.Target().Location, "instance", e.run.Instance)
}

// checkUnchanged refuses a job that is no longer the one whose work is committed.
func (e *execution) checkUnchanged() error {
	for name, row := range e.rows {
		if row.Checkpoint.V.Records() == 0 && row.State != ledger.Done {
			continue
		}
		if row.State != ledger.Done && e.root.ChunkStep(name) == nil {
			return e.refuseChange(fmt.Errorf("the job no longer has the chunk step %s, which is half done", name))
		}
		if err := param.CheckShaping(e.params, row.Spec.V.Params, e.addedSince(row.Spec.V)...); err != nil {
			return e.refuseParameters(err)
		}
	}
	return nil
}

// addedSince lists the refinable parameters that this launch has, and the step's last had not.
func (e *execution) addedSince(last ledger.StepSpec) []string {
	isSet := func(params map[string]string, name string) bool { return cmp.Or(params[name], "false") != "false" }
	now := e.params.Storable()
	return slices.DeleteFunc(slices.Clone(e.options.Refinable), func(name string) bool { return isSet(last.Params, name) || !isSet(now, name) })
}

// refuseParameters is refuseChange with the way out that the built-in jobs have.
func (e *execution) refuseParameters(change error) error {
	if e.options.Refinable == nil {
		return e.refuseChange(change)
	}
	return refusal{fmt.Errorf("%w. If only bad records need the change, finish without it by --skip-limit, save them by 'rejects --out FILE', and load that with it", e.refuseChange(change))}
}

func (e *execution) refuseChange(change error) error {
	return refusal{fmt.Errorf("%w. %s records are in. Undo the change and run the same command, or keep those rows and give the instance up with 'abandon %d'",
		change, humanize.Comma(e.stats.counts("").Records()), e.run.ID)}
}
