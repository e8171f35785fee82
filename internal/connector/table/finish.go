package table

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// Finish implements [chunk.Finisher]. It publishes what is staged, or makes sure
// that what was written is still there, and drops the helper tables.
func (w Writer) Finish(ctx context.Context, step *chunk.Control) error {
	p, err := w.prepared(ctx)
	if err != nil {
		return err
	}
	table, err := p.describe(ctx, step)
	if err != nil {
		return err
	}
	l, err := lineageOf(ctx, step.Tx, table)
	if err != nil {
		return err
	}
	empties, err := p.mustEmpty(ctx, step, table)
	if err != nil {
		return err
	}
	if p.Staged {
		if err := p.publish(ctx, step, empties); err != nil {
			return fmt.Errorf("cannot publish to table %s, which is unchanged: %w; mend the table, or the rows staged in %s, and run the job again",
				w.Name, WithDetail(err), p.Stage)
		}
	}
	// After the publishing, as this holds up the table's other writers.
	if err := w.Entry(ctx, step, l.Name).Finish(ctx, ledgerTx(ctx, step), l.Table); err != nil {
		return err
	}
	if p.Staged {
		err = w.notePublished(ctx, step, *p, table, l, empties)
	} else if err = p.checkStillThere(ctx, step, table); err == nil {
		err = p.checkNoLoss(ctx, step, table, l)
	}
	if err != nil || step.NoCreate && !p.needsHelper() {
		return err
	}
	return run(ctx, step.Tx, p.dropHelpers()...)
}

// notePublished records which table the staged rows have gone to. It need not be
// the one that was there when they were staged.
func (w Writer) notePublished(ctx context.Context, step *chunk.Control, p plan, table *Table, l lineage, emptied bool) (err error) {
	if emptied {
		err = w.noteTruncation(ctx, step, &p, l)
	}
	if err != nil || p.Dialect != sqldb.Postgres {
		return err
	}
	if p.Identity, err = p.identify(ctx, step, table); err != nil {
		return err
	}
	if err := p.watchForLoss(ctx, step, table, l); err != nil {
		return err
	}
	return planValue.Set(ctx, &p)
}
