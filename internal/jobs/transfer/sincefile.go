package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/sqldb"
)

func exportSinceParams() []tranche.Param {
	return []tranche.Param{
		{Name: sinceColumn, Role: tranche.Shaping, Help: "write only the rows that are newer by `COLUMN` than those of earlier exports to such a file"},
	}
}

// intoFile is [reader.into] for an export.
func (r *reader) intoFile(w file.Writer, p tranche.Params) checks.FileSink {
	sink := fileSink{w, r}
	if !p.Has(sinceColumn) {
		return sink
	}
	r.since = newSince(p, sinceFile{sink})
	r.since.once = true
	return sinceFile{sink}
}

// sinceFile is the sink of an incremental export. Each row must be in one file only, but a
// file is renamed into place before the commit that moves the cursor. So the cursor first
// notes the file as pending, and whoever finds it in place knows that the cursor has moved.
type sinceFile struct{ fileSink }

// A pendingFile is an increment that may be in place.
type pendingFile struct {
	Out     string       `json:"out"`
	Receipt file.Receipt `json:"receipt"`
	End     string       `json:"end"`
	// Whole says that it had all its rows, so that the rename was next.
	Whole bool `json:"whole,omitempty"`
}

// isPublished reports whether the step's own file is in place. Its content so far would not
// tell, as that may be empty, like someone else's file.
func isPublished(ctx context.Context) bool {
	receipt := file.ReceiptOf(ctx)
	return receipt.InPlace() && !receipt.HasTemporary()
}

// datePart matches 20260131, 2026-01-31T0300, year=2026/month=01 and the like.
var datePart = regexp.MustCompile(`(^|\D)20\d\d(\D{0,8}\d\d){0,5}`)

// stampPart matches what numbers a file, as in orders-7 and orders_2026-01-31T03:00Z.
var stampPart = regexp.MustCompile(`[\pP ]*\d+([\pP T+]+\d+)*Z?[\pP ]*`)

// namePart matches a first number that ends a word and has others after it, as in partner2-20260131.
var namePart = regexp.MustCompile(`^(\D*\pL\d{1,3})[\pP ]\D*\d`)

// seriesOf returns what the paths of one series of files have in common.
func seriesOf(path, format string) string {
	_, compressed := compression.ForFile(path)
	name := filepath.Base(path[:len(path)-len(compressed)])
	name, fixed := strings.TrimSuffix(name, filepath.Ext(name)), ""
	if match := namePart.FindStringSubmatch(name); match != nil {
		fixed = match[1]
	}
	name = fixed + stampPart.ReplaceAllString(name[len(fixed):], "*")
	return filepath.Join(datePart.ReplaceAllString(filepath.Dir(path), "$1*"), strings.TrimSuffix(name, "*")+"*."+format)
}

func (s sinceFile) cursor(ctx context.Context, tx sqldb.Tx, source string) (ledger.Cursor, error) {
	output, err := s.Output()
	if err != nil {
		return ledger.Cursor{}, err
	}
	c, err := ledger.CursorID{Target: seriesOf(s.Path, output.Name), Source: source}.Find(ctx, tx)
	if c.Value = s.reached(c); c.Value != "" || err != nil {
		return c, err
	}
	other, err := c.OtherTarget(ctx, tx)
	if other != "" {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("%s is a new series, so it starts from the first row; to go on from %s, let --out differ from that only at a *", c.Target, other))
	}
	return c, err
}

func pendingOf(c ledger.Cursor) (pending pendingFile) {
	_ = json.Unmarshal([]byte(c.Pending), &pending) // most have none
	return pending
}

// reached returns how far other exports have put rows in place.
func (s sinceFile) reached(c ledger.Cursor) string {
	if pending := pendingOf(c); pending.Out != s.Path && pending.Whole && pending.Receipt.InPlace() {
		return pending.End
	}
	return c.Value
}

