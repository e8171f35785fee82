package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Check implements [chunk.Checker]. It plans the writing, and refuses a restart
// on a table that is no longer the one that holds the committed records.
func (w Writer) Check(ctx context.Context, step *chunk.Control) error {
	if w.Remote != nil {
		return w.remote().Check(ctx, step)
	}
	if w.Mode < Append || w.Mode > Sync {
		return errs.Usage(fmt.Errorf("table %s: %s is unknown", w.Name, w.Mode))
	}
	s, err := w.open(step)
	if err != nil {
		return err
	}
	table, err := s.describeToPlan(ctx)
	if err != nil {
		return err
	}
	name := w.Name
	if table != nil {
		name = table.SQL()
	}
	if err := jobctx.ClaimTable(ctx, name, w.Mode == Append); err != nil {
		return err
	}
	if err := s.checkNotOvertaken(ctx, table); err != nil {
		return err
	}
	var l *load
	old, _ := planValue.Get(ctx)
	switch {
	case !step.Prepared:
		l, err = s.plan(ctx, table)
	case jobctx.FailedAtBadRecord(ctx):
		err = errs.Mark(chunk.ErrStartOver, errors.New("its rows were only staged, and the input may have been fixed since"))
	case step.Committed == 0:
		l, err = s.checkUncommitted(ctx, table, s.bind(ctx, old))
	default:
		l, err = s.checkCommitted(ctx, table, s.bind(ctx, old))
	}
	if err != nil {
		return err
	}
	return l.save(ctx)
}

// checkUncommitted follows a launch that prepared but committed nothing, after
// which the user is free to change anything.
func (s session) checkUncommitted(ctx context.Context, table *sqldb.Table, old *load) (*load, error) {
	if old == nil || table == nil || table.SQL() != old.Table || old.Shape != shapeOf(table) || s.step.NoCreate {
		return nil, chunk.ErrStartOver
	}
	same, err := old.isSameTable(ctx, table)
	if err != nil {
		return nil, err
	}
	empty, err := s.tx.IsEmpty(ctx, old.Table)
	if err != nil {
		return nil, err
	}
	truncated, err := old.wasTruncated(ctx)
	if err != nil {
		return nil, err
	}
	if !same || !empty || truncated {
		return nil, chunk.ErrStartOver
	}
	// Starting over would forget that the table is this step's own, and would
	// hold the corrected input to the columns of the faulty one.
	fresh, err := s.plan(ctx, nil)
	if err != nil {
		return nil, err
	}
	if fresh.Create != old.Create {
		l := s.bindCopy(ctx, *old.Plan)
		l.Given, l.Recreate = fresh.Given, true
		return l, nil
	}
	columns, err := s.columnsOfCreated(ctx, table, fresh.Given)
	if err != nil {
		return nil, err
	}
	l, err := s.planExisting(ctx, table, columns)
	if err != nil {
		return nil, err
	}
	if l.WriterMode() != old.WriterMode() || l.Staged != old.Staged || l.Implicit != old.Implicit || l.checkHelper(ctx) != nil {
		return nil, chunk.ErrStartOver
	}
	l.inherit(old)
	return l, nil
}

func (s session) checkCommitted(ctx context.Context, table *sqldb.Table, old *load) (*load, error) {
	changed := func(format string, args ...any) error {
		return sqldb.Refusef("%s since %d records were committed; put that back, or %s", fmt.Sprintf(format, args...), s.step.Committed, errs.StartAfresh)
	}
	switch {
	case old == nil:
		return nil, changed("the step's writer has changed")
	case table == nil && s.Name == old.Name:
		return nil, changed("table %s has been dropped", s.Name)
	case table == nil || table.SQL() != old.Table:
		return nil, changed("the table has changed from %s to %s", old.Table, s.Name)
	case s.Mode != old.WriterMode():
		return nil, changed("the mode has changed from %s to %s", old.WriterMode(), s.Mode)
	case s.Atomic != old.Atomic():
		return nil, changed("atomic has changed from %t to %t", old.Atomic(), s.Atomic)
	}
	if err := s.checkStageIsKept(ctx, old); err != nil {
		return nil, err
	}
	same, err := old.isSameTable(ctx, table)
	if err != nil {
		return nil, err
	}
	if !same && !old.Staged { // staged rows are safe, and a truncate empties the new table too
		return nil, changed("table %s has been dropped and created again", s.Name)
	}
	if truncated, err := old.wasTruncated(ctx); err != nil {
		return nil, err
	} else if truncated {
		return nil, changed("another job has truncated table %s", s.Name)
	}
	if err := old.recoverLoss(ctx, table); err != nil {
		return nil, err
	}
	if emptied, err := s.wasEmptied(ctx, old, table); err != nil {
		return nil, err
	} else if emptied {
		return nil, changed("table %s has been emptied", s.Name)
	}
	for _, name := range old.Names() {
		if _, ok := table.Column(name); !ok {
			return nil, changed("column %q of table %s has been dropped or renamed", name, s.Name)
		}
	}
	l, err := s.plan(ctx, table)
	switch {
	case err != nil:
		return nil, err
	case !slices.Equal(l.Key, old.Key):
		return nil, changed("the key has changed from (%s) to (%s)", strings.Join(old.Key, ", "), strings.Join(l.Key, ", "))
	case l.Staged && !sqldb.SameSet(l.Names(), old.Names()):
		return nil, changed("the columns have changed from (%s) to (%s)", strings.Join(old.Names(), ", "), strings.Join(l.Names(), ", "))
	}
	if err := l.checkHelper(ctx); errors.Is(err, errNoHelper) {
		return nil, changed("%v", err)
	} else if err != nil {
		return nil, err
	}
	l.inherit(old)
	if table.ID != 0 {
		l.Identity, err = l.identityOf(ctx, table) // a restore gives new numbers
		l.Identity.CrashMarker = old.Identity.CrashMarker
	}
	return l, err
}

func (l *load) inherit(old *load) {
	l.Identity, l.Create, l.Shape, l.StageBuilt = old.Identity, old.Create, old.Shape, old.StageBuilt
}

var errNoHelper = errors.New("has been dropped")

func (l *load) checkHelper(ctx context.Context) error {
	if l.Shared != nil {
		return l.checkSharedRows(ctx)
	}
	if l.Staged {
		if err := l.checkExists(ctx, l.Stage); err != nil {
			return err
		}
	}
	if l.NeedsKeys() {
		return l.checkExists(ctx, l.Keys)
	}
	return nil
}

func (l *load) checkExists(ctx context.Context, name string) error {
	helper, err := l.Tx.Describe(ctx, name)
	if err == nil && helper == nil {
		return fmt.Errorf("the helper table %s %w", name, errNoHelper)
	}
	return err
}

// shapeOf changes when the user alters a table's columns or constraints.
func shapeOf(table *sqldb.Table) string {
	return fmt.Sprint(sqldb.Join(table.Columns, ",", func(c sqldb.Column) string {
		return fmt.Sprint(c.Name, " ", c.Type, c.NotNull, c.HasDefault)
	}), table.Constraints, table.Triggered)
}
