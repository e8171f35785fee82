package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file chooses the rows of a run with --since-column. The cursor then moves in the
// transaction that finishes the step: a copy's in sincetable.go, an export's in sincefile.go.

const sinceColumn = "since-column"

// since is the options of an incremental run.
type since struct {
	column  string
	overlap overlap
	// where leaves rows out as a query's own condition does, so it has a cursor of its own.
	where  string
	target cursorTarget
	// once is for an export, which cannot take a row again. It leaves those with the newest
	// value to the next run, as more may follow, and its cursor never goes back.
	once bool
	// whole says that every row is written, and that only the finish is left.
	whole atomic.Bool
	// resumed is set after a restart's first gap. By the next, the step's values are sealed.
	resumed bool
}

func newSince(p tranche.Params, target cursorTarget) *since {
	return &since{column: p.String(sinceColumn), where: p.String("where"), target: target}
}

// A cursorTarget is where the increments go.
type cursorTarget interface {
	// cursor returns how far it has the rows of a source.
	cursor(ctx context.Context, tx sqldb.Tx, source string) (ledger.Cursor, error)
}

// An increment is the rows of one job instance. It is stored with the step, because rows
// that change during the run, or before a restart, must fall to the next one.
type increment struct {
	Window query.Window    `json:"window"`
	ID     ledger.CursorID `json:"id"`
	// Start is the cursor's value before the run, and End after it.
	Start string `json:"start,omitempty"`
	End   string `json:"end,omitempty"`
	// Generation is the cursor's.
	Generation string `json:"generation,omitempty"`
}

const incrementValue = chunk.Value[increment](".increment")

func loadIncrement(ctx context.Context) (increment, error) {
	inc, ok := incrementValue.Get(ctx)
	if !ok {
		return inc, errors.New("the step began without --since-column")
	}
	return inc, nil
}

// window returns the step's, which is chosen anew unless the step is under way.
func (s *since) window(ctx context.Context, r *reader, underWay bool) (*query.Window, error) {
	jobctx.From(ctx).Reader.BeforeDone(func(context.Context) error { s.whole.Store(true); return nil })
	if underWay {
		inc, err := loadIncrement(ctx)
		if err != nil || s.resumed {
			return &inc.Window, err
		}
		s.resumed = true
		jobctx.Logger(ctx).Info(fmt.Sprintf("the unfinished run reads up to %s %s, and leaves newer rows to the next", inc.Window.Column, inc.Window.To))
		// If the sink has the step start over, only what the reader has set is kept.
		return &inc.Window, incrementValue.Set(ctx, inc)
	}
	db := jobctx.From(ctx).DefaultDB
	extent, err := r.Measure(ctx, db, s.column)
	if err != nil {
		return nil, err
	}
	cursor, err := sqldb.RetryFor(ctx, time.Minute, func(ctx context.Context) (ledger.Cursor, error) {
		return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (ledger.Cursor, error) {
			return s.target.cursor(ctx, tx, s.sourceKey(r, db, extent))
		})
	})
	if err != nil {
		return nil, err
	}
	if !s.once && cursor.Value != "" && (extent.Newest == "" || isAfter(cursor.Value, extent.Newest)) {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("the source's %s no longer reaches the cursor at %s, so that is reset: the source may have been restored or renumbered", extent.Column, cursor.Value))
		cursor.Value = ""
	}
	inc, err := s.after(cursor, extent)
	if err != nil {
		return nil, err
	}
	inc.announce(ctx, extent)
	return &inc.Window, incrementValue.Set(ctx, inc)
}

