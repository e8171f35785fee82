package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
)

// This file is the load of one of the files of --new-files. Package dropfolder launches
// those, but it is the step that keeps them exact, so that each can be restarted by itself.

// The parameters of a load of new files.
const (
	NewFiles = "new-files"
	Settle   = "settle"
	Archive  = "archive"
	// Parent names the step of a job file that launched the load. It is not for users to set.
	Parent = history.ParentParam
)

func newFileParams() []tranche.Param {
	return []tranche.Param{
		{Name: NewFiles, Type: tranche.Bool, Role: tranche.Tuning, Help: "load only the files, or the ends of files, that are not in the table yet, each by itself"},
		{Name: Settle, Role: tranche.Tuning, Help: "with --new-files, leave the files that have changed within `AGE`, such as 5m"},
		{Name: Archive, Type: tranche.Path, Role: tranche.Tuning, Help: "with --new-files, move each file into the folder `DIR` once it is in"},
		{Name: Parent, Role: tranche.Tuning, Help: "the step that launched this load"},
	}
}

// SettleTime reads the value of [Settle].
func SettleTime(p pipeline.Values) (time.Duration, error) {
	age, err := time.ParseDuration(cmp.Or(p.String(Settle), "0"))
	if err != nil || age < 0 {
		return 0, errs.Usage(fmt.Errorf("--settle %q is not a length of time like 30s or 5m", p.String(Settle)))
	}
	return age, nil
}

func (s *settings) readNewFiles(p pipeline.Values) error {
	s.newFiles = p.Bool(NewFiles)
	s.pipeline.FieldsVary = s.newFiles
	switch {
	case !s.newFiles && (p.Has(Settle) || p.Has(Archive)):
		return errors.New("--settle and --archive need --new-files")
	case s.newFiles && s.table.Mode != table.Append && s.table.Mode != table.Upsert:
		return fmt.Errorf("--new-files adds to a table, and --mode %s would remove the rows of the earlier files; use append or upsert", s.table.Mode)
	case p.Has(Archive) && p.String(Archive) == "":
		return errors.New("--archive needs a folder")
	}
	_, err := SettleTime(p)
	return err
}

// NewFile fingerprints a file, and returns the launch that loads it.
func NewFile(ctx context.Context, object location.Object) (*Launch, error) {
	l := &Launch{hashed: make(chan struct{}), objects: []location.Object{object}}
	l.start.Do(func() {
		l.digest, l.err = location.Fingerprint(ctx, l.objects)
		close(l.hashed)
	})
	return l, l.err
}

// Object is the file that was given to [NewFile], with its digest.
func (l *Launch) Object() location.Object { return l.objects[0] }

// Increment returns what the table lacks of the launch's file. The launch keeps to the first answer.
func (l *Launch) Increment(ctx context.Context, values pipeline.Values, db *sqldb.DB) (*increment.Increment, error) {
	s, err := settingsOf(values)
	if err != nil {
		return nil, err
	}
	return l.findIncrement(ctx, s, db)
}

func (l *Launch) findIncrement(ctx context.Context, s *settings, db *sqldb.DB) (*increment.Increment, error) {
	if _, err := l.await(ctx, s); err != nil {
		return nil, err
	}
	if len(l.objects) > 1 || l.objects[0].Pipe {
		return nil, errs.Usage(errors.New("an instance of --new-files has one file; use the load command for several"))
	}
	if l.increment == nil {
		found, err := increment.Find(ctx, db, increment.Question{Object: l.objects[0], Options: s.input, Table: s.table.Name, Upsert: s.table.Mode != table.Append})
		if err != nil {
			return nil, err
		}
		l.increment = found
	}
	return l.increment, nil
}

func (l *Launch) newFileSteps(s *settings) []tranche.Step {
	rows := l.pipeline(s)
	source := &file.Source{Options: s.input}
	source.List = func(ctx context.Context) (_ []location.Object, err error) {
		if source.Options.Skip, err = l.skipOf(ctx, s, jobctx.From(ctx).DefaultDB); err != nil {
			return nil, err
		}
		return l.objects, nil
	}
	rows.Source = source
	writer := newFileWriter{s.table, l}
	writer.Columns, writer.Opened = rows.Columns, writer.opened
	return []tranche.Step{rows.Step(name, s.checks.Wrap(writer, s.table))}
}

// skipOf returns the records that the step leaves out.
func (l *Launch) skipOf(ctx context.Context, s *settings, db *sqldb.DB) (format.Prefix, error) {
	inc, err := l.findIncrement(ctx, s, db)
	switch {
	case err != nil:
		return format.Prefix{}, err
	case inc.Missing() == 0 && inc.Skip.Records > 0:
		return inc.Skip, sqldb.Refusef("the records of %s are already in table %s, from execution %d", inc.File.Path, inc.Table, inc.From.Execution)
	}
	return inc.Skip, nil
}

