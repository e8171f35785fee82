package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file finds rows that have left a table while the ledger still counts them as
// written: the table was replaced, truncated or emptied, or was unlogged in a crash.

func errReplaced(plan *sqldb.Plan) error {
	return errs.Advise(fmt.Errorf("table %s was dropped or replaced while the job ran", plan.Name), errs.StartAfresh)
}

// identify notes which table the rows go to, and watches it.
func (l *load) identify(ctx context.Context, target *Target) (err error) {
	if l.Identity, err = l.identityOf(ctx, target.table); err != nil {
		return err
	}
	return l.watchForLoss(ctx, target)
}

func (l *load) identityOf(ctx context.Context, table *sqldb.Table) (id sqldb.TableIdentity, err error) {
	l.Tx.Foresee(ctx, func(ctx context.Context) { _, _ = l.loader.Identify(ctx, table) })
	truncation, err := ledger.LastTruncation(ctx, l.Tx, l.Table)
	if err == nil {
		id, err = l.loader.Identify(ctx, table)
	}
	id.Truncation = truncation
	return id, err
}

// isSameTable goes by the table's ID, which only counts while the ledger has the one
// that it had: restoring a dump renumbers both. Without an ID it goes by the mark.
func (l *load) isSameTable(ctx context.Context, table *sqldb.Table) (same bool, err error) {
	switch {
	case table.ID != 0:
		now, err := l.loader.Identify(ctx, table)
		return now.Table == l.Identity.Table || now.Ledger != l.Identity.Ledger, err
	case !l.Identity.Marked:
		return true, nil
	}
	err = l.Tx.GetContext(ctx, &same, l.loader.Statements().FindMark, l.Mark, table.Name)
	return same, err
}

// watchForLoss notes what will later show that the table has lost rows.
func (l *load) watchForLoss(ctx context.Context, target *Target) error {
	if l.Identity.RowsSeenID = ""; (l.Triggered || target.table.View) && !l.Staged && !target.table.Unreadable {
		l.Identity.RowsSeenID = l.StepID
	}
	if !l.Tx.DB.Dialect.HasUnloggedTables() {
		return nil
	}
	l.Identity.CrashMarker, l.Identity.Unlogged, l.Identity.Storage = l.StepID, target.lineage.Unlogged, target.lineage.Storage
	return ledger.SetCrashMarker(ctx, l.Tx, l.StepID)
}

// checkStillThere keeps a job from completing when its rows are gone.
func (l *load) checkStillThere(ctx context.Context, target *Target) error {
	l.Tx.Foresee(ctx, func(ctx context.Context) { _, _ = l.wasTruncated(ctx) })
	if same, err := l.isSameTable(ctx, target.table); err != nil {
		return err
	} else if !same {
		return errReplaced(l.Plan)
	}
	if truncated, err := l.wasTruncated(ctx); err != nil {
		return err
	} else if truncated {
		return errs.Advise(fmt.Errorf("another job truncated table %s while this one ran", l.Name), errs.StartAfresh)
	}
	return l.checkNoLoss(ctx, target)
}

// wasTruncated reports whether another step has emptied the table since this
// one was prepared. Staged rows are safe from that.
func (l *load) wasTruncated(ctx context.Context) (bool, error) {
	if l.Staged {
		return false, nil
	}
	last, err := ledger.LastTruncation(ctx, l.Tx, l.Table)
	return last != l.Identity.Truncation, err
}

// wasEmptied catches the user who clears a half-loaded table to begin again, and
// would get only the other half.
func (s session) wasEmptied(ctx context.Context, l *load, table *sqldb.Table) (bool, error) {
	if jobctx.Written(ctx, s.step.Written) == 0 || l.Staged || table.Unreadable {
		return false, nil
	}
	if l.Triggered || table.View {
		if seen, err := ledger.RowsSeen(ctx, s.tx, l.StepID); !seen {
			return false, err
		}
	}
	if found, err := s.Entry(ctx, s.step, "").FoundEmptied(ctx, s.tx); found || err != nil {
		return found, err
	}
	return s.tx.IsEmpty(ctx, l.Table)
}

var errCrashed = errors.New("PostgreSQL has crashed or failed over")