// sourceKey is the same for runs that read the same rows, by values that compare alike.
func (s *since) sourceKey(r *reader, target *sqldb.DB, e query.Extent) string {
	location := r.location
	if location == target.Location { // as if there were no --from
		location = ""
	}
	var columns []string
	if !s.once { // a new column has a value in old rows too
		columns = slices.Sorted(slices.Values(e.Columns))
	}
	return digest(location, e.Table, r.SQL, r.Args, s.where, columns, e.Column, e.Kind == row.Integer, e.Kind == row.Instant)
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // all are plain
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// after returns the increment that follows a cursor. That never goes back, and never into
// the future, where it would pass over every change until then.
func (s *since) after(cursor ledger.Cursor, e query.Extent) (inc increment, err error) {
	inc = increment{ID: cursor.CursorID, Start: cursor.Value, End: cursor.Value, Generation: cursor.Generation}
	if inc.Window.Axis = e.Axis; e.Newest == "" {
		return inc, nil
	}
	if inc.Window.From, err = s.overlap.before(e.Axis, cursor.Value); err != nil {
		return inc, err
	}
	if inc.Window.To = e.Newest; s.once {
		inc.Window.To, inc.Window.ExcludeTo = e.Reached, true
	}
	if cursor.Value == "" || isAfter(e.Reached, cursor.Value) {
		inc.End = e.Reached
	}
	return inc, nil
}

// isAfter compares two integers or two times, and is false of anything else.
func isAfter(a, b string) bool {
	if at, isTime := row.ParseTime(a); isTime {
		other, isTime := row.ParseTime(b)
		return isTime && at.After(other)
	}
	n, errA := strconv.ParseInt(a, 10, 64)
	other, errB := strconv.ParseInt(b, 10, 64)
	return errA == nil && errB == nil && n > other
}

// clockSkew is how far a source's clock may be ahead without a warning.
const clockSkew = time.Minute

func (inc increment) announce(ctx context.Context, e query.Extent) {
	log, w := jobctx.Logger(ctx), inc.Window
	upTo := fmt.Sprintf("%s <= %s", w.Column, w.To)
	if w.ExcludeTo {
		upTo = fmt.Sprintf("%s < %s; those that equal it wait for a higher value", w.Column, w.To)
	}
	switch {
	case w.To == "":
		log.Info("the source has no rows to take by " + w.Column)
	case w.From == "":
		log.Info("no cursor applies, so taking all rows where " + upTo)
	default:
		log.Info(fmt.Sprintf("taking the rows where %s <= %s", w.From, upTo))
	}
	switch {
	case e.Newest != e.Reached && !isAfter(e.FormatTime(time.Now().Add(clockSkew)), e.Newest):
		log.Warn(fmt.Sprintf("some rows have %s in the future, up to %s; the cursor stays at %s, so that no change before then is missed",
			w.Column, e.Newest, cmp.Or(inc.End, "the start")))
	case isAfter(inc.End, e.Newest):
		log.Warn(fmt.Sprintf("the source's newest %s is %s, which is before the cursor at %s; if it was restored or renumbered, rows are being missed; to take all again, run: DELETE FROM tranche_cursor WHERE %s",
			w.Column, e.Newest, inc.End, inc.ID.Condition()))
	}
}

// cursorAt returns the increment's cursor with a value.
func (inc increment) cursorAt(value string) ledger.Cursor {
	return ledger.Cursor{CursorID: inc.ID, Column: inc.Window.Column, Value: value, Generation: inc.Generation}
}

// commit moves the cursor past the increment, and so past its rejects.
func (inc increment) commit(ctx context.Context, tx sqldb.Tx, step *chunk.Control) error {
	if err := inc.cursorAt(inc.End).Save(ctx, tx); err != nil {
		return err
	}
	rejected, err := ledger.RejectedBy(ctx, tx, step.StepID)
	if rejected > 0 {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("the cursor moves past the rejected rows (%s), so they are not read again until their %s changes; see 'rejects %d'",
			humanize.Comma(rejected), inc.Window.Column, step.Execution))
	}
	return err
}

// openIncrement is for the optional methods of a sink.
func openIncrement(ctx context.Context, step *chunk.Control) (sqldb.Tx, increment, error) {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return tx, increment{}, err
	}
	inc, err := loadIncrement(ctx)
	return tx, inc, err
}
