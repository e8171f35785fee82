package manager

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
)

// takeOver makes this execution the only one that can write. The order matters:
// replies are listened for before anything else happens, and a dead execution is
// only declared FAILED once no chunk of its can commit.
func (e *execution) takeOver() error {
	ctx := e.signals.reading
	if e.run.PreviousDied {
		ctx = e.signals.closing // even a stop has to wait for its fence
	}
	err := e.reportingHoldUps(ctx, e.fence)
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

// register returns all of the instance's steps, in the order of their names.
func (e *execution) register(ctx context.Context, steps []*graph.Step) ([]ledger.Step, error) {
	var wanted []ledger.Registration
	for _, step := range steps {
		wanted = append(wanted, ledger.Registration{Name: step.Name, Again: step.Rules.RunAgain})
	}
	launch := ledger.Launch{Instance: e.run.Token, Epoch: e.run.ID, First: e.run.IsFirst()}
	return retry(ctx, e.caller, func(ctx context.Context) ([]ledger.Step, error) { return e.ledger.Register(ctx, launch, wanted) })
}

// fenceStep has nothing to do for a row that this execution has just added.
func (e *execution) fenceStep(ctx context.Context, row ledger.Step) (ledger.Step, error) {
	if row.Epoch == e.run.ID && !row.Prepared {
		return row, nil
	}
	return retry(ctx, e.caller, e.owner(row).Fence)
}

func (e *execution) fence(ctx context.Context) error {
	rows, err := e.register(ctx, e.root.Steps())
	if err != nil {
		return err
	}
	for _, row := range rows {
		if step := e.root.ChunkStepOf(row.Name, nil); step != nil {
			if err := e.listen(ctx, step, row); err != nil {
				return err
			}
		}
	}
	for _, row := range rows {
		if e.rows[row.Name], err = e.fenceStep(ctx, row); errors.Is(err, ledger.ErrFenced) {
			return fmt.Errorf("%w; if the job repository was put back to an earlier state, abandon this instance", err)
		} else if err != nil {
			return fmt.Errorf("cannot take step %s over: %w", row.Name, err)
		}
	}
	tallies, err := e.inherit(ctx)
	if err != nil {
		return err
	}
	if err := e.retry(ctx, func(ctx context.Context) error { return e.run.Start(ctx, tallies) }); err != nil {
		return err
	}
	err = e.startOverWhereDue(ctx)
	for _, row := range e.rows {
		e.targets.note(row)
	}
	return err
}

// inherit takes note of what earlier executions have done, and returns their counts.
func (e *execution) inherit(ctx context.Context) (tallies []ledger.Tally, err error) {
	if e.run.IsFirst() {
		return e.stats.refreshTallies(func() ([]ledger.Tally, error) { return nil, nil })
	}
	e.completed, err = retry(ctx, e.caller, func(ctx context.Context) ([]string, error) { return e.ledger.Completed(ctx, e.run.Token) })
	if err != nil {
		return nil, err
	}
	if tallies, err = e.readTallies(ctx); err != nil {
		return nil, err
	}
	return tallies, e.creditDoneSteps(ctx)
}

// creditDoneSteps keeps the steps that a dead manager had finished from failing with its execution.
func (e *execution) creditDoneSteps(ctx context.Context) error {
	var done []string
	for name, row := range e.rows {
		if row.State == ledger.Done {
			done = append(done, name)
		}
	}
	if len(done) == 0 {
		return nil
	}
	return e.retry(ctx, func(ctx context.Context) error { return e.run.CompleteSteps(ctx, done) })
}

// chunkStepOf returns nil if the job has no such step.
func (e *execution) chunkStepOf(row ledger.Step) *graph.Step {
	return e.root.ChunkStepOf(row.Name, row.Spec.V.Within)
}

func (e *execution) owner(row ledger.Step) ledger.Owner {
	return ledger.Owner{StepRef: ledger.StepRef{Ledger: e.ledger, Step: row.ID, Epoch: e.run.ID}, LockWait: e.tuning.StallTimeout}
}

func (e *execution) readTallies(ctx context.Context) ([]ledger.Tally, error) {
	return e.stats.refreshTallies(func() ([]ledger.Tally, error) {
		return retry(ctx, e.caller, func(ctx context.Context) ([]ledger.Tally, error) { return e.ledger.Tallies(ctx, e.run.Token) })
	})
}

func (e *execution) announce() {
	message := "starting"
	if !e.run.IsFirst() {
		message = fmt.Sprintf("resuming after execution %d, with %s records done", e.run.Previous, humanize.Comma(e.stats.counts("").Records()))
	}
	e.log.Info(message+"; writing to "+e.store.Target().Location, "instance", e.run.Instance)
}
