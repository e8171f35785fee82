// Package table writes rows to a table on PostgreSQL or SQLite: by appending,
// by replacing its contents or by upserting, at once or through a staging table.
package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Mode says what becomes of the rows that the table already has.
type Mode int

// The modes.
const (
	Append Mode = iota
	Truncate
	Upsert
)

func (m Mode) String() string {
	if m < Append || m > Upsert {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return [...]string{"append", "truncate", "upsert"}[m]
}

// ParseMode reads a mode's name. The empty name is Append.
func ParseMode(name string) (Mode, error) {
	for mode := Append; mode <= Upsert; mode++ {
		if name == mode.String() || name == "" {
			return mode, nil
		}
	}
	return 0, errs.Usage(fmt.Errorf("the mode %q is not append, truncate or upsert", name))
}

// Writer writes lines to a table. The manager plans; workers need none of the
// fields, as they are handed the plan.
type Writer struct {
	// Name is as the user typed it; see [Describe].
	Name string
	Mode Mode
	// Key is what an upsert matches rows by, by default the primary key. It is
	// also the primary key of a table that is created.
	Key []string
	// Atomic stages the rows, and publishes them in Finish.
	Atomic bool
	// Columns returns the table's columns that each line holds, in order. It runs
	// on the manager, perhaps more than once in a launch; the last call counts.
	// If existing is nil, the table is created from the result.
	Columns func(ctx context.Context, step *chunk.Control, existing *Table) ([]row.Column, error)
}

// Write implements [chunk.Writer].
func (w Writer) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	p, err := w.prepared(ctx)
	if err != nil || len(batch.Items) == 0 {
		return err
	}
	// A chunk that came after the crash would keep the step from starting over.
	if err := p.checkNoCrash(ctx, batch.Tx, p.Identity.Unlogged && !p.Staged); err != nil {
		return adviseOnCrash(err)
	}
	write := p.write
	if p.needsParentsFirst() {
		write = p.writeParentsFirst
	}
	if err := write(ctx, batch); err != nil {
		return err
	}
	return p.noteRowsSeen(ctx, batch.Tx)
}

func (p *plan) write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	onPostgres := sqldb.DialectOf(batch.Tx) == sqldb.Postgres
	switch {
	case p.Staged && onPostgres:
		return p.stagePostgres(ctx, batch)
	case p.Staged:
		return p.stageSQLite(ctx, batch)
	case p.Mode == Upsert && onPostgres:
		return p.upsertPostgres(ctx, batch)
	case p.Mode == Upsert:
		return p.upsertSQLite(ctx, batch)
	case onPostgres:
		return p.appendPostgres(ctx, batch)
	default:
		return p.appendSQLite(ctx, batch)
	}
}

// Planned returns the table's columns that each line must hold, with the
// table's kinds, once the step is prepared. Callers must not change them.
func (w Writer) Planned(ctx context.Context) ([]row.Column, error) {
	p, err := w.prepared(ctx)
	if err != nil {
		return nil, err
	}
	return p.Columns, nil
}

func (w Writer) prepared(ctx context.Context) (*plan, error) {
	p, ok := planValue.Get(ctx)
	if !ok || p.Table == "" {
		return nil, fmt.Errorf("table %s was not prepared: a writer that wraps another must forward Check, Prepare, Resume and Finish", w.Name)
	}
	return p, nil
}

// Prepare implements [chunk.Preparer]. It creates or truncates the table, and
// makes the helper tables.
func (w Writer) Prepare(ctx context.Context, step *chunk.Control) error {
	checked, ok := planValue.Get(ctx)
	if !ok {
		return errors.New("a table writer's Check must run before its Prepare")
	}
	p, table, err := w.createIfMissing(ctx, step, checked)
	if err != nil {
		return err
	}
	l, err := w.take(ctx, step, p, table)
	if err != nil {
		return err
	}
	var statements []string
	if !step.NoCreate {
		statements = p.dropHelpers() // of a start that was given up
	}
	switch {
	case p.Staged:
		statements = append(statements, p.StageDDL...)
	case p.Mode == Upsert:
		statements = append(statements, p.createKeys(table)...)
	}
	if p.truncatesFirst() {
		create, drop := p.childIndexes(step)
		statements = slices.Concat(statements, create, []string{p.Dialect.Pick("TRUNCATE ", "DELETE FROM ") + p.Table}, drop)
	}
	if err := run(ctx, step.Tx, statements...); err != nil {
		return fmt.Errorf("cannot prepare table %s: %w", w.Name, err)
	}
	if p.truncatesFirst() {
		if err := w.noteTruncation(ctx, step, p, l); err != nil {
			return err
		}
		if l, err = lineageOf(ctx, step.Tx, table); err != nil { // its storage is new
			return err
		}
	}
	p.StageBuilt = p.StageDDL
	if p.Identity, err = p.identify(ctx, step, table); err != nil {
		return err
	}
	if err := p.watchForLoss(ctx, step, table, l); err != nil {
		return err
	}
	return p.adopt(ctx)
}

