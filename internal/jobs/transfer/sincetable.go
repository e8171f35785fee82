package transfer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

func copySinceParams() []tranche.Param {
	return []tranche.Param{
		{Name: sinceColumn, Role: tranche.Shaping, Help: "upsert only the rows whose `COLUMN` has reached the last run's newest value"},
		{Name: "overlap", Role: tranche.Shaping, Help: "start this `SPAN` earlier, for late commits: a time such as 5m, or a count for integers"},
	}
}

// into returns the sink of a copy to w, and has the reader follow the table's cursor if p says so.
func (r *reader) into(w table.Writer, p tranche.Params) (_ connector.Sink, err error) {
	sink := tableSink{w, r}
	switch incremental := p.Has(sinceColumn); {
	case !incremental && p.Has("overlap"):
		return nil, errs.Usage(errors.New("--overlap needs --since-column"))
	case !incremental:
		return sink, nil
	case w.Mode == table.Sync:
		return nil, errs.Usage(errors.New("a sync would delete every row that --since-column leaves out; use --mode upsert, or sync the whole source"))
	case w.Mode != table.Upsert:
		return nil, errs.Usage(errors.New("--since-column needs --mode upsert, as a row is read again when it changes"))
	}
	r.since = newSince(p, sinceTable{sink})
	r.since.overlap, err = parseOverlap(p.String("overlap"))
	return sinceTable{sink}, err
}

// sinceTable is the sink of an incremental copy. To upsert a row again does no harm, so
// wherever the table may lack rows that are behind the cursor, it does without one.
type sinceTable struct{ tableSink }

// generationOf changes with the table's storage, and with its columns: a new one is empty in the old rows.
func generationOf(target *table.Target) string {
	return target.Generation() + "/" + digest(target.ColumnNames())
}

func (s sinceTable) cursor(ctx context.Context, tx sqldb.Tx, source string) (ledger.Cursor, error) {
	none := ledger.Cursor{CursorID: ledger.CursorID{Source: source}}
	target, err := table.FindTarget(ctx, tx, s.Name)
	if target == nil || err != nil {
		return none, err
	}
	none.Target, none.Generation = target.Name, generationOf(target)
	stored, err := none.Find(ctx, tx)
	if err != nil || stored.Generation != none.Generation {
		return none, err
	}
	if empty, err := target.IsEmpty(ctx, tx); empty || err != nil {
		return none, err
	}
	return stored, nil
}

// lostRows reports whether the table has lost rows that the increment does not bring. Columns
// that it has gained since, as by --add-columns, are for the next run to notice.
func (s sinceTable) lostRows(ctx context.Context, tx sqldb.Tx, inc increment) (bool, error) {
	if inc.Start == "" && s.Staged(ctx) {
		return false, nil
	}
	target, err := table.FindTarget(ctx, tx, s.Name)
	if target == nil || err != nil || !strings.HasPrefix(inc.Generation, target.Generation()+"/") {
		return true, err
	}
	if inc.Start == "" {
		return false, nil
	}
	stored, err := inc.ID.Find(ctx, tx)
	if err != nil || stored.Value != inc.Start {
		return true, err
	}
	return target.IsEmpty(ctx, tx)
}

func (s sinceTable) Check(ctx context.Context, step *chunk.Control) error {
	if err := s.tableSink.Check(ctx, step); err != nil || step.Committed == 0 {
		return err
	}
	tx, inc, err := openIncrement(ctx, step)
	if err != nil {
		return err
	}
	lost, err := s.lostRows(ctx, tx, inc)
	if lost && err == nil {
		return errs.Mark(chunk.ErrStartOver, fmt.Errorf("table %s has been emptied or rewritten, so all rows are taken again", s.Name))
	}
	return err
}

func (s sinceTable) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := s.tableSink.Prepare(ctx, step); err != nil {
		return err
	}
	return s.noteTable(ctx, step)
}

func (s sinceTable) Resume(ctx context.Context, step *chunk.Control) error {
	if err := s.tableSink.Resume(ctx, step); err != nil {
		return err
	}
	return s.noteTable(ctx, step)
}

// noteTable gives a first increment its table, which may only just have been created. It
// clears any cursor that was passed over, which might seem right again if this run is given up.
func (s sinceTable) noteTable(ctx context.Context, step *chunk.Control) error {
	tx, inc, err := openIncrement(ctx, step)
	if err != nil || inc.Start != "" || step.Committed > 0 {
		return err
	}
	target, err := s.Target(ctx, tx)
	if err != nil {
		return err
	}
	inc.ID.Target, inc.Generation = target.Name, generationOf(target)
	if err := inc.cursorAt("").Save(ctx, tx); err != nil {
		return err
	}
	return incrementValue.Set(ctx, inc)
}

func (s sinceTable) Finish(ctx context.Context, step *chunk.Control) error {
	tx, inc, err := openIncrement(ctx, step)
	if err != nil {
		return err
	}
	lost, err := s.lostRows(ctx, tx, inc) // before staged rows fill it
	if err != nil {
		return err
	}
	if lost {
		return errs.Mark(errs.ErrRestage, errs.Advise(fmt.Errorf("table %s was emptied or rewritten while the job ran, and the newer rows alone would not fill it", s.Name),
			"run the command again, without any --before that empties it"))
	}
	if err := s.tableSink.Finish(ctx, step); err != nil {
		return err
	}
	return inc.commit(ctx, tx, step)
}