// refuseRepeat fails if the file would replace another, or hold rows that are in another.
func (s sinceFile) refuseRepeat(step *chunk.Control, inc increment, c ledger.Cursor) error {
	if pending := pendingOf(c); pending.Whole && pending.End != c.Value && pending.Receipt.IsGone() {
		return errs.Advise(fmt.Errorf("an export ended just as it put %s in place, and that file is gone, so its rows may have been delivered", pending.Out),
			fmt.Sprintf("put it back, or say that they were with: UPDATE tranche_cursor SET pending = '', value = '%s' WHERE %s; to write them again, leave out the value", pending.End, c.Condition()))
	}
	if s.reached(c) != inc.Start {
		return errs.Advise(errors.New("another export has taken these rows since this one began"), fmt.Sprintf("give this one up with 'abandon %d'", step.Execution))
	}
	if _, err := os.Lstat(s.Path); err == nil {
		return errs.Advise(fmt.Errorf("%s exists, and an increment never replaces an earlier one", s.Path), "move that file away, or put a date or number in --out")
	}
	return nil
}

func (s sinceFile) Check(ctx context.Context, step *chunk.Control) error {
	if isPublished(ctx) { // then nothing more is written
		_, err := s.Columns(ctx, step, nil)
		return err
	}
	tx, inc, err := openIncrement(ctx, step)
	if err != nil {
		return err
	}
	c, err := inc.ID.Find(ctx, tx)
	if err != nil {
		return err
	}
	if err := s.refuseRepeat(step, inc, c); err != nil {
		return errs.Refuse(err)
	}
	return s.fileSink.Check(ctx, step)
}

func (s sinceFile) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := s.fileSink.Prepare(ctx, step); err != nil {
		return err
	}
	return s.notePending(ctx, step, file.Receipt{})
}

// Resume makes no copy of a file that is in place, which would be delivered again if that were collected.
func (s sinceFile) Resume(ctx context.Context, step *chunk.Control) error {
	if isPublished(ctx) {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("the unfinished run has put %s in place, so this one writes no file, and only moves the cursor", file.ReceiptOf(ctx).Path))
		return nil
	}
	return s.fileSink.Resume(ctx, step)
}

func (s sinceFile) Checkpoint(ctx context.Context, step *chunk.Control) error {
	if err := s.fileSink.Checkpoint(ctx, step); err != nil || isPublished(ctx) {
		return err
	}
	return s.notePending(ctx, step, file.ReceiptOf(ctx))
}

// notePending also moves the cursor past any other pending file that is in place.
func (s sinceFile) notePending(ctx context.Context, step *chunk.Control, receipt file.Receipt) error {
	tx, inc, err := openIncrement(ctx, step)
	if err != nil {
		return err
	}
	c, err := inc.ID.Lock(ctx, tx)
	if err != nil {
		return err
	}
	if err := s.refuseRepeat(step, inc, c); err != nil {
		return err
	}
	pending, err := json.Marshal(pendingFile{s.Path, receipt, inc.End, s.source.since.whole.Load()})
	if err != nil {
		return err
	}
	c = inc.cursorAt(inc.Start)
	c.Pending = string(pending)
	return c.Save(ctx, tx)
}

func (s sinceFile) Finish(ctx context.Context, step *chunk.Control) error {
	tx, inc, err := openIncrement(ctx, step)
	if err != nil {
		return err
	}
	c, err := inc.ID.Lock(ctx, tx)
	if err != nil {
		return err
	}
	isPending := pendingOf(c).Receipt.StepID == step.StepID
	if !isPublished(ctx) {
		if err := s.refuseRepeat(step, inc, c); err != nil {
			return err
		}
		if !isPending {
			return errs.Advise(errors.New("another export is taking the same rows"), fmt.Sprintf("let that one finish, and give this one up with 'abandon %d'", step.Execution))
		}
	}
	if err := s.fileSink.Finish(ctx, step); err != nil || !isPending { // then a later export has found the file in place
		return err
	}
	return inc.commit(ctx, tx, step)
}
