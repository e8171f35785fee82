// Package increment works out which of a file's records a table lacks, from the
// ledger's list of the files that are in it.
//
// scan.go compares the file with those that might be its start, and this file draws
// the conclusion.
package increment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Question asks what a table lacks of a file.
type Question struct {
	// Object must have been fingerprinted.
	Object  location.Object
	Options format.Options
	Table   string
	// Upsert says that the file is loaded whole, unless it is the last that was loaded from its path.
	Upsert bool
}

// An Increment is what a table lacks of a file.
type Increment struct {
	Question
	// File has the first of the records that are to be loaded.
	File ledger.File
	// Records are all of the file's.
	Records ledger.Records
	// Skip are those that are in, from the file From.
	Skip format.Prefix
	From ledger.Entry

	// entries are what the answer rests on.
	entries []ledger.Entry
}

// Missing counts the records to load.
func (inc *Increment) Missing() int64 { return inc.Records.Count - inc.Skip.Records }

// Find reads the file, and refuses one that cannot be loaded without repeating or
// contradicting rows. db is nil if it has no ledger yet.
func Find(ctx context.Context, db *sqldb.DB, q Question) (*Increment, error) {
	inc := &Increment{Question: q, File: ledger.File{Path: q.Object.Label, Digest: q.Object.Digest, Stamp: q.Object.Stamp}}
	in, err := inc.open(ctx)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	inc.File.Head = ledger.HeadOf(inc.File.FirstRecords.V)
	if db != nil {
		if inc.entries, err = sqldb.View(ctx, db, inc.readEntries); err != nil {
			return nil, err
		}
	}
	starts, err := inc.scan(ctx, in)
	switch {
	case err != nil:
		return nil, errs.Refuse(err)
	case q.Upsert:
		if last, found := Occupant(inc.entries, inc.File.Path); found && last.Digest == inc.File.Digest {
			inc.Skip.Records, inc.From = inc.Records.Count, last
		}
		return inc, nil
	case inc.Records.Count == 0:
		return inc, nil
	}
	if err := inc.chooseSkip(starts); err != nil || inc.Missing() == 0 {
		return inc, errs.Refuse(err)
	}
	if inc.Skip.Records > 0 {
		rest, err := inc.open(ctx)
		if err != nil {
			return nil, err
		}
		rest.Close()
	}
	return inc, errs.Refuse(inc.checkNotPartOfAnother())
}

// open opens the records that are not skipped, and notes the first of them.
func (inc *Increment) open(ctx context.Context) (*input.Input, error) {
	options := inc.Options
	options.Skip = inc.Skip
	in, err := input.OpenObjects(ctx, options, []location.Object{inc.Object}, nil)
	if err != nil {
		return nil, errs.Refuse(err)
	}
	first, err := in.FirstRecords(ctx, ledger.SampledRecords)
	if err != nil {
		in.Close()
		return nil, errs.Refuse(err)
	}
	inc.File.FirstRecords.V = first[0]
	return in, nil
}

func (inc *Increment) readEntries(ctx context.Context, tx sqldb.Tx) ([]ledger.Entry, error) {
	target, err := FindTable(ctx, tx, inc.Table)
	if err != nil {
		return nil, err
	}
	entries, err := ledger.EntriesLike(ctx, tx, target.Table, inc.File)
	return slices.DeleteFunc(entries, func(e ledger.Entry) bool { return inc.Upsert && e.Path != inc.File.Path }), err
}

// ErrOutdated says that the table's files have changed since an increment was found.
var ErrOutdated = errors.New("the table's files have changed")

// Verify fails with [ErrOutdated] if the answer may no longer hold. It lasts for as long
// as the table is locked in the ledger.
func (inc *Increment) Verify(ctx context.Context, tx sqldb.Tx) error {
	now, err := inc.readEntries(ctx, tx)
	same := func(a, b ledger.Entry) bool { return a.Step == b.Step && a.Path == b.Path && a.Digest == b.Digest }
	if err != nil || slices.EqualFunc(now, inc.entries, same) {
		return err
	}
	return errs.Mark(ErrOutdated, sqldb.Refusef("another load has just put %s, or a file like it, into table %s; run the command again", inc.File.Path, inc.Table))
}

// Entry returns the file's own entry, once it has been loaded. It is the zero Entry if
// the file has since been forgotten or archived.
func (inc *Increment) Entry(ctx context.Context, db *sqldb.DB) (ledger.Entry, error) {
	entries, err := sqldb.View(ctx, db, inc.readEntries)
	entry, _ := Occupant(slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.Digest != inc.File.Digest }), inc.File.Path)
	return entry, err
}

