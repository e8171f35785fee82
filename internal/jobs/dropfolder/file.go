package dropfolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/urlname"
	"github.com/tranche/tranche/internal/wait"
)

// visit deals with one file, which waits if there is a blocker. The error is one that
// the other files would meet too; this one's own is in the result.
func (p *pass) visit(ctx context.Context, object location.Object, blocker string) (File, error) {
	file := File{Path: object.Label}
	entry, known := p.inventory.byPath[file.Path]
	switch {
	case known && object.Stamp != "" && object.Stamp == entry.Stamp:
		object.Digest = entry.Digest
		return p.passOver(ctx, object, entry)
	case p.settle > 0 && time.Since(object.Modified) < p.settle:
		return file.left(Unsettled, "it has changed within the last %s", p.settle), nil
	case !utf8.ValidString(file.Path) || strings.Contains(file.Path, "\n"):
		return file.with(Refused, errors.New("its name has a line break or is not UTF-8, so it cannot be recorded; rename it")), nil
	}
	// A load that another run got to first is looked at again.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		file, err := p.examine(ctx, object, blocker)
		outdated := errors.Is(file.err, increment.ErrOutdated) || errors.Is(file.err, errs.ErrComplete) || file.Outcome == Running && attempt == 1
		if err != nil || !outdated || attempt == attempts {
			return file, err
		}
	}
}

func (p *pass) examine(ctx context.Context, object location.Object, blocker string) (File, error) {
	file := File{Path: object.Label}
	launch, err := load.NewFile(ctx, object)
	if err != nil {
		return p.judge(ctx, file, errs.Refuse(err))
	}
	if object = launch.Object(); object.Digest == location.DigestOf("") {
		return p.passOverEmpty(ctx, object)
	}
	occupant, occupied := p.inventory.byPath[file.Path]
	if occupied && occupant.Digest == object.Digest {
		return p.passOver(ctx, object, occupant)
	}
	// What was loaded from the path before may have been this file, cut short.
	if entry, known := p.inventory.byDigest[object.Digest]; known && !p.ordered && !occupied {
		return p.passOver(ctx, object, entry)
	}
	if blocker != "" {
		return file.left(Held, "it comes after %s, which is not in yet", blocker), nil
	}
	inc, err := launch.Increment(ctx, p.values, p.db)
	if err == nil {
		err = p.awaitQuiet(ctx, object, inc)
	}
	switch {
	case err != nil:
		return p.judge(ctx, file, err)
	case inc.Records.Count == 0:
		return p.passOverEmpty(ctx, object)
	case inc.Missing() == 0:
		return p.passOver(ctx, object, inc.From)
	}
	if file.Skipped = inc.Skip.Records; file.Skipped > 0 {
		file.SameAs = inc.From.Path
	}
	if other, found := inc.Lookalike(); found {
		file.Reason = "it starts much as " + other.Path + " did, so if it is a corrected copy, both have rows in the table"
	}
	if p.dryRun {
		file.Outcome, file.Read = New, inc.Missing()
		p.inventory.add(ledger.Entry{File: inc.File})
		return file, nil
	}
	if file.Instance, err = p.Launch(Request{Path: file.Path, Launch: launch}); err != nil {
		return p.judge(ctx, file, err)
	}
	file.Outcome = Loaded
	if p.archive == "" {
		return file, nil
	}
	entry, err := inc.Entry(ctx, p.db)
	if err != nil || entry.Step == "" {
		return file, err
	}
	return p.moveAway(ctx, file, object, entry)
}

// quietTime is how long a file that may end in mid-record must have stood still, if
// there is no --settle.
const quietTime = time.Second

// awaitQuiet fails if such a file turns out to be growing. The wait counts from the
// file's last change, so a whole run spends at most quietTime on it.
func (p *pass) awaitQuiet(ctx context.Context, object location.Object, inc *increment.Increment) error {
	if p.dryRun || p.settle > 0 || inc.Records.Unended == nil && inc.Records.Count > 0 {
		return nil
	}
	if age := time.Since(object.Modified); age >= 0 && age < quietTime && !wait.Sleep(ctx, quietTime-age) {
		return context.Cause(ctx)
	}
	return errs.Refuse(object.Verify(ctx))
}

