package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
)

// discardRows is what a fence does with provisional chunks, whose output may have gone with
// their process. It takes back all that they committed, and counts that as rollbacks. The
// carried spans are of other epochs, and stay.
func discardRows(ctx context.Context, tx sqldb.Tx, step *Step, chunks []chunkRow) error {
	if len(chunks) == 0 {
		return nil
	}
	epoch := chunks[0].Epoch
	var sum tally.Counts
	for _, c := range chunks {
		sum = sum.Plus(c.Counts)
	}
	runs := checkpoint.Checkpoint{}.FoldAll(spansOf(chunks))
	for _, run := range append(runs.Carried, runs.Prefix) {
		if err := tx.Run(ctx, `DELETE FROM meta.tranche_part WHERE step_id = $1 AND position >= $2 AND position < $3`, step.ID, run.Start, run.End()); err != nil {
			return err
		}
	}
	if sum.Rejected() > 0 { // or it would wait for the total's lock in vain
		err := tx.Run(ctx, `DELETE FROM meta.tranche_reject WHERE step_id = $1 AND epoch = $2 AND position >= $3`, step.ID, epoch, chunks[0].Start)
		if err != nil {
			return err
		}
		err = tx.Run(ctx, `UPDATE meta.tranche_reject_total SET rejected = rejected - $2 WHERE instance_token = $1`, step.RejectTotal(), sum.Rejected())
		if err != nil {
			return err
		}
	}
	if err := addTally(ctx, tx, step.ID, epoch, tally.Counts{Rollbacks: sum.Rollbacks + sum.Commits}); err != nil {
		return err
	}
	return deleteFrom(ctx, tx, step.ID, "tranche_chunk")
}