// Occupant returns the loaded file that should still be at path. The entries are oldest first.
func Occupant(entries []ledger.Entry, path string) (ledger.Entry, bool) {
	for _, e := range slices.Backward(entries) {
		if e.Path == path && e.IsLoaded() && !e.Vacated {
			return e, true
		}
	}
	return ledger.Entry{}, false
}

// wasArchived also knows of a move that was killed before it could be recorded.
func wasArchived(e ledger.Entry) bool {
	_, err := os.Lstat(e.ArchivedAs)
	return err == nil
}

// chooseSkip takes the longest of the files that this one starts with.
func (inc *Increment) chooseSkip(starts []start) error {
	for _, s := range starts {
		if !s.cut && s.prefix.Records >= inc.Skip.Records {
			inc.Skip, inc.From = s.prefix, s.entry
		}
	}
	for _, s := range starts {
		if s.cut && (s.grown || inc.Missing() > 0 && s.prefix.Records >= inc.Skip.Records) {
			return fmt.Errorf("%s ended within line %d when execution %d loaded it into table %s, and that line is now different in %s, so its row is likely wrong. "+
				"Delete that row, and run 'files --table %s --forget-last-record %s'; the next run then loads the rest. --settle keeps a file from being loaded while it arrives",
				s.entry.Path, s.entry.Records.V.Unended.Line, s.entry.Execution, inc.Table, inc.File.Path, shell.Word(inc.Table), shell.Word(s.entry.Path))
		}
	}
	last, known := Occupant(inc.entries, inc.File.Path)
	switch {
	case inc.Missing() == 0:
	case !known, wasArchived(last):
	case slices.ContainsFunc(starts, func(s start) bool { return s.entry.Digest == last.Digest }):
	case inc.Skip.Records > 0 && last.Head != inc.File.Head: // it continues another file, and has nothing of this one
	default:
		return fmt.Errorf("%s has changed since it went into table %s%s, and not just by growing. If all of its records are new, give it another name; "+
			"if they replace the old ones, delete those rows and run 'files --table %s --forget %s'", last.Path, inc.Table, byExecution(last), shell.Word(inc.Table), shell.Word(last.Path))
	}
	return nil
}

func byExecution(e ledger.Entry) string {
	if e.Execution == 0 {
		return ""
	}
	return fmt.Sprintf(" by execution %d", e.Execution)
}

// checkNotPartOfAnother refuses what looks like a file that is being sent again, and
// has not all arrived.
func (inc *Increment) checkNotPartOfAnother() error {
	first, unended := inc.File.FirstRecords.V, inc.Records.Unended
	if unended != nil && inc.Missing() <= ledger.SampledRecords && len(first) > 1 {
		first = first[:len(first)-1]
	}
	for _, e := range inc.entries {
		theirs, longer := e.FirstRecords.V, len(e.FirstRecords.V) > len(first) || unended != nil
		if records := e.Records.V; records != nil {
			longer = records.Count > inc.Records.Count || records.Count == inc.Records.Count && unended != nil
		}
		if longer && len(theirs) >= len(first) && slices.Equal(theirs[:len(first)], first) {
			return fmt.Errorf("%s has %s records that start like those of %s, which went into table %s%s, and ends sooner, as a copy does that has not all arrived. "+
				"If it is complete and its records are new, load it by itself, without --new-files", inc.File.Path, humanize.Comma(inc.Missing()), e.Path, inc.Table, byExecution(e))
		}
	}
	return nil
}

// Lookalike returns a loaded file of which this one, to be appended whole, may be an edited copy.
func (inc *Increment) Lookalike() (ledger.Entry, bool) {
	if inc.Upsert || inc.Skip.Records > 0 {
		return ledger.Entry{}, false
	}
	for _, e := range slices.Backward(inc.entries) {
		if len(e.FirstRecords.V) > 0 && Resembles(inc.File.FirstRecords.V, e.FirstRecords.V) {
			return e, true
		}
	}
	return ledger.Entry{}, false
}

// Resembles reports whether the first records of one file begin the other's, or
// the two have at least half of theirs in common.
func Resembles(a, b []uint64) bool {
	if shorter := min(len(a), len(b)); slices.Equal(a[:shorter], b[:shorter]) {
		return true
	}
	unmatched := slices.Clone(b)
	for _, record := range a {
		if i := slices.Index(unmatched, record); i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
		}
	}
	return 2*(len(b)-len(unmatched)) >= max(len(a), len(b))
}
