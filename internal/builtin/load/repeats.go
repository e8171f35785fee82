package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/fake"
	"github.com/tranche/tranche/internal/input"
	"github.com/tranche/tranche/internal/ledger"
	"github.com/tranche/tranche/internal/scope"
	"github.com/tranche/tranche/internal/shell"
	"github.com/tranche/tranche/internal/sqltable"
	"github.com/tranche/tranche/internal/verdict"
)

// Admit refuses to start an append that would repeat a file. The step checks again
// under the table's lock; this is so that a refusal leaves no instance behind.
func (l *Launch) Admit(ctx context.Context, values Values) error {
	s, err := settingsOf(values)
	if err != nil || s.mode != sqltable.Append || l.Repeats {
		return err
	}
	if _, err := l.await(ctx, s); err != nil || anyPipe(l.paths) { // only the step may open a pipe
		return err
	}
	db := scope.From(ctx).Target
	target, err := database.View(ctx, db, func(ctx context.Context, tx database.Tx) (*sqltable.Target, error) {
		return sqltable.FindTarget(ctx, tx, s.table)
	})
	if target == nil {
		return err
	}
	in, err := input.OpenPaths(ctx, s.input, l.paths)
	if err != nil {
		return verdict.Refuse(err)
	}
	defer in.Close()
	files, err := describeFiles(ctx, in)
	if err != nil {
		return verdict.Refuse(err)
	}
	found, err := database.View(ctx, db, func(ctx context.Context, tx database.Tx) (*repeat, error) {
		return findRepeat(ctx, tx, target, files, "")
	})
	if found == nil {
		return err
	}
	return found.refusal(s.table)
}

// describeFiles returns a file for each of the input's paths.
func describeFiles(ctx context.Context, in *input.Input) ([]ledger.File, error) {
	const sampled = 32
	first, err := in.FirstRecords(ctx, sampled)
	files := make([]ledger.File, len(in.Paths()))
	for i, path := range in.Paths() {
		if files[i].Path = path.String(); !path.Pipe { // a pipe is new each time
			files[i].Digest = path.Digest
		}
		files[i].FirstRecords.V = append([]uint64{}, first[i]...)
	}
	return files, err
}

// repeat is a file whose records are in the table already, at least in part.
type repeat struct {
	file   ledger.File
	loaded ledger.LoadedFile
	// only says that the file is all of the input.
	only bool
}

// findRepeat returns the first of files that another step has put into the table.
func findRepeat(ctx context.Context, tx database.Tx, target *sqltable.Target, files []ledger.File, step string) (*repeat, error) {
	digests := make([]string, len(files))
	for i, file := range files {
		digests[i] = file.Digest
	}
	loaded, err := ledger.LoadedFiles(ctx, tx, target.Table, digests)
	loaded = slices.DeleteFunc(loaded, func(f ledger.LoadedFile) bool { return f.Step == step })
	if len(loaded) == 0 {
		return nil, err
	}
	if empty, err := target.IsEmpty(ctx, tx); err != nil {
		return nil, err
	} else if empty {
		loaded = slices.DeleteFunc(loaded, func(f ledger.LoadedFile) bool { return !f.Running })
	}
	byDigest, byRecord := map[string]int{}, map[uint64][]int{}
	for i, other := range slices.Backward(loaded) {
		if byDigest[other.Digest] = i; fake.Is(other.Path) {
			continue // generated rows all start alike, and nobody edits them
		}
		for _, record := range other.FirstRecords.V {
			byRecord[record] = append(byRecord[record], i)
		}
	}
	for _, file := range files {
		if i, same := byDigest[file.Digest]; same && file.Digest != "" && len(file.FirstRecords.V) > 0 {
			return &repeat{file, loaded[i], len(files) == 1}, nil
		}
		for _, record := range file.FirstRecords.V {
			for _, i := range byRecord[record] {
				if resembles(file.FirstRecords.V, loaded[i].FirstRecords.V) {
					return &repeat{file, loaded[i], len(files) == 1}, nil
				}
			}
		}
	}
	return nil, nil
}

// resembles reports whether one file seems to be an edited copy of another: at
// least half of the first records of one are among the other's.
func resembles(a, b []uint64) bool {
	unmatched, shared := slices.Clone(b), 0
	for _, record := range a {
		if i := slices.Index(unmatched, record); i >= 0 {
			unmatched, shared = slices.Delete(unmatched, i, i+1), shared+1
		}
	}
	return 2*shared >= min(len(a), len(b))
}

func (r *repeat) describe(table string) string {
	var as string
	if r.loaded.Path != r.file.Path {
		as = " as " + r.loaded.Path
	}
	switch {
	case r.file.Digest == "" || r.file.Digest != r.loaded.Digest:
		return fmt.Sprintf("%s starts like %s, which the unfinished execution %d has begun to load into table %s", r.file.Path, r.loaded.Path, r.loaded.Execution, table)
	case r.loaded.Running:
		return fmt.Sprintf("%s is being loaded into table %s%s, by execution %d", r.file.Path, table, as, r.loaded.Execution)
	case r.loaded.Resumable():
		return fmt.Sprintf("%s is already in table %s%s, at least in part, from the unfinished execution %d", r.file.Path, table, as, r.loaded.Execution)
	}
	return fmt.Sprintf("%s is already in table %s%s, from execution %d", r.file.Path, table, as, r.loaded.Execution)
}

func (r *repeat) refusal(table string) error {
	advice := "name only the files that are new"
	switch id := r.loaded.Execution; {
	case !r.loaded.Resumable():
	case r.loaded.Running:
		advice = fmt.Sprintf("see 'status %d', and %s", id, advice)
	case r.only && r.loaded.Only:
		file := r.file.Path
		if r.file.Digest == "" {
			file = "-"
		}
		advice = fmt.Sprintf("go on with that load by 'restart %d %s'", id, shell.Word("file="+file))
	default:
		advice = fmt.Sprintf("finish that load by 'restart %d', with any fixed file in its old place, and then %s", id, advice)
	}
	return verdict.Refuse(fmt.Errorf("%s; %s. To load it all the same, add --again", r.describe(table), advice))
}
