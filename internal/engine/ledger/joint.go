package ledger

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
)

// UpdateAll is [Owner.Update] for steps that change together, and so are all done or none.
// The owners must be in the order of their steps' names. The transaction is tagged as
// the first one's, which a take-over fences first, and so can end if it has frozen.
func UpdateAll(ctx context.Context, owners []Owner, change func(context.Context, sqldb.Tx, []*Step) error) ([]Step, error) {
	var steps []Step
	_, err := owners[0].fenced(ctx, owners[0].DB.Write, owners[0].LockWait, func(ctx context.Context, tx sqldb.Tx, first *Step) error {
		all := []*Step{first}
		for _, o := range owners[1:] {
			step, err := o.lockStep(ctx, tx)
			if err != nil {
				return err
			}
			all = append(all, &step)
		}
		for _, step := range all {
			if step.State != Done && step.Epoch != owners[0].Epoch {
				return errPutBack
			}
		}
		if first.State != Done {
			if err := change(ctx, tx, all); err != nil {
				return err
			}
		}
		steps = []Step{*first}
		for _, step := range all[1:] {
			if err := saveStep(ctx, tx, *step); err != nil {
				return err
			}
			steps = append(steps, *step)
		}
		return nil
	})
	return steps, err
}

var errPutBack = errors.New("the ledger has been put back to before this execution; run the job again")

// SetTotal makes the counts of a step that has no chunks add up to total, by giving its
// present epoch what the earlier ones lack.
func SetTotal(ctx context.Context, tx sqldb.Tx, step *Step, total tally.Counts) error {
	earlier, err := sqldb.Select[tally.Counts](ctx, tx, `SELECT `+countColumns+` FROM meta.tranche_tally WHERE step_id = $1 AND epoch <> $2`, step.ID, step.Epoch)
	if err != nil {
		return err
	}
	for _, counts := range earlier {
		total = total.Minus(counts)
	}
	if err := tx.Run(ctx, `DELETE FROM meta.tranche_tally WHERE step_id = $1 AND epoch = $2`, step.ID, step.Epoch); err != nil {
		return err
	}
	return addTally(ctx, tx, step.ID, step.Epoch, total)
}