func (w Writer) createIfMissing(ctx context.Context, step *chunk.Control, checked *plan) (*plan, *Table, error) {
	missing := checked.Table == ""
	if missing && checked.Dialect == sqldb.Postgres {
		// One lock for all names, as two spellings may mean one table.
		if err := run(ctx, step.Tx, "SELECT pg_advisory_xact_lock(hashtextextended('tranche create table', 0))"); err != nil {
			return nil, nil, err
		}
	}
	table, err := Describe(ctx, step.Tx, w.Name)
	if err != nil {
		return nil, nil, err
	}
	columns, created := checked.Given, ""
	switch {
	case table == nil && missing:
		created = checked.Create
		if err = run(ctx, step.Tx, created); err != nil {
			return nil, nil, fmt.Errorf("cannot create table %s: %w", w.Name, err)
		}
		table, err = Describe(ctx, step.Tx, w.Name)
	case missing: // another instance was quicker
		columns, err = w.Columns(ctx, step, table)
	}
	if err != nil {
		return nil, nil, err
	}
	if table == nil {
		return nil, nil, fmt.Errorf("table %s vanished while the job was starting; run it again", w.Name)
	}
	p, err := w.planFor(ctx, step, table, columns)
	if err != nil {
		return nil, nil, err
	}
	if created != "" {
		p.Create, p.Shape = created, shapeOf(table)
	}
	return p, table, nil
}

// Resume implements [chunk.Resumer].
func (w Writer) Resume(ctx context.Context, step *chunk.Control) error {
	checked, err := w.prepared(ctx)
	if err != nil {
		return err
	}
	table, err := checked.describe(ctx, step)
	if err != nil {
		return err
	}
	l, err := w.take(ctx, step, checked, table)
	if err != nil {
		return err
	}
	if checked.Recreate {
		return w.recreate(ctx, step, checked)
	}
	p := *checked
	if err := p.checkNoLoss(ctx, step, table, l); err != nil { // since Check
		return err
	}
	if err := p.watchForLoss(ctx, step, table, l); err != nil {
		return err
	}
	if err := p.restage(ctx, step); err != nil {
		return err
	}
	if err := p.shift(ctx, step); err != nil {
		return err
	}
	return planValue.Set(ctx, &p)
}

// describe returns the planned table as it is now.
func (p *plan) describe(ctx context.Context, step *chunk.Control) (*Table, error) {
	table, err := Describe(ctx, step.Tx, p.Table)
	if table == nil && err == nil {
		return nil, p.replaced()
	}
	return table, err
}

// recreate replaces the empty table that an earlier launch made from a header
// or flags that the user has since corrected.
func (w Writer) recreate(ctx context.Context, step *chunk.Control, old *plan) error {
	if old.Dialect == sqldb.Postgres {
		if err := run(ctx, step.Tx, "LOCK TABLE "+old.Table); err != nil {
			return err
		}
	}
	empty, err := isEmpty(ctx, step.Tx, old.Table)
	if err != nil {
		return err
	}
	if !empty {
		return fmt.Errorf("table %s was written to while the job was starting; run it again", w.Name)
	}
	if err := run(ctx, step.Tx, "DROP TABLE "+old.Table); err != nil {
		return fmt.Errorf("cannot replace table %s, which an earlier run created with other columns: %w", w.Name, err)
	}
	p, err := w.planMissing(ctx, step, old.Given)
	if err != nil {
		return err
	}
	if err := planValue.Set(ctx, p); err != nil {
		return err
	}
	return w.Prepare(ctx, step)
}
