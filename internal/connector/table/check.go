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
	switch {
	case w.Mode < Append || w.Mode > Upsert:
		return errs.Usage(fmt.Errorf("table %s: %s is unknown", w.Name, w.Mode))
	case step.NoCreate && (w.Atomic || w.Mode == Upsert) && step.Committed == 0:
		return refuse("an upsert or atomic write needs a helper table, which --no-create forbids; drop the flag, and give --meta-schema a schema where this role may create tables")
	}
	table, err := Describe(ctx, step.Tx, w.Name)
	if err != nil {
		return err
	}
	if err := w.checkOrder(ctx, step, table); err != nil {
		return err
	}
	var p *plan
	old, _ := planValue.Get(ctx)
	switch {
	case !step.Prepared:
		p, err = w.checkNew(ctx, step, table)
	case jobctx.FailedAtBadRecord(ctx):
		err = errs.Mark(chunk.ErrStartOver, errors.New("its rows were only staged, and the input may have been fixed since"))
	case step.Committed == 0:
		p, err = w.checkUnwritten(ctx, step, table, old)
	default:
		p, err = w.checkWritten(ctx, step, table, old)
	}
	if err != nil {
		return err
	}
	return p.adopt(ctx)
}

func (w Writer) checkNew(ctx context.Context, step *chunk.Control, table *Table) (*plan, error) {
	columns, err := w.Columns(ctx, step, table)
	if err != nil {
		return nil, err
	}
	if table != nil {
		return w.planFor(ctx, step, table, columns)
	}
	if err := w.checkSchema(ctx, step); err != nil {
		return nil, err
	}
	return w.planMissing(ctx, step, columns)
}

