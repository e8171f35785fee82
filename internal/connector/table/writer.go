// Package table writes rows to a table: by appending, by replacing its contents or by
// upserting, at once or through a staging table.
//
// It decides what is done when, and knows no database. The SQL that differs comes from
// the dialect's [sqldb.Loader], and what the two have decided is a [sqldb.Plan], which is
// stored in the ledger. A [Writer] goes through these stages:
//
//   - Check, on the manager, changes nothing. It makes the plan (plan.go) within the
//     role's privileges (grants.go, helpers.go), and on a restart refuses a table or
//     writer that has changed (check.go).
//   - Prepare creates the table if it is missing (create.go, similar.go), takes it from
//     other writers (target.go), empties it if asked, and makes the helper tables. On a
//     restart, Resume brings those up to date instead (prepare.go).
//   - Write, on the workers, hands a batch to the loader (writer.go).
//   - Finish publishes what is staged, and drops the helper tables (finish.go). A sync also
//     deletes the rows that the input lacks (sync.go, delete.go).
//
// Each stage looks for rows that the table has lost while the ledger still counts them
// (loss.go). Records that depend on each other are the subject of order.go, and of
// rejectlate.go where some of them are refused in Finish. A [Group] publishes several
// tables at once (group.go), and keys.go gives a copy the keys of its source.
package table

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Mode says what becomes of the rows that the table already has.
type Mode = sqldb.Mode

// The modes.
const (
	Append   = sqldb.Append
	Truncate = sqldb.Truncate
	Upsert   = sqldb.Upsert
	Sync     = sqldb.Sync
)

// ParseMode reads a mode's name. The empty name is Append.
func ParseMode(name string) (Mode, error) {
	for mode := Append; mode <= Sync; mode++ {
		if name == mode.String() || name == "" {
			return mode, nil
		}
	}
	return 0, errs.Usage(fmt.Errorf("the mode %q is not append, truncate, upsert or sync", name))
}

// Writer writes lines to a table. The manager plans; workers need none of the
// fields, as they are handed the plan.
type Writer struct {
	// Name is as the user typed it; see [sqldb.Describe].
	Name string
	Mode Mode
	// Key is what an upsert matches rows by, by default the primary key. It is
	// also the primary key of a table that is created.
	Key []string
	// Atomic stages the rows, and publishes them in Finish.
	Atomic bool
	// InGo says that its settings are a sink.Table's fields, and not flags.
	InGo bool
	// Rereadable, if set, reports whether the manager can run the step a second time, on the
	// same input. An atomic write may then risk its staged rows (stage.go).
	Rereadable func() bool
	// MaxDelete is how many rows a sync may delete: a count, or a percentage of those that
	// the table had. A sync's step must also call [KeepKeys].
	MaxDelete string
	// OldRowsMayGo says that the user's SQL comes before the publishing, and may remove
	// the rows that staged ones would clash with.
	OldRowsMayGo bool
	// Group, if set, publishes the table together with others. The writer must be Atomic.
	Group *Group
	// Keys, if set, returns those that the table gets if it is created. Their names are the table's.
	Keys func(context.Context) (sqldb.Keys, error)
	// AddColumns gives a table that exists those of Columns which it lacks.
	AddColumns bool
	// Columns returns the table's columns that each line holds, in order. It runs
	// on the manager, perhaps more than once in a launch; the last call counts.
	// If existing is nil, the table is created from the result.
	Columns func(ctx context.Context, step *chunk.Control, existing *sqldb.Table) ([]row.Column, error)
	// Remote, if set, is the table, which is on another server. Name is then its name, Mode
	// is Append, and only Columns and Opened may be set besides (remote.go).
	Remote *connector.Remote
	// Opened, if set, is the last part of Prepare and Resume, once the step has taken the table.
	Opened func(ctx context.Context, step *chunk.Control, tx sqldb.Tx, target *Target) error
}

// planValue is where the plan is stored, for the workers and for later launches.
const planValue = chunk.Value[*sqldb.Plan](".table")

// A session is a Writer in one transaction.
type session struct {
	Writer
	tx sqldb.Tx
	// step is zero on a worker.
	step *chunk.Control
}

func (w Writer) open(step *chunk.Control) (session, error) {
	tx, err := sqldb.TxOf(step.Tx)
	return session{w, tx, step}, err
}

// A load is a plan in a session, with the dialect's loader that carries it out.
type load struct {
	sqldb.Load
	loader sqldb.Loader
	step   *chunk.Control
	// lateRejects counts the staged records that publishing has rejected.
	lateRejects int64
	// toDelete counts the rows that a sync has found absent from the input, until they are gone.
	toDelete int64
	group    *Group
}

// bind returns the load of a plan, or nil for none.
func (s session) bind(ctx context.Context, plan *sqldb.Plan) *load {
	if plan == nil {
		return nil
	}
	l := sqldb.Load{Plan: plan, Tx: s.tx, Log: jobctx.Logger(ctx), StepID: s.step.StepID, NoCreate: s.step.NoCreate}
	return &load{Load: l, loader: s.tx.DB.Dialect.Loader(l), step: s.step, group: s.Group}
}

// bindCopy is bind for changing a plan that is stored, and so is shared.
func (s session) bindCopy(ctx context.Context, plan sqldb.Plan) *load { return s.bind(ctx, &plan) }

// reopen is open for a step that is prepared.
func (w Writer) reopen(ctx context.Context, step *chunk.Control) (session, *load, error) {
	plan, err := w.prepared(ctx)
	if err != nil {
		return session{}, nil, err
	}
	s, err := w.open(step)
	if err != nil {
		return s, nil, err
	}
	return s, s.bind(ctx, plan), nil
}

func (w Writer) prepared(ctx context.Context) (*sqldb.Plan, error) {
	p, ok := planValue.Get(ctx)
	if !ok || p.Table == "" {
		return nil, fmt.Errorf("table %s was not prepared: a writer that wraps another must forward Check, Prepare, Resume and Finish", w.Name)
	}
	return p, nil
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

// Staged reports whether the rows reach the table only when the step finishes.
func (w Writer) Staged(ctx context.Context) bool {
	p, planned := planValue.Get(ctx)
	return w.Atomic || planned && p.Staged
}

// Write implements [chunk.Writer].
func (w Writer) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	if w.Remote != nil {
		return w.remote().Write(ctx, batch)
	}
	if len(batch.Items) == 0 {
		_, err := w.prepared(ctx)
		return err
	}
	_, l, err := w.reopen(ctx, &chunk.Control{Tx: batch.Tx})
	if err != nil {
		return err
	}
	// A chunk that came after the crash would keep the step from starting over.
	if err := l.checkNoCrash(ctx, l.Identity.Unlogged && !l.Staged); err != nil {
		return adviseOnCrash(err)
	}
	write := l.loader.Write
	if l.NeedsParentsFirst() {
		write = l.writeParentsFirst
	} else if sifter, ok := l.loader.(sqldb.Sifter); ok && sifter.CanSift() && !jobctx.MayHaveOtherWriters(ctx) {
		if l.Tx.Hints.Sifts = true; l.Tx.Hints.Sieve != nil {
			write = func(ctx context.Context, batch sqldb.Batch) error { return sifter.Sift(ctx, batch, l.Tx.Hints.Sieve) }
		}
	}
	if err := write(ctx, sqldb.Batch{Lines: batch.Items, Position: batch.Position}); err != nil || l.Identity.RowsSeenID == "" {
		return err
	}
	return ledger.NoteRowsSeen(ctx, l.Tx, l.Identity.RowsSeenID, l.Table)
}
