package table

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Finish implements [chunk.Finisher]. It publishes what is staged, or makes sure
// that what was written is still there, and drops the helper tables.
func (w Writer) Finish(ctx context.Context, step *chunk.Control) error {
	if w.Remote != nil {
		return w.remote().finish(ctx, step)
	}
	s, l, err := w.reopen(ctx, step)
	if err != nil {
		return err
	}
	target, err := w.Target(ctx, s.tx)
	if err != nil {
		return err
	}
	if err := l.requireStage(ctx); err != nil {
		return err
	}
	if err := l.gather(ctx); err != nil {
		return err
	}
	empties, err := l.mustEmpty(ctx, target)
	if err != nil {
		return err
	}
	err = l.withDeletion(ctx, func() error {
		if published, _ := publishedValue.Get(ctx); published || !l.Staged {
			return nil
		}
		// A group has emptied its tables, and has advice of its own.
		if err := l.publish(ctx, empties && w.Group == nil); err != nil && w.Group != nil {
			return fmt.Errorf("cannot publish to table %s: %w", w.Name, sqldb.WithDetail(err))
		} else if err != nil {
			return fmt.Errorf("cannot publish to table %s, which is unchanged: %w; fix the table, or the rows staged in %s, and run the job again",
				w.Name, sqldb.WithDetail(err), l.stagedIn())
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.finishKeys(ctx, l); err != nil {
		return err
	}
	if err := l.warnOfSequences(ctx, target.table); err != nil {
		return err
	}
	// After the publishing, as this holds up the table's other writers.
	if err := w.Entry(ctx, step, target.Name).Finish(ctx, s.tx, target.Table); err != nil {
		return err
	}
	if l.Staged {
		err = s.notePublished(ctx, s.bindCopy(ctx, *l.Plan), target, empties)
	} else {
		err = l.checkStillThere(ctx, target)
	}
	if err == nil && l.Sync != nil {
		err = s.noteTruncation(ctx, l, target)
	}
	if err != nil || step.NoCreate && !l.NeedsHelper() {
		return err
	}
	if l.Shared != nil {
		return l.loader.SharedHelper().Drop(ctx)
	}
	return l.dropHelpers(ctx)
}

// warnOfSequences moves none itself: one may be shared, or kept behind on purpose.
func (l *load) warnOfSequences(ctx context.Context, table *sqldb.Table) error {
	if !slices.ContainsFunc(table.Columns, func(c sqldb.Column) bool { return c.HasDefault && l.Writes(c.Name) }) {
		return nil
	}
	sequences, err := l.loader.LaggingSequences(ctx)
	for _, s := range sequences {
		level, state := slog.LevelWarn, "has values that its sequence has yet to hand out, so new rows would repeat them; to move it on, run"
		if s.Unsure {
			level, state = slog.LevelInfo, "has a sequence, which could not be compared with its values; if it is behind them, run"
		}
		l.Log.Log(ctx, level, fmt.Sprintf("column %q of table %s %s: %s", s.Column, l.Name, state, s.CatchUp))
	}
	return err
}

// mustEmpty reports whether publishing has to remove rows first. A table that was
// emptied at the start may have been restored since.
func (l *load) mustEmpty(ctx context.Context, target *Target) (bool, error) {
	if !l.Staged || !l.TruncatesFirst() {
		return l.Staged && l.Mode == Truncate, nil
	}
	empty, err := target.IsEmpty(ctx, l.Tx)
	return !empty, err
}

// publish moves the staged rows to the table.
func (l *load) publish(ctx context.Context, emptyFirst bool) error {
	create, drop := l.childIndexes()
	err := l.Tx.ExecAll(ctx, create...)
	if err == nil && emptyFirst {
		err = l.deleteAll(ctx)
	}
	switch {
	case err != nil:
	case l.RejectsLate:
		err = l.publishOrReject(ctx)
	default:
		err = l.loader.Publish(ctx)
	}
	if err != nil {
		return err
	}
	return l.Tx.ExecAll(ctx, drop...)
}

// deleteAll empties the table for publishing. In an atomic write, TRUNCATE would block
// readers, and show an empty table to those with an older snapshot.
func (l *load) deleteAll(ctx context.Context) error {
	statements := l.loader.Statements()
	if statements.Truncate != "" && !l.Atomic() {
		return l.Tx.ExecAll(ctx, statements.Truncate)
	}
	if err := l.Tx.ExecAll(ctx, statements.LockWriters); err != nil {
		return err
	}
	if err := l.failIfReferred(ctx); err != nil {
		return err
	}
	if err := l.Tx.ExecAll(ctx, "DELETE FROM "+l.Table); err != nil {
		return err
	}
	empty, err := l.Tx.IsEmpty(ctx, l.Table)
	if err == nil && !empty {
		return errors.New("a trigger or rule keeps DELETE from removing its old rows")
	}
	return err
}

// failIfReferred is checkNoReferrer for when it is too late to refuse the launch.
func (l *load) failIfReferred(ctx context.Context) error {
	err := l.checkNoReferrer(ctx)
	if errors.Is(err, errs.ErrRefused) {
		return errors.New(err.Error())
	}
	return err
}

// notePublished records which table the staged rows have gone to, for [Target.Audit].
// It need not be the one that was there when they were staged.
func (s session) notePublished(ctx context.Context, l *load, target *Target, emptied bool) (err error) {
	if emptied {
		err = s.noteTruncation(ctx, l, target)
	}
	if err != nil || !target.isAuditable() {
		return err
	}
	if err := l.identify(ctx, target); err != nil {
		return err
	}
	return planValue.Set(ctx, l.Plan)
}
