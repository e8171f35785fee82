package table

import (
	"context"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Target is a table that exists, as the ledger knows it.
type Target struct {
	ledger.Table
	table   *sqldb.Table
	lineage sqldb.Lineage
}

func targetOf(table *sqldb.Table) *Target {
	l := table.Lineage
	return &Target{ledger.Table{Name: l.Name, Parents: l.Parents, Children: l.Children}, table, l}
}

// FindTarget is [sqldb.Describe] for the ledger.
func FindTarget(ctx context.Context, tx sqldb.Tx, name string) (*Target, error) {
	if connector.IsRemote(name) {
		return remoteTarget(name), nil
	}
	table, err := tx.Describe(ctx, name)
	if table == nil {
		return nil, err
	}
	return targetOf(table), nil
}

// Target returns the table that the step has prepared.
func (w Writer) Target(ctx context.Context, tx sqldb.Tx) (*Target, error) {
	if w.Remote != nil {
		return remoteTarget(w.Name), nil
	}
	plan, err := w.prepared(ctx)
	if err != nil {
		return nil, err
	}
	return findPlanned(ctx, tx, plan)
}

func findPlanned(ctx context.Context, tx sqldb.Tx, plan *sqldb.Plan) (*Target, error) {
	target, err := FindTarget(ctx, tx, plan.Table)
	if target == nil && err == nil {
		return nil, errReplaced(plan)
	}
	return target, err
}

// IsEmpty reports whether the table is known to have no rows.
func (t *Target) IsEmpty(ctx context.Context, tx sqldb.Tx) (bool, error) {
	if t.table.Unreadable {
		return false, nil
	}
	return tx.IsEmpty(ctx, t.table.SQL())
}

// Entry is the writer as the ledger knows it, given the table's name there.
func (w Writer) Entry(ctx context.Context, step *chunk.Control, table string) ledger.Writer {
	id := ledgerID(step)
	return ledger.Writer{
		Step: id, Member: step.StepID[len(id):], Instance: jobctx.From(ctx).Execution.LedgerInstance, Execution: step.Execution,
		Table: table, Mode: ledger.Mode(w.Mode.String()), Wrote: !w.Staged(ctx),
	}
}

// ledgerID is the step's id without the suffix of one of several writers.
func ledgerID(step *chunk.Control) string {
	id, _, _ := strings.Cut(step.StepID, "_")
	return id
}

// isFresh reports whether the step is as good as new: nothing of it is committed,
// and the user has asked for this load, not for an old execution to go on.
func (s session) isFresh(ctx context.Context) bool {
	return s.step.Committed == 0 && !jobctx.From(ctx).Execution.ResumedByID
}

// checkNotOvertaken refuses to go on after a later load has written to the table.
func (s session) checkNotOvertaken(ctx context.Context, table *sqldb.Table) error {
	if table == nil || s.isFresh(ctx) {
		return nil
	}
	target := targetOf(table)
	return s.Entry(ctx, s.step, target.Name).CheckOrder(ctx, s.tx, target.Table)
}

// take makes the step a writer of the table, before anything in that is changed.
func (s session) take(ctx context.Context, l *load, target *Target) error {
	if err := jobctx.ClaimForItem(ctx, "the table "+target.table.SQL(), s.Mode == Truncate); err != nil {
		return err
	}
	entry := s.Entry(ctx, s.step, target.Name)
	entry.Wrote = !l.Staged || l.TruncatesFirst()
	if err := entry.Take(ctx, s.tx, target.Table, s.isFresh(ctx)); err != nil || target.table.Unreadable {
		return err
	}
	return entry.NoteIfEmpty(ctx, s.tx, target.Table, target.table.SQL())
}

// noteTruncation tells the steps that have rows in the table that they are gone.
// Nothing in the table shows it, once this step has filled it again.
func (s session) noteTruncation(ctx context.Context, l *load, target *Target) error {
	if err := s.Entry(ctx, s.step, target.Name).Truncated(ctx, s.tx, target.Table); err != nil {
		return err
	}
	return ledger.NoteTruncation(ctx, s.tx, l.Table, l.StepID)
}