func (w Writer) checkSchema(ctx context.Context, step *chunk.Control) error {
	name, err := sqldb.DialectOf(step.Tx).ParseTableName(w.Name)
	if err != nil || name.Schema.Folded == "" {
		return err
	}
	var exists bool
	err = step.Tx.GetContext(ctx, &exists, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", name.Schema.Folded)
	if err == nil && !exists {
		return refuse("table %s cannot be created, as there is no schema %q; create that first", w.Name, name.Schema.Folded)
	}
	return err
}

// checkUnwritten follows a launch that prepared but committed nothing, after
// which the user is free to change anything.
func (w Writer) checkUnwritten(ctx context.Context, step *chunk.Control, table *Table, old *plan) (*plan, error) {
	if old == nil || table == nil || table.SQL() != old.Table || old.Shape != shapeOf(table) || step.NoCreate {
		return nil, chunk.ErrStartOver
	}
	same, err := old.isSameTable(ctx, step, table)
	if err != nil {
		return nil, err
	}
	empty, err := isEmpty(ctx, step.Tx, old.Table)
	if err != nil {
		return nil, err
	}
	truncated, err := old.wasTruncated(ctx, step)
	if err != nil {
		return nil, err
	}
	if !same || !empty || truncated {
		return nil, chunk.ErrStartOver
	}
	// Starting over would forget that the table is this step's own, and would
	// hold the corrected input to the columns of the faulty one.
	fresh, err := w.checkNew(ctx, step, nil)
	if err != nil {
		return nil, err
	}
	if fresh.Create != old.Create {
		p := *old
		p.Given, p.Recreate = fresh.Given, true
		return &p, nil
	}
	p, err := w.planFor(ctx, step, table, fresh.Given)
	if err != nil {
		return nil, err
	}
	if p.Mode != old.Mode || p.Staged != old.Staged || p.Implicit != old.Implicit || p.checkHelper(ctx, step) != nil {
		return nil, chunk.ErrStartOver
	}
	p.inherit(old)
	return p, nil
}

func (w Writer) checkWritten(ctx context.Context, step *chunk.Control, table *Table, old *plan) (*plan, error) {
	changed := func(format string, args ...any) error {
		return refuse("%s since %d records were committed; put that back, or start afresh with \"abandon\"", fmt.Sprintf(format, args...), step.Committed)
	}
	switch {
	case old == nil:
		return nil, changed("the step's writer has changed")
	case table == nil && w.Name == old.Name:
		return nil, changed("table %s has been dropped", w.Name)
	case table == nil || table.SQL() != old.Table:
		return nil, changed("the table has changed from %s to %s", old.Table, w.Name)
	case w.Mode != old.Mode:
		return nil, changed("the mode has changed from %s to %s", old.Mode, w.Mode)
	case w.Atomic != old.atomic():
		return nil, changed("atomic has changed from %t to %t", old.atomic(), w.Atomic)
	}
	same, err := old.isSameTable(ctx, step, table)
	if err != nil {
		return nil, err
	}
	if !same && !old.Staged { // staged rows are safe, and a truncate empties the new table too
		return nil, changed("table %s has been dropped and created again", w.Name)
	}
	if truncated, err := old.wasTruncated(ctx, step); err != nil {
		return nil, err
	} else if truncated {
		return nil, changed("another job has truncated table %s", w.Name)
	}
	if err := old.recoverLoss(ctx, step, table); err != nil {
		return nil, err
	}
	if emptied, err := old.wasEmptied(ctx, step, table); err != nil {
		return nil, err
	} else if emptied {
		return nil, changed("table %s has been emptied", w.Name)
	}
	for _, name := range old.names() {
		if _, ok := table.Column(name); !ok {
			return nil, changed("column %q of table %s has been dropped or renamed", name, w.Name)
		}
	}
	p, err := w.checkNew(ctx, step, table)
	switch {
	case err != nil:
		return nil, err
	case !slices.Equal(p.Key, old.Key):
		return nil, changed("the key has changed from (%s) to (%s)", strings.Join(old.Key, ", "), strings.Join(p.Key, ", "))
	case p.Staged && !sqldb.SameSet(p.names(), old.names()):
		return nil, changed("the columns have changed from (%s) to (%s)", strings.Join(old.names(), ", "), strings.Join(p.names(), ", "))
	}
	if err := p.checkHelper(ctx, step); errors.Is(err, errNoHelper) {
		return nil, changed("%v", err)
	} else if err != nil {
		return nil, err
	}
	p.inherit(old)
	if p.Dialect == sqldb.Postgres {
		p.Identity, err = p.identify(ctx, step, table) // a restore gives new numbers
		p.Identity.Marker = old.Identity.Marker
	}
	return p, err
}

// checkStillThere keeps a job from completing when its rows went with the table.
func (p *plan) checkStillThere(ctx context.Context, step *chunk.Control, table *Table) error {
	same, err := p.isSameTable(ctx, step, table)
	if err == nil && !same {
		return p.replaced()
	}
	if err != nil {
		return err
	}
	truncated, err := p.wasTruncated(ctx, step)
	if err == nil && truncated {
		return errs.Advise(fmt.Errorf("another job truncated table %s while this one ran", p.Name), startAfresh)
	}
	return err
}

const startAfresh = `start afresh with "abandon"`

func (p *plan) replaced() error {
	return errs.Advise(fmt.Errorf("table %s was dropped or replaced while the job ran", p.Name), startAfresh)
}

func (p *plan) inherit(old *plan) {
	p.Identity, p.Create, p.Shape, p.StageBuilt = old.Identity, old.Create, old.Shape, old.StageBuilt
}

var errNoHelper = errors.New("has been dropped")

func (p *plan) checkHelper(ctx context.Context, step *chunk.Control) error {
	if !p.needsHelper() {
		return nil
	}
	name := p.Keys
	if p.Staged {
		name = p.Stage
	}
	helper, err := Describe(ctx, step.Tx, name)
	if err == nil && helper == nil {
		return fmt.Errorf("the helper table %s %w", name, errNoHelper)
	}
	return err
}

// shapeOf changes when the user alters a table's columns or constraints.
func shapeOf(table *Table) string {
	return fmt.Sprint(sqldb.Join(table.Columns, ",", func(c Column) string {
		return fmt.Sprint(c.Name, " ", c.Type, c.NotNull, c.HasDefault)
	}), table.Constraints, table.Triggered)
}

// An identity tells a table from a later one of the same name.
//
// On PostgreSQL it is the table's OID, which only counts while the ledger has
// the OID that it had: restoring a dump renumbers both. SQLite reuses its
// numbers, so there the table is marked with an index that holds no rows, which
// is dropped, dumped and restored with it.
type identity struct {
	Table  int64  `json:"table,omitempty"`
	Ledger string `json:"ledger,omitempty"`
	Marked bool   `json:"marked,omitempty"`
	// Truncation is the step that had last emptied the table.
	Truncation string `json:"truncation,omitempty"`
	// Marker is the id of the step's crash marker. It and the rest are for checkNoLoss.
	Marker   string `json:"marker,omitempty"`
	Unlogged bool   `json:"unlogged,omitempty"`
	Storage  string `json:"storage,omitempty"`
	// Witness is the id under which chunks note that a table with triggers has rows.
	Witness string `json:"witness,omitempty"`
}

func (p *plan) identify(ctx context.Context, step *chunk.Control, table *Table) (id identity, err error) {
	if id.Truncation, err = p.lastTruncation(ctx, step); err != nil {
		return id, err
	}
	if p.Dialect == sqldb.Postgres {
		id.Table = table.ID
		err = step.Tx.GetContext(ctx, &id.Ledger,
			"SELECT concat(oid, '/', to_regclass($1)::oid) FROM pg_database WHERE datname = current_database()",
			sqldb.Meta(jobctx.MetaSchema(ctx), "meta.tranche_part"))
		return id, err
	}
	if id.Marked = !step.NoCreate && !table.View; id.Marked {
		err = run(ctx, step.Tx, "CREATE INDEX "+sqldb.Quote(p.Mark)+" ON "+p.Table+" (0) WHERE 0")
	}
	return id, err
}

func (p *plan) isSameTable(ctx context.Context, step *chunk.Control, table *Table) (same bool, err error) {
	if p.Dialect == sqldb.Postgres {
		now, err := p.identify(ctx, step, table)
		return now.Table == p.Identity.Table || now.Ledger != p.Identity.Ledger, err
	}
	if !p.Identity.Marked {
		return true, nil
	}
	err = step.Tx.GetContext(ctx, &same, "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1 AND tbl_name = $2)", p.Mark, table.Name)
	return same, err
}
