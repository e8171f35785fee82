package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
)

// Admit refuses to start an append that would repeat a file. The step checks again
// under the table's lock; this is so that a refusal leaves no instance behind.
func (l *Launch) Admit(ctx context.Context, values pipeline.Values, db *sqldb.DB) error {
	s, err := settingsOf(values)
	if err == nil && s.newFiles {
		return l.admitNewFile(ctx, s, db)
	}
	if err != nil || s.table.Mode != table.Append || l.Repeats {
		return err
	}
	if _, err := l.await(ctx, s); err != nil || location.AnyPipe(l.objects) { // only the step may open a pipe
		return err
	}
	loaded, err := sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) ([]ledger.LoadedFile, error) {
		target, err := table.FindTarget(ctx, tx, s.table.Name)
		if target == nil {
			return nil, err
		}
		return loadedLike(ctx, tx, target, filesOf(l.objects), s.input.Sheet, "")
	})
	if len(loaded) == 0 {
		return err
	}
	found := findSame(filesOf(l.objects), loaded)
	if found == nil { // only now is it worth opening the files
		in, err := input.OpenObjects(ctx, s.input, l.objects, nil)
		if err != nil {
			return errs.Refuse(err)
		}
		defer in.Close()
		files, err := describeFiles(ctx, in)
		if err != nil {
			return errs.Refuse(err)
		}
		found = findEdited(files, loaded)
	}
	if found == nil || found.isAllowed() {
		return nil
	}
	return found.refusal(s.table.Name)
}

func filesOf(objects []location.Object) []ledger.File {
	files := make([]ledger.File, len(objects))
	for i, object := range objects {
		if files[i].Path = object.String(); !object.Pipe { // a pipe is new each time
			files[i].Digest, files[i].Stamp = object.Digest, object.Stamp
		}
	}
	return files
}

// describeFiles returns a file for each of the input's objects, with its first records.
func describeFiles(ctx context.Context, in *input.Input) ([]ledger.File, error) {
	first, err := in.FirstRecords(ctx, ledger.SampledRecords)
	files := filesOf(in.Objects())
	for i := range files {
		files[i].FirstRecords.V, files[i].Head = first[i], ledger.HeadOf(first[i])
	}
	return files, err
}

// loadedLike returns the files that other steps have put into the table, and that
// one of files might repeat.
func loadedLike(ctx context.Context, tx sqldb.Tx, target *table.Target, files []ledger.File, sheet, step string) ([]ledger.LoadedFile, error) {
	loaded, err := ledger.LoadedFiles(ctx, tx, target.Table, files)
	loaded = slices.DeleteFunc(loaded, func(f ledger.LoadedFile) bool { return f.Step == step || len(f.FirstRecords.V) == 0 })
	if len(loaded) == 0 {
		return nil, err
	}
	empty, err := target.IsEmpty(ctx, tx)
	if err != nil {
		return nil, err
	}
	loaded = slices.DeleteFunc(loaded, func(f ledger.LoadedFile) bool { return empty && !f.Running })
	return withoutOtherSheets(ctx, tx, loaded, sheet)
}

// repeat is a file whose records are in the table already, at least in part.
type repeat struct {
	file   ledger.File
	loaded ledger.LoadedFile
	edited bool
	// only says that the file is all of the input.
	only bool
}

// findSame returns the first of files that has a loaded one's content.
func findSame(files []ledger.File, loaded []ledger.LoadedFile) *repeat {
	byDigest := map[string]ledger.LoadedFile{}
	for _, other := range slices.Backward(loaded) {
		byDigest[other.Digest] = other
	}
	for _, file := range files {
		if other, same := byDigest[file.Digest]; same && file.Digest != "" {
			return &repeat{file: file, loaded: other, only: len(files) == 1}
		}
	}
	return nil
}

// findEdited returns one of files that seems to be a fixed copy of a half-loaded
// file, or a loaded file that has changed in its place. Under another name, one
// like a finished file may well be the next day's.
func findEdited(files []ledger.File, loaded []ledger.LoadedFile) (found *repeat) {
	byRecord := map[uint64][]int{}
	for i, other := range loaded {
		for _, record := range other.FirstRecords.V {
			if with := byRecord[record]; !location.IsGenerated(other.Path) && (len(with) == 0 || with[len(with)-1] != i) { // generated rows all start alike
				byRecord[record] = append(with, i)
			}
		}
	}
	for _, file := range files {
		for _, record := range file.FirstRecords.V {
			for _, i := range byRecord[record] {
				other := loaded[i]
				inPlace := other.Path == file.Path && file.Digest != ""
				if other.Ending == ledger.Finished && !inPlace || !increment.Resembles(file.FirstRecords.V, other.FirstRecords.V) {
					continue
				}
				if found = (&repeat{file: file, loaded: other, edited: true, only: len(files) == 1}); !found.isAllowed() {
					return found
				}
			}
		}
	}
	return found
}

// isAllowed reports that the user has chosen to load a fixed input anew, by
// abandoning the load of the faulty one.
func (r *repeat) isAllowed() bool { return r.edited && r.loaded.Ending == ledger.Abandoned }

func (r *repeat) describe(table string) string {
	var as string
	if r.loaded.Path != r.file.Path {
		as = " as " + r.loaded.Path
	}
	switch {
	case r.edited && r.loaded.Ending == ledger.Finished:
		return fmt.Sprintf("%s has changed since execution %d loaded it into table %s, but starts with the same records", r.file.Path, r.loaded.Execution, table)
	case r.edited:
		return fmt.Sprintf("%s starts like %s, which the unfinished execution %d has begun to load into table %s", r.file.Path, r.loaded.Path, r.loaded.Execution, table)
	case r.loaded.Running:
		return fmt.Sprintf("%s is being loaded into table %s%s, by execution %d", r.file.Path, table, as, r.loaded.Execution)
	case r.loaded.Ending != ledger.Finished:
		return fmt.Sprintf("%s is already in table %s%s, at least in part, from the unfinished execution %d", r.file.Path, table, as, r.loaded.Execution)
	}
	return fmt.Sprintf("%s is already in table %s%s, from execution %d", r.file.Path, table, as, r.loaded.Execution)
}

func (r *repeat) refusal(table string) error {
	advice := "name only the files that are new"
	switch id := r.loaded.Execution; {
	case r.edited && r.loaded.Ending == ledger.Finished:
		advice = "put the records that are new in a file of their own"
	case r.loaded.Ending != "":
	case r.loaded.Running:
		advice = fmt.Sprintf("see 'status %d', and once that load is complete, %s", id, advice)
	case r.only && r.loaded.Only:
		file := r.file.Path
		if r.file.Digest == "" {
			file = "-"
		}
		advice = fmt.Sprintf("go on with that load by 'restart %d %s'", id, shell.Word("file="+file))
	default:
		advice = fmt.Sprintf("finish that load by 'restart %d', with any fixed file in its old place, and then %s", id, advice)
	}
	return errs.Refuse(fmt.Errorf("%s; %s. To load it all the same, add --again or a --run-id", r.describe(table), advice))
}
