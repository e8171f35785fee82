package table

import (
	"context"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// ledgerTx is the step's transaction, for the ledger's statements.
func ledgerTx(ctx context.Context, step *chunk.Control) sqldb.Tx {
	return sqldb.Tx{Tx: step.Tx, DB: jobctx.From(ctx).Target}
}

// ledgerID is the step's id without the suffix of one of several writers.
func ledgerID(step *chunk.Control) string {
	id, _, _ := strings.Cut(step.StepID, "_")
	return id
}

// Entry is the writer as the ledger knows it, given the table's name there.
func (w Writer) Entry(ctx context.Context, step *chunk.Control, table string) ledger.Writer {
	id := ledgerID(step)
	return ledger.Writer{
		Step: id, Member: step.StepID[len(id):], Instance: jobctx.From(ctx).Instance, Execution: step.Execution,
		Table: table, Mode: ledger.Mode(w.Mode.String()), Wrote: !w.Staged(ctx),
	}
}

// Staged reports whether the rows reach the table only when the step finishes.
func (w Writer) Staged(ctx context.Context) bool {
	p, planned := planValue.Get(ctx)
	return w.Atomic || planned && p.Staged
}

// isFresh reports whether the step is as good as new: nothing of it is committed,
// and the user has asked for this load, not for an old execution to go on.
func isFresh(ctx context.Context, step *chunk.Control) bool {
	return step.Committed == 0 && !jobctx.From(ctx).Restart
}

// checkOrder refuses to go on after a later load has overtaken this one.
func (w Writer) checkOrder(ctx context.Context, step *chunk.Control, table *Table) error {
	if table == nil || isFresh(ctx, step) {
		return nil
	}
	l, err := lineageOf(ctx, step.Tx, table)
	if err != nil {
		return err
	}
	return w.Entry(ctx, step, l.Name).CheckOrder(ctx, ledgerTx(ctx, step), l.Table)
}

// take comes before anything in the table is changed.
func (w Writer) take(ctx context.Context, step *chunk.Control, p *plan, table *Table) (lineage, error) {
	l, err := lineageOf(ctx, step.Tx, table)
	if err != nil {
		return l, err
	}
	entry, tx := w.Entry(ctx, step, l.Name), ledgerTx(ctx, step)
	entry.Wrote = !p.Staged || p.truncatesFirst()
	if err := entry.Take(ctx, tx, l.Table, isFresh(ctx, step)); err != nil || table.Unreadable {
		return l, err
	}
	return l, entry.NoteIfEmpty(ctx, tx, l.Table, table.SQL())
}

// A Target is a table that exists, as the ledger knows it.
type Target struct {
	ledger.Table
	table *Table
}

// FindTarget is [Describe] for the ledger.
func FindTarget(ctx context.Context, tx sqldb.Tx, name string) (*Target, error) {
	table, err := Describe(ctx, tx.Tx, name)
	if table == nil {
		return nil, err
	}
	l, err := lineageOf(ctx, tx.Tx, table)
	return &Target{l.Table, table}, err
}

// Target returns the table that the step has prepared.
func (w Writer) Target(ctx context.Context, tx sqldb.Tx) (*Target, error) {
	p, err := w.prepared(ctx)
	if err != nil {
		return nil, err
	}
	target, err := FindTarget(ctx, tx, p.Table)
	if target == nil && err == nil {
		return nil, p.replaced()
	}
	return target, err
}

// IsEmpty reports whether the table is known to have no rows.
func (t *Target) IsEmpty(ctx context.Context, tx sqldb.Tx) (bool, error) {
	if t.table.Unreadable {
		return false, nil
	}
	return isEmpty(ctx, tx.Tx, t.table.SQL())
}
