package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file chooses where an upsert's keys and staged rows are kept. Helper tables of the
// step's own are quicker, and the ledger's shared ones serve a step that may create none.

// helperAccess is what a step can do for helper tables.
type helperAccess struct{ shared, possible bool }

func (l *load) helperAccess(ctx context.Context) (helperAccess, error) {
	rights, err := l.loader.HelperRights(ctx)
	own := rights.Create && !l.NoCreate
	if old, ok := planValue.Get(ctx); ok && old.NeedsHelper() && l.step.Committed > 0 { // what is kept stays where it is
		return helperAccess{shared: old.Shared != nil, possible: true}, err
	}
	if !own && !rights.Shareable && l.NeedsHelper() && err == nil {
		err = sqldb.Refusef("in this database an upsert or atomic write needs a helper table, which %s forbids; %s", errs.NoCreate,
			errs.Setting{Flag: "drop the flag", Field: "clear that field"})
	}
	return helperAccess{shared: !own && rights.Shareable, possible: own || rights.Shareable && rights.Temporary}, err
}

// planHelpers follows planOrder, which may find that the rows must be staged.
func (l *load) planHelpers(ctx context.Context, access helperAccess) {
	if access.shared && l.NeedsHelper() {
		id := ledgerID(l.step)
		l.Shared = &sqldb.SharedPlan{Step: id, Member: l.StepID[len(id):]}
		jobctx.RequireRevision(ctx, jobctx.RevisionNightly)
	}
}

// gather comes before a finishing transaction reads a plan's helpers. It makes sure that
// shared rows are still there, and makes the Stage of them.
func (l *load) gather(ctx context.Context) error {
	if l.Shared == nil {
		return nil
	}
	switch err := l.checkSharedRows(ctx); {
	case errors.Is(err, errNoHelper):
		return errs.Advise(err, errs.StartAfresh)
	case err != nil || !l.Staged:
		return err
	}
	if err := l.loader.SharedHelper().Gather(ctx); err != nil {
		return l.errUnfit(err)
	}
	return nil
}

// checkSharedRows fails with errNoHelper if the step has lost what it has kept.
func (l *load) checkSharedRows(ctx context.Context) error {
	exists, err := l.loader.SharedHelper().Exists(ctx)
	if err == nil && !exists {
		return errs.Mark(errNoHelper, fmt.Errorf("what the ledger's helper tables held for table %s has been deleted", l.Name))
	}
	return err
}

// resumeShared brings the shared rows up to date with the table and the input.
func (l *load) resumeShared(ctx context.Context, shift sqldb.Shift) error {
	helper := l.loader.SharedHelper()
	if l.Staged && l.StageDDL[0] != l.StageBuilt[0] {
		if err := helper.Restage(ctx); err != nil {
			return l.errUnfit(err)
		}
		l.StageBuilt = l.StageDDL
	}
	return helper.Shift(ctx, shift)
}

func (l *load) errUnfit(err error) error {
	return fmt.Errorf("the rows staged in %s do not fit table %s as it is now: %w", l.stagedIn(), l.Name, sqldb.WithDetail(err))
}

// stagedIn is where a user finds the staged rows.
func (l *load) stagedIn() string {
	if l.Shared != nil {
		return l.loader.SharedHelper().StagedIn()
	}
	return l.Stage
}
