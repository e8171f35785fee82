package dropfolder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/urlname"
)

// change runs edit while no load can begin or end on the table.
func change(ctx context.Context, db *sqldb.DB, name string, edit func(context.Context, sqldb.Tx, increment.Table, []ledger.Entry) error) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute) // a list may be long
	defer cancel()
	return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		t, err := increment.FindTable(ctx, tx, name)
		if err != nil {
			return err
		}
		if t.Name == "" {
			return errNoTable(db, name)
		}
		if err := ledger.LockFiles(ctx, tx, t.Table); err != nil {
			return err
		}
		entries, err := ledger.Entries(ctx, tx, t.Table)
		if err != nil {
			return err
		}
		return edit(ctx, tx, t, entries)
	})
}

func errNoTable(db *sqldb.DB, name string) error {
	return errs.Usage(fmt.Errorf("%s has no table %s, nor any file that went into one", db.Location, name))
}

// nameOf returns a path or URL as the ledger has it.
func nameOf(pattern string) (string, error) {
	if urlname.IsURL(pattern) {
		return urlname.Keep(pattern), nil
	}
	return filepath.Abs(pattern)
}

// matching returns the entries whose paths the patterns match. The files need not exist.
func matching(entries []ledger.Entry, patterns []string, table string) (found []ledger.Entry, err error) {
	byPath := map[string][]ledger.Entry{}
	for _, e := range entries {
		byPath[e.Path] = append(byPath[e.Path], e)
	}
	for _, pattern := range patterns {
		absolute, err := nameOf(pattern)
		if err != nil {
			return nil, err
		}
		matches := byPath[absolute]
		if matches == nil {
			matches = slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool {
				matched, _ := filepath.Match(absolute, e.Path) // a malformed pattern matches nothing
				return !matched
			})
		}
		if len(matches) == 0 {
			return nil, errs.Usage(fmt.Errorf("table %s has no file %s; 'files' lists those it has", table, absolute))
		}
		found = append(found, matches...)
	}
	return found, nil
}

// Forget makes files new to a table again: those that the patterns match, or with none,
// all. An execution other than 0 spares what others loaded from there. It returns their paths.
func Forget(ctx context.Context, db *sqldb.DB, name string, patterns []string, execution int64) (paths []string, err error) {
	err = change(ctx, db, name, func(ctx context.Context, tx sqldb.Tx, t increment.Table, entries []ledger.Entry) (err error) {
		// A parent's files have rows in other partitions too.
		chosen := slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return slices.Contains(t.Parents, e.Table) })
		if len(patterns) > 0 {
			if chosen, err = matching(entries, patterns, name); err != nil {
				return err
			}
		}
		if execution != 0 {
			at := slices.IndexFunc(chosen, func(e ledger.Entry) bool { return e.Execution == execution })
			if at < 0 {
				return errs.Usage(fmt.Errorf("execution %d loaded no such file into table %s; 'files' lists those it has", execution, name))
			}
			step := chosen[at].Step // which also has the versions from before a fix
			chosen = slices.DeleteFunc(slices.Clone(chosen), func(e ledger.Entry) bool { return e.Step != step })
		}
		steps := map[string]bool{}
		for _, e := range chosen {
			if e.Ending == "" && (hasRows(e) || len(patterns) > 0) {
				return sqldb.Refusef("execution %d has not finished loading %s; to give that up, run 'abandon %[1]d' first", e.Execution, e.Path)
			}
			if hasRows(e) {
				steps[e.Step], paths = true, append(paths, e.Path)
			}
		}
		// What was resent would otherwise go on vouching for the same records.
		resent := slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.State != ledger.Resent || !steps[e.Step] })
		if err := ledger.ForgetEntries(ctx, tx, slices.Concat(chosen, resent)); err != nil {
			return err
		}
		return acceptRows(ctx, tx, t)
	})
	return distinct(paths), err
}

func distinct(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }

// acceptRows spares the next run asking where the rows came from, if the table has any.
func acceptRows(ctx context.Context, tx sqldb.Tx, t increment.Table) error {
	if t.Target == nil {
		return nil
	}
	if empty, err := t.Target.IsEmpty(ctx, tx); err != nil || empty {
		return err
	}
	return ledger.AcceptRows(ctx, tx, t.Table)
}

