package manager

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// startOverWhereDue resets the steps whose records are of no use, however their last
// execution ended. None of those is in a table where it would be repeated, so the input
// and the parameters are free to change.
func (e *execution) startOverWhereDue(ctx context.Context) error {
	for name, row := range e.rows {
		tooOld, err := e.isTooOld(ctx, e.chunkStepOf(row), row)
		rebuilds, outboxErr := e.mayRebuild(ctx, row)
		switch err = cmp.Or(err, outboxErr); {
		case err != nil:
			return err
		case row.State == ledger.Done:
			continue
		case tooOld, e.options.Afresh && row.Prepared:
		case row.Context.V.MustRestage():
			e.log.Info("starting the step over, as its rows were not accepted last time", "step", name)
		case row.Spec.V.Replaces && onlyRejects(e.stats.counts(name)):
			e.log.Info("starting the step over, as it has rejected records and written none", "step", name)
		case rebuilds:
			e.log.Info("starting the step over with its new parameters; the rows that were delivered must come out the same, and are not sent again", "step", name)
		default:
			continue
		}
		if e.rows[name], err = e.startOver(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) startOver(ctx context.Context, row ledger.Step) (ledger.Step, error) {
	fresh, err := retry(ctx, e.caller, func(ctx context.Context) (ledger.Step, error) {
		ctx, cancel := context.WithTimeout(ctx, e.tuning.TaskTimeout) // it may have many staged rows to delete
		defer cancel()
		return e.owner(row).Update(ctx, ledger.StartOver)
	})
	if err == nil {
		_, err = e.readTallies(ctx)
	}
	return fresh, err
}

// noteRestage leaves the starting over to the next launch, so that the staged rows and
// the rejects can be looked at until then.
func (s *stepRun) noteRestage() {
	_, err := s.update(s.signals.closing, func(ctx context.Context, _ sqldb.Tx, step *ledger.Step) error {
		return withValues(ctx, step, jobctx.NoteRestage)
	})
	if err != nil {
		s.log.Warn("cannot record that the step must start over, so "+s.store.Say(runOnceMore)+" before you change the input", "cause", err)
	}
}
