package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file finds rows that have left a table while the ledger still
// counts them as written.

// watchForLoss notes what will later show that the table has lost rows.
func (p *plan) watchForLoss(ctx context.Context, step *chunk.Control, table *Table, l lineage) error {
	if p.Identity.Witness = ""; (p.Triggered || table.View) && !p.Staged && !table.Unreadable {
		p.Identity.Witness = step.StepID
	}
	if p.Dialect != sqldb.Postgres {
		return nil
	}
	p.Identity.Marker, p.Identity.Unlogged, p.Identity.Storage = step.StepID, l.unlogged, l.storage
	return ledger.SetCrashMarker(ctx, ledgerTx(ctx, step), step.StepID)
}

func (p *plan) noteRowsSeen(ctx context.Context, tx *sqlx.Tx) error {
	if p.Identity.Witness == "" {
		return nil
	}
	return ledger.NoteRowsSeen(ctx, sqldb.Tx{Tx: tx, DB: jobctx.From(ctx).Target}, p.Identity.Witness, p.Table)
}

// wasEmptied catches the user who clears a half-loaded table to begin again, and
// would get only the other half.
func (p *plan) wasEmptied(ctx context.Context, step *chunk.Control, table *Table) (bool, error) {
	if step.Written == 0 || p.Staged || table.Unreadable {
		return false, nil
	}
	tx := ledgerTx(ctx, step)
	if p.Triggered || table.View {
		if seen, err := ledger.RowsSeen(ctx, tx, step.StepID); !seen {
			return false, err
		}
	}
	if found, err := (Writer{}).Entry(ctx, step, "").FoundEmptied(ctx, tx); found || err != nil {
		return found, err
	}
	return isEmpty(ctx, step.Tx, p.Table)
}

var errCrashed = errors.New("PostgreSQL has crashed or failed over")

// checkNoCrash fails with errCrashed if the table is unlogged and has been reset.
func (p *plan) checkNoCrash(ctx context.Context, tx *sqlx.Tx, unlogged bool) error {
	if !unlogged || p.Identity.Marker == "" {
		return nil
	}
	crashed, err := ledger.CrashedSinceMarker(ctx, sqldb.Tx{Tx: tx, DB: jobctx.From(ctx).Target}, p.Identity.Marker)
	if crashed {
		return fmt.Errorf("%w, and table %s has lost its rows as it is UNLOGGED", errCrashed, p.Name)
	}
	return err
}

func adviseOnCrash(err error) error {
	if errors.Is(err, errCrashed) {
		return errs.Advise(err, "the same command loads it again from the start")
	}
	return err
}

// checkNoLoss fails if a crash or someone's TRUNCATE has taken rows of this step.
func (p *plan) checkNoLoss(ctx context.Context, step *chunk.Control, table *Table, l lineage) error {
	if p.Staged || step.Committed == 0 {
		return nil
	}
	if err := p.checkNoCrash(ctx, step.Tx, l.unlogged); err != nil {
		return adviseOnCrash(err)
	}
	// VACUUM FULL replaces the files too, so only a count can tell. It says nothing
	// where a record need not make a row of its own.
	if p.Identity.Storage == "" || p.Identity.Storage == l.storage || p.Mode == Upsert || p.Triggered || table.View || table.Unreadable {
		return nil
	}
	written, err := ledger.Written(ctx, ledgerTx(ctx, step), ledgerID(step))
	if err != nil {
		return err
	}
	var rows int64
	if err := step.Tx.GetContext(ctx, &rows, "SELECT count(*) FROM "+p.Table); err != nil || rows >= written {
		return err
	}
	return errs.Advise(fmt.Errorf("table %s has been truncated: it has %s of the %s rows that were written", p.Name, tally.Grouped(rows), tally.Grouped(written)), startAfresh)
}

// recoverLoss starts a step over after a crash, if that repeats no row.
func (p *plan) recoverLoss(ctx context.Context, step *chunk.Control, table *Table) error {
	l, err := lineageOf(ctx, step.Tx, table)
	if err != nil {
		return err
	}
	loss := p.checkNoCrash(ctx, step.Tx, l.unlogged && !p.Staged)
	if !errors.Is(loss, errCrashed) {
		return cmp.Or(loss, p.checkNoLoss(ctx, step, table, l))
	}
	if jobctx.IsWrapped(ctx) {
		return errs.Advise(refuse("%w, and starting over could repeat what the step's own writer has done elsewhere", loss), startAfresh)
	}
	if p.Mode == Append {
		if empty, err := (&Target{table: table}).IsEmpty(ctx, ledgerTx(ctx, step)); err != nil {
			return err
		} else if !empty {
			return errs.Advise(refuse("%w, but it is not empty, so loading again could repeat some", loss), "empty it, and run the same command")
		}
	}
	return errs.Mark(chunk.ErrStartOver, loss)
}

// Audit refuses if the table that a completed step wrote to is gone, as a nil one
// is, or was lost in a crash. Rows that someone has deleted are their affair. The
// context has the step's values, unless they have been pruned.
func (t *Target) Audit(ctx context.Context, tx sqldb.Tx, name string) error {
	if t == nil {
		return refuse("table %s has been dropped", name)
	}
	p, planned := planValue.Get(ctx)
	if !planned || p.Dialect != sqldb.Postgres || p.Staged && p.Identity.Marker == "" {
		return nil
	}
	if same, err := p.isSameTable(ctx, &chunk.Control{Tx: tx.Tx}, t.table); err != nil {
		return err
	} else if !same {
		return refuse("table %s has been dropped and created again", name)
	}
	err := p.checkNoCrash(ctx, tx.Tx, p.Identity.Unlogged)
	if errors.Is(err, errCrashed) {
		return errs.Refuse(err)
	}
	return err
}