// ForgetLastRecord makes the last record of each file new again, where it had no line end.
func ForgetLastRecord(ctx context.Context, db *sqldb.DB, name string, patterns []string) (paths []string, err error) {
	err = change(ctx, db, name, func(ctx context.Context, tx sqldb.Tx, t increment.Table, entries []ledger.Entry) error {
		chosen, err := matching(entries, patterns, name)
		if err != nil {
			return err
		}
		for _, e := range chosen {
			paths = append(paths, e.Path)
		}
		for _, path := range distinct(paths) {
			atPath, err := ledger.EntriesLike(ctx, tx, t.Table, ledger.File{Path: path})
			if err != nil {
				return err
			}
			atPath = slices.DeleteFunc(atPath, func(e ledger.Entry) bool { return e.Path != path || e.Records.V == nil })
			if len(atPath) == 0 || atPath[len(atPath)-1].Records.V.Unended == nil {
				return errs.Usage(fmt.Errorf("%s did not end within a line when --new-files last loaded it", path))
			}
			last := atPath[len(atPath)-1]
			last.Records.V.Unended.Deleted = true
			if err := last.SetRecords(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	return distinct(paths), err
}

// Keep lets a table's files count as loaded although it has lost their rows, and
// returns their paths.
func Keep(ctx context.Context, db *sqldb.DB, name string, keep ledger.Keep) (paths []string, err error) {
	err = change(ctx, db, name, func(ctx context.Context, tx sqldb.Tx, t increment.Table, entries []ledger.Entry) error {
		for _, e := range entries {
			if hasRows(e) && e.Ending != "" {
				paths = append(paths, e.Path)
			}
		}
		// This gives the choice somewhere to stay, even before the first file.
		if err := ledger.AcceptRows(ctx, tx, t.Table); err != nil {
			return err
		}
		return ledger.KeepFiles(ctx, tx, t.Table, keep)
	})
	return distinct(paths), err
}

// Adopt records that files are in a table without loading them, and returns their
// paths. With no patterns it records only that the table's rows are from none.
func Adopt(ctx context.Context, db *sqldb.DB, name string, patterns []string) (paths []string, err error) {
	files, err := describe(ctx, patterns)
	if err != nil {
		return nil, errs.Refuse(err)
	}
	err = change(ctx, db, name, func(ctx context.Context, tx sqldb.Tx, t increment.Table, entries []ledger.Entry) error {
		if t.Target == nil {
			return errs.Usage(fmt.Errorf("there is no table %s for the files to be in", name))
		}
		known := map[[2]string]bool{}
		for _, e := range entries {
			known[[2]string{e.Path, e.Digest}] = e.IsLoaded() && !e.Vacated
		}
		files := slices.DeleteFunc(slices.Clone(files), func(f ledger.File) bool { return known[[2]string{f.Path, f.Digest}] })
		for _, f := range files {
			paths = append(paths, f.Path)
		}
		id, err := t.Target.ID(ctx, tx)
		if err != nil {
			return err
		}
		empty, err := t.Target.IsEmpty(ctx, tx)
		if err != nil {
			return err
		}
		if err := ledger.AcceptRows(ctx, tx, t.Table); err != nil {
			return err
		}
		return ledger.AdoptFiles(ctx, tx, t.Table, files, id, empty)
	})
	return distinct(paths), err
}

// describe reads the files that the patterns match.
func describe(ctx context.Context, patterns []string) (files []ledger.File, err error) {
	for _, pattern := range patterns {
		if pattern, err = nameOf(pattern); err != nil {
			return nil, err
		}
		objects, err := location.ListPresent(ctx, pattern)
		if err == nil && len(objects) == 0 {
			err = errors.New("no file matches " + pattern)
		}
		if err == nil {
			_, err = location.Fingerprint(ctx, objects)
		}
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.Digest == "" {
				return nil, fmt.Errorf("the compressed data of %s is damaged or cut short", object)
			}
			first := firstRecords(ctx, object)
			files = append(files, ledger.File{Path: object.Label, Digest: object.Digest, Stamp: object.Stamp, FirstRecords: sqldb.JSON[[]uint64]{V: first}, Head: ledger.HeadOf(first)})
		}
	}
	slices.SortFunc(files, func(a, b ledger.File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b ledger.File) bool { return a.Path == b.Path }), nil
}

// firstRecords are none if the file cannot be read without a load's flags. It is then
// recognised by its digest and its path alone.
func firstRecords(ctx context.Context, object location.Object) []uint64 {
	in, err := input.OpenObjects(ctx, format.Options{}, []location.Object{object}, nil)
	if err != nil {
		return nil
	}
	defer in.Close()
	first, _ := in.FirstRecords(ctx, ledger.SampledRecords)
	return first[0]
}
