package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Prepare implements [chunk.Preparer]. It creates or truncates the table, and
// makes the helper tables.
func (w Writer) Prepare(ctx context.Context, step *chunk.Control) error {
	if w.Remote != nil {
		return w.remote().open(ctx, step, connector.Sink.Prepare)
	}
	checked, ok := planValue.Get(ctx)
	if !ok {
		return errors.New("a table writer's Check must run before its Prepare")
	}
	s, err := w.open(step)
	if err != nil {
		return err
	}
	if checked.Table == "" {
		notes, err := NotesOnNewTable(ctx, s.tx, w.Name)
		if err != nil {
			return err
		}
		notice.LogTo(jobctx.Logger(ctx)).All(notes)
	}
	l, table, err := s.createIfMissing(ctx, s.bind(ctx, checked))
	if err != nil {
		return err
	}
	target := targetOf(table)
	if err := s.take(ctx, l, target); err != nil {
		return err
	}
	if l, table, err = s.addColumns(ctx, checked, l, table); err != nil {
		return err
	}
	if err := l.setUp(ctx, table); err != nil {
		return fmt.Errorf("cannot prepare table %s: %w", w.Name, err)
	}
	if l.Shared != nil {
		if err := l.loader.SharedHelper().Create(ctx); err != nil {
			return err
		}
	}
	if l.TruncatesFirst() {
		if err := s.noteTruncation(ctx, l, target); err != nil {
			return err
		}
		if target, err = findPlanned(ctx, s.tx, l.Plan); err != nil { // its storage is new
			return err
		}
	}
	if err := s.noteRowsBefore(ctx, l, target); err != nil {
		return err
	}
	l.StageBuilt = l.StageDDL
	if err := l.identify(ctx, target); err != nil {
		return err
	}
	if err := l.save(ctx); err != nil {
		return err
	}
	return s.opened(ctx, target)
}

func (s session) opened(ctx context.Context, target *Target) error {
	if s.Opened == nil {
		return nil
	}
	return s.Opened(ctx, s.step, s.tx, target)
}

// setUp makes the helper tables, and empties the table if that comes first.
func (l *load) setUp(ctx context.Context, table *sqldb.Table) error {
	if !l.NoCreate && l.Shared == nil {
		if err := l.dropHelpers(ctx); err != nil { // of a start that was given up
			return err
		}
	}
	var statements []string
	if l.Staged && l.Shared == nil {
		statements = append(statements, l.StageDDL...)
	}
	if l.NeedsKeys() && l.Shared == nil {
		statements = append(statements, l.loader.CreateKeys(table)...)
	}
	if l.TruncatesFirst() {
		create, drop := l.childIndexes()
		statements = slices.Concat(statements, create, []string{cmp.Or(l.loader.Statements().Truncate, "DELETE FROM "+l.Table)}, drop)
	}
	return l.Tx.ExecAll(ctx, statements...)
}

func (l *load) dropHelpers(ctx context.Context) error {
	if !l.NeedsHelper() { // there is hardly ever one to drop
		ctx = sqldb.Queuing(ctx)
	}
	return l.Tx.ExecAll(ctx, l.dropStage(l.Stage)+"; DROP TABLE IF EXISTS "+l.Keys, l.loader.Statements().DropMark)
}

// dropStage drops the stage as it was built. One of the first release repeats
// the table's foreign keys.
func (l *load) dropStage(name string) string {
	if len(l.StageBuilt) > 0 && strings.Contains(l.StageBuilt[0], " FOREIGN KEY (") {
		return l.Tx.DB.Dialect.DropTable(name)
	}
	return "DROP TABLE IF EXISTS " + name
}

// Resume implements [chunk.Resumer].
func (w Writer) Resume(ctx context.Context, step *chunk.Control) error {
	if w.Remote != nil {
		return w.remote().open(ctx, step, connector.Sink.Resume)
	}
	s, checked, err := w.reopen(ctx, step)
	if err != nil {
		return err
	}
	target, err := w.Target(ctx, s.tx)
	if err != nil {
		return err
	}
	if err := s.take(ctx, checked, target); err != nil {
		return err
	}
	if checked.Recreate {
		return s.recreate(ctx, checked)
	}
	l := s.bindCopy(ctx, *checked.Plan)
	if err := l.checkNoLoss(ctx, target); err != nil { // since Check
		return err
	}
	if err := l.requireStage(ctx); err != nil { // before the marker is set anew
		return err
	}
	if err := l.watchForLoss(ctx, target); err != nil {
		return err
	}
	switch {
	case l.Shared != nil:
		err = l.resumeShared(ctx, sqldb.ShiftOf(step.Moves))
	case l.Staged:
		if err = l.restage(ctx); err == nil {
			err = s.tx.ExecAll(ctx, sqldb.ShiftOf(step.Moves).Update(l.Stage))
		}
	case l.Mode == Upsert:
		err = l.loader.ResumeKeys(ctx, sqldb.ShiftOf(step.Moves))
	}
	if err != nil {
		return err
	}
	if err := planValue.Set(ctx, l.Plan); err != nil {
		return err
	}
	return s.opened(ctx, target)
}

// restage rebuilds the staging table if the user has altered the real one, say by
// widening the column that a record did not fit, or if an earlier release built it.
func (l *load) restage(ctx context.Context) error {
	if slices.Equal(l.StageDDL, l.StageBuilt) {
		return nil
	}
	statements, columns := l.loader.Statements(), sqldb.QuoteAll(l.Names())+", "+sqldb.OrderColumns
	refill := "INSERT INTO " + l.Stage + " (" + columns + ") SELECT " + columns + " FROM " + statements.OldStage
	if err := l.Tx.ExecAll(ctx, slices.Concat(statements.SetStageAside, l.StageDDL, []string{refill})...); err != nil {
		return l.errUnfit(err)
	}
	if err := l.Tx.ExecAll(ctx, l.dropStage(statements.OldStage)); err != nil {
		return err
	}
	l.StageBuilt = l.StageDDL
	return nil
}
