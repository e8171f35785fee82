package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	"github.com/tranche/tranche/internal/urlname"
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
func isPublished(ctx context.Context) (bool, error) {
	receipt := file.ReceiptOf(ctx)
	if receipt.HasTemporary() {
		return false, nil
	}
	return receipt.InPlace(ctx)
}

// datePart matches 20260131, 2026-01-31T0300, year=2026/month=01 and the like.
var datePart = regexp.MustCompile(`(^|\D)20\d\d(\D{0,8}\d\d){0,5}`)

// stampPart matches what numbers a file, as in orders-7 and orders_2026-01-31T03:00Z.
var stampPart = regexp.MustCompile(`[\pP ]*\d+([\pP T+]+\d+)*Z?[\pP ]*`)

// namePart matches a first number that ends a word and has others after it, as in partner2-20260131.
var namePart = regexp.MustCompile(`^(\D*\pL\d{1,3})[\pP ]\D*\d`)

// seriesOf returns what the paths of one series of files have in common.
func seriesOf(path, format string) string {
	var bucket string // whose name stays as it is
	if parts := strings.SplitAfterN(path, "/", 4); urlname.IsURL(path) && len(parts) == 4 {
		bucket, path = strings.Join(parts[:3], ""), parts[3]
	}
	_, compressed := compression.ForFile(path)
	name := filepath.Base(path[:len(path)-len(compressed)])
	name, fixed := strings.TrimSuffix(name, filepath.Ext(name)), ""
	if match := namePart.FindStringSubmatch(name); match != nil {
		fixed = match[1]
	}
	name = fixed + stampPart.ReplaceAllString(name[len(fixed):], "*")
	return bucket + filepath.Join(datePart.ReplaceAllString(filepath.Dir(path), "$1*"), strings.TrimSuffix(name, "*")+"*."+format)
}

func (s sinceFile) cursor(ctx context.Context, tx sqldb.Tx, source string) (ledger.Cursor, error) {
	output, err := s.Output()
	if err != nil {
		return ledger.Cursor{}, err
	}
	c, err := ledger.CursorID{Target: seriesOf(s.Path, output.Name), Source: source}.Find(ctx, tx)
	if err != nil {
		return c, err
	}
	if c.Value, _, err = s.reached(ctx, c); c.Value != "" || err != nil {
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

// reached returns how far other exports have put rows in place, and whether the pending
// file may have been put there and taken away.
func (s sinceFile) reached(ctx context.Context, c ledger.Cursor) (value string, gone bool, err error) {
	pending := pendingOf(c)
	if !pending.Whole {
		return c.Value, false, nil
	}
	unsent, err := pending.Receipt.IsUnsent(ctx) // first, as the evidence goes before the file comes
	if err != nil {
		return "", false, err
	}
	inPlace, err := pending.Receipt.InPlace(ctx)
	if inPlace && pending.Out != s.Path {
		return pending.End, false, nil
	}
	return c.Value, !unsent && !inPlace, err
}

// refuseRepeat fails if the file would replace another, or hold rows that are in another.
func (s sinceFile) refuseRepeat(ctx context.Context, step *chunk.Control, inc increment, c ledger.Cursor) error {
	reached, gone, err := s.reached(ctx, c)
	if err != nil {
		return err
	}
	if pending := pendingOf(c); gone && pending.End != c.Value {
		return errs.Advise(fmt.Errorf("an export ended just as it put %s in place, and that file is gone, so its rows may have been delivered", pending.Out),
			fmt.Sprintf("put it back, or say that they were with: UPDATE tranche_cursor SET pending = '', value = '%s' WHERE %s; to write them again, leave out the value", pending.End, c.Condition()))
	}
	if reached != inc.Start {
		return errs.Advise(errors.New("another export has taken these rows since this one began"), fmt.Sprintf("give this one up with 'abandon %d'", step.Execution))
	}
	exists, err := file.Exists(ctx, s.Path)
	if exists {
		return errs.Advise(fmt.Errorf("%s exists, and an increment never replaces an earlier one", s.Path), "move that file away, or put a date or number in --out")
	}
	return err
}

func (s sinceFile) Check(ctx context.Context, step *chunk.Control) error {
	if published, err := isPublished(ctx); err != nil {
		return err
	} else if published { // then nothing more is written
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
	if err := s.refuseRepeat(ctx, step, inc, c); err != nil {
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
	if published, err := isPublished(ctx); err != nil {
		return err
	} else if published {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("the unfinished run has put %s in place, so this one writes no file, and only moves the cursor", file.ReceiptOf(ctx).Path))
		return nil
	}
	return s.fileSink.Resume(ctx, step)
}

func (s sinceFile) Checkpoint(ctx context.Context, step *chunk.Control) error {
	if err := s.fileSink.Checkpoint(ctx, step); err != nil {
		return err
	}
	if published, err := isPublished(ctx); published || err != nil {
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
	if err := s.refuseRepeat(ctx, step, inc, c); err != nil {
		return err
	}
	whole := s.source.since.whole.Load()
	if whole {
		receipt = receipt.Witnessed(ctx)
	}
	pending, err := json.Marshal(pendingFile{s.Path, receipt, inc.End, whole})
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
	if published, err := isPublished(ctx); err != nil {
		return err
	} else if !published {
		if err := s.refuseRepeat(ctx, step, inc, c); err != nil {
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