// checkNoCrash fails with errCrashed if the table is unlogged and has been reset.
func (l *load) checkNoCrash(ctx context.Context, unlogged bool) error {
	if !unlogged || l.Identity.CrashMarker == "" {
		return nil
	}
	crashed, err := ledger.CrashedSinceMarker(ctx, l.Tx, l.Identity.CrashMarker)
	if crashed {
		return fmt.Errorf("%w, and table %s has lost its rows as it is UNLOGGED", errCrashed, l.Name)
	}
	return err
}

func adviseOnCrash(err error) error {
	if errors.Is(err, errCrashed) {
		return errs.Advise(err, errs.Sprintf("%s loads it again from the start", errs.Setting{Flag: "the same command", Field: "a restart"}))
	}
	return err
}

// checkNoLoss fails if a crash or someone's TRUNCATE has taken rows of this step.
func (l *load) checkNoLoss(ctx context.Context, target *Target) error {
	if l.Staged || l.step.Committed == 0 {
		return nil
	}
	if err := l.checkNoCrash(ctx, target.lineage.Unlogged); err != nil {
		return adviseOnCrash(err)
	}
	// VACUUM FULL replaces the files too, so only a count can tell. It says nothing
	// where a record need not make a row of its own.
	if l.Identity.Storage == "" || l.Identity.Storage == target.lineage.Storage || l.Mode == Upsert || l.Triggered || target.table.View || target.table.Unreadable {
		return nil
	}
	written, err := ledger.Written(ctx, l.Tx, ledgerID(l.step))
	if err != nil {
		return err
	}
	written = jobctx.Written(ctx, written)
	var rows int64
	if err := l.Tx.GetContext(ctx, &rows, "SELECT count(*) FROM "+l.Table); err != nil || rows >= written {
		return err
	}
	return errs.Advise(fmt.Errorf("table %s has been truncated: it has %s of the %s rows that were written", l.Name, humanize.Comma(rows), humanize.Comma(written)), errs.StartAfresh)
}

// recoverLoss starts a step over after a crash, if that repeats no row.
func (l *load) recoverLoss(ctx context.Context, table *sqldb.Table) error {
	target := targetOf(table)
	loss := l.checkNoCrash(ctx, target.lineage.Unlogged && !l.Staged)
	if !errors.Is(loss, errCrashed) {
		return cmp.Or(loss, l.checkNoLoss(ctx, target))
	}
	if jobctx.InsideUserWriter(ctx) {
		return errs.Advise(sqldb.Refusef("%w, and starting over could repeat what the step's own writer has done elsewhere", loss), errs.StartAfresh)
	}
	if l.Mode == Append {
		if empty, err := target.IsEmpty(ctx, l.Tx); err != nil {
			return err
		} else if !empty {
			return errs.Advise(sqldb.Refusef("%w, but it is not empty, so loading again could repeat some", loss), errs.Sprintf("empty it, and %s", errs.RunSame))
		}
	}
	return errs.Mark(chunk.ErrStartOver, loss)
}

// isAuditable reports whether the table can be identified after its step is done. A
// mark is dropped by then.
func (t *Target) isAuditable() bool { return t.table.ID != 0 }

// Audit refuses if the table that a completed step wrote to is gone, as a nil one
// is, or was lost in a crash. Rows that someone has deleted are their affair. The
// context has the step's values, unless they have been pruned.
func (t *Target) Audit(ctx context.Context, tx sqldb.Tx, name string) error {
	if t == nil {
		return sqldb.Refusef("table %s has been dropped", name)
	}
	plan, planned := planValue.Get(ctx)
	if !planned || !t.isAuditable() || plan.Staged && plan.Identity.CrashMarker == "" {
		return nil
	}
	l := session{tx: tx, step: &chunk.Control{}}.bind(ctx, plan)
	if same, err := l.isSameTable(ctx, t.table); err != nil {
		return err
	} else if !same {
		return sqldb.Refusef("table %s has been dropped and created again", name)
	}
	err := l.checkNoCrash(ctx, l.Identity.Unlogged)
	if errors.Is(err, errCrashed) {
		return errs.Refuse(err)
	}
	return err
}