// judge tells a file's own trouble from that of the whole run.
func (p *pass) judge(ctx context.Context, file File, err error) (File, error) {
	_, busy := errors.AsType[*ledger.BusyError](err)
	switch {
	case errors.Is(err, errs.ErrStopped) || ctx.Err() != nil:
		return file.left(Stopped, "the run was stopped"), err
	case errors.Is(err, errs.ErrRunning), errors.Is(err, load.ErrBeingLoaded), errors.Is(err, errs.ErrComplete):
		file.Instance = Instance{} // it is the other run's
		return file.with(Running, err), nil
	case errors.Is(err, driver.ErrUnreachable):
		return file.with(Refused, err), err
	case busy, errors.Is(err, errs.ErrStalled):
		return file.with(Failed, err), err
	case file.Execution != 0 && !errors.Is(err, errs.ErrRefused):
		return file.with(Failed, err), nil
	case isGone(file.Path, err):
		return File{}, nil
	case errors.Is(err, guard.ErrChanged) && p.settle > 0:
		return file.left(Unsettled, "it has changed since the run began"), nil
	case errors.Is(err, guard.ErrChanged):
		return file.with(Refused, fmt.Errorf("%s is still being written; the next run will take it, and --settle leaves such files without an error", file.Path)), nil
	case errors.Is(err, errs.ErrRefused), errors.Is(err, errs.ErrUsage):
		return file.with(Refused, err), nil
	}
	return file.with(Failed, err), err
}

// isGone reports whether a file that could not be read has been taken away.
func isGone(path string, cause error) bool {
	if urlname.IsURL(path) {
		return errors.Is(cause, fs.ErrNotExist)
	}
	return isMissing(path)
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// passOver deals with a file whose records are in, as entry.
func (p *pass) passOver(ctx context.Context, object location.Object, entry ledger.Entry) (file File, err error) {
	file = File{Path: object.Label, Outcome: In}
	if sheet, err := p.otherSheet(ctx, entry); err != nil {
		return file, err
	} else if sheet != "" {
		return file.with(Refused, errOtherSheet(file.Path, sheet)), nil
	}
	isNews := entry.Path != file.Path || entry.Digest != object.Digest || entry.Vacated
	if isNews {
		file.Outcome, file.SameAs = Resent, entry.Path
	}
	if p.dryRun {
		return file, nil
	}
	if file, err = p.completeExecution(ctx, file); err != nil {
		return file, err
	}
	if isNews || object.Stamp != entry.Stamp {
		p.notes = append(p.notes, note{entry, ledger.File{Path: file.Path, Digest: object.Digest, Stamp: object.Stamp}, isNews})
	}
	if p.archive == "" {
		return file, nil
	}
	if err := p.saveNotes(ctx); err != nil {
		return file, err
	}
	entry.File = ledger.File{Path: file.Path, Digest: object.Digest}
	return p.moveAway(ctx, file, object, entry)
}

// completeExecution records the end of a load that was killed just after its last commit.
func (p *pass) completeExecution(ctx context.Context, file File) (File, error) {
	e, found := p.unfinished[file.Path]
	if !found {
		return file, nil
	}
	if ended, err := p.hasEnded(ctx, e); err != nil || !ended {
		return file, err
	}
	switch instance, err := p.Launch(Request{Path: file.Path, Resume: e.ID}); {
	case err == nil:
		file.Outcome, file.Instance = Loaded, instance
	case errors.Is(err, errs.ErrStopped):
		return file, err
	case !errors.Is(err, errs.ErrComplete) && !errors.Is(err, errs.ErrRunning):
		p.Log.Warn(fmt.Sprintf("%s is in, but execution %d cannot be marked as complete", file.Path, e.ID), "cause", err)
	}
	return file, nil
}

// A note spares later runs the reading of a file that has the records of an entry.
type note struct {
	entry  ledger.Entry
	file   ledger.File
	resent bool
}

func (p *pass) saveNotes(ctx context.Context) error {
	const perTransaction = 100
	for len(p.notes) > 0 {
		some := p.notes[:min(len(p.notes), perTransaction)]
		err := p.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			for _, n := range some {
				if n.resent {
					err = n.entry.NoteResent(ctx, tx, n.file)
				} else {
					err = n.entry.Restamp(ctx, tx, n.file.Stamp)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		p.notes = p.notes[len(some):]
	}
	return nil
}

// passOverEmpty launches nothing, so that a header which is cut short shapes no table.
func (p *pass) passOverEmpty(ctx context.Context, object location.Object) (File, error) {
	file := File{Path: object.Label, Outcome: Empty}
	expected, err := checks.Parse(p.values)
	switch {
	case err != nil:
		return file, err
	case expected.NeedsRows():
		return file.with(Refused, fmt.Errorf("%s has no records, and --expect-rows is %s", file.Path, p.values.String(checks.ExpectRows))), nil
	case p.archive == "" || p.dryRun:
		return file, nil
	case object.Size == 0 && object.Archive == "": // every upload starts so, and if it grew in the archive, nothing would show whose it is
		return file, nil
	}
	return p.moveAway(ctx, file, object, ledger.Entry{File: ledger.File{Path: file.Path, Digest: object.Digest}, State: ledger.Empty})
}