func (l *Launch) admitNewFile(ctx context.Context, s *settings, db *sqldb.DB) error {
	if _, err := l.skipOf(ctx, s, db); err != nil {
		return err
	}
	return db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		target, err := table.FindTarget(ctx, tx, s.table.Name)
		if target == nil {
			return err
		}
		return checkNewFile(ctx, tx, l.increment, target, "")
	})
}

// ErrBeingLoaded marks the refusal of a file whose records a live load is writing.
var ErrBeingLoaded = errors.New("another load has the file")

// checkNewFile refuses a file whose records other steps have written since its
// increment was found, or have written in part.
func checkNewFile(ctx context.Context, tx sqldb.Tx, inc *increment.Increment, target *table.Target, step string) error {
	// These come first, so that a load which ends meanwhile is seen by one of the two.
	unfinished, err := ledger.UnfinishedFiles(ctx, tx, target.Table)
	if err != nil {
		return err
	}
	if err := inc.Verify(ctx, tx); err != nil || inc.Upsert {
		return err
	}
	unfinished = slices.DeleteFunc(unfinished, func(f ledger.LoadedFile) bool { return f.Step == step || len(f.FirstRecords.V) == 0 })
	files := []ledger.File{inc.File}
	found := cmp.Or(findSame(files, unfinished), findEdited(files, unfinished))
	if found == nil {
		return nil
	}
	problem, other := found.describe(inc.Table), found.loaded
	switch {
	case other.Running:
		return errs.Mark(ErrBeingLoaded, sqldb.Refusef("%s", problem))
	case other.Ending == ledger.Abandoned:
		return sqldb.Refusef("%s, which was abandoned. Delete its rows and run 'files --table %s --forget %s --execution %[5]d', or leave the rest out with 'files --table %[2]s --adopt %[4]s'",
			problem, shell.Word(inc.Table), shell.Word(other.Path), shell.Word(inc.File.Path), other.Execution)
	case other.Only:
		return sqldb.Refusef("%s; go on with that load by 'restart %d %s'", problem, other.Execution, shell.Word("file="+inc.File.Path))
	}
	return sqldb.Refusef("%s; finish that load by 'restart %d'", problem, other.Execution)
}

// skippedValue counts the records before the step's first.
const skippedValue = chunk.Value[int64](".load.skipped")

// newFileWriter is tableWriter for a load that leaves out what is in already.
type newFileWriter struct {
	table.Writer
	launch *Launch
}

func (w newFileWriter) opened(ctx context.Context, step *chunk.Control, tx sqldb.Tx, target *table.Target) error {
	inc := w.launch.increment
	if skipped, _ := skippedValue.Get(ctx); step.Committed > 0 && skipped != inc.Skip.Records {
		return sqldb.Refusef("this load began after record %d of %s, and the table's files now account for %d of them", skipped, inc.File.Path, inc.Skip.Records)
	}
	if err := skippedValue.Set(ctx, inc.Skip.Records); err != nil {
		return err
	}
	if err := checkNewFile(ctx, tx, inc, target, step.StepID); err != nil {
		return err
	}
	return w.Entry(ctx, step, target.Name).AddFiles(ctx, tx, []ledger.File{inc.File})
}

func (w newFileWriter) Finish(ctx context.Context, step *chunk.Control) error {
	if err := w.Writer.Finish(ctx, step); err != nil {
		return err
	}
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	target, err := w.Target(ctx, tx)
	if err != nil {
		return err
	}
	inc, entry := w.launch.increment, w.Entry(ctx, step, target.Name)
	if w.Staged(ctx) { // another load may have added the same records meanwhile
		if err := checkNewFile(ctx, tx, inc, target, step.StepID); err != nil {
			return err
		}
	}
	if inc.Records.Count == 0 {
		return entry.FinishFiles(ctx, tx, nil)
	}
	if last := inc.Records.Unended; last != nil {
		rejected, err := ledger.LastReject(ctx, tx, entry.Step)
		if err != nil {
			return err
		}
		last.Rejected = xxh3.Hash(rejected) == last.Hash
	}
	id, err := target.ID(ctx, tx)
	if err == nil {
		err = entry.FinishFiles(ctx, tx, []ledger.File{inc.File})
	}
	if err != nil {
		return err
	}
	return entry.FinishNewFile(ctx, tx, target.Table, inc.File, &inc.Records, id)
}
