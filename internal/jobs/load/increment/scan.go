package increment

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/location/textfile"
)

// A start is a loaded file whose records the new one starts with.
type start struct {
	entry  ledger.Entry
	prefix format.Prefix
	// cut says that its last record is not among them, but has left a row.
	cut bool
	// grown says that it is at the new file's path, where that record now goes on.
	grown bool
}

// scan sets inc.Records, and finds the starts, in one pass.
func (inc *Increment) scan(ctx context.Context, in *input.Input) (starts []start, err error) {
	byCount, byDigest := map[int64][]ledger.Entry{}, map[string]ledger.Entry{}
	for _, e := range inc.entries {
		switch {
		case inc.Upsert:
		case e.Records.V != nil:
			byCount[e.Records.V.Count] = append(byCount[e.Records.V.Count], e)
		case inc.Options.SkipFooter == 0: // otherwise its footer would now be a record
			byDigest[e.Digest] = e
		}
	}
	ends, err := inc.findEnds(ctx, byDigest)
	if err != nil {
		return nil, err
	}
	var unended *ledger.LastRecord
	all, err := in.Scan(func(before format.Prefix, record *format.Record) {
		for ; len(ends) > 0 && ends[0].line < record.Line; ends = ends[1:] {
			starts = append(starts, start{entry: ends[0].entry, prefix: before})
		}
		for _, e := range byCount[before.Records+1] {
			if s, found := inc.compare(e, before, record.Bytes); found {
				starts = append(starts, s)
			}
		}
		if record.Unended {
			unended = &ledger.LastRecord{Before: before.Digest, Line: record.Line, Length: len(record.Bytes), Hash: xxh3.Hash(record.Bytes)}
		}
	})
	for _, end := range ends {
		starts = append(starts, start{entry: end.entry, prefix: all})
	}
	inc.Records = ledger.Records{Count: all.Records, Digest: all.Digest, Unended: unended}
	return starts, err
}

// compare is given the record that stands where e's last did.
func (inc *Increment) compare(e ledger.Entry, before format.Prefix, record []byte) (start, bool) {
	last := e.Records.V.Unended
	if prefix := before.With(record); prefix.Digest == e.Records.V.Digest {
		if last != nil && last.Deleted {
			prefix = before
		}
		return start{entry: e, prefix: prefix}, true
	}
	if last == nil || last.Before != before.Digest {
		return start{}, false
	}
	// Under another name it takes more to show that it is the same file.
	inPlace := e.Path == inc.File.Path && !e.Vacated
	continues := len(record) > last.Length && xxh3.Hash(record[:last.Length]) == last.Hash
	return start{e, before, !last.Rejected && !last.Deleted, inPlace && continues}, inPlace || continues && before.Records > 0
}

// An end is the line of the new file on which a loaded one ends.
type end struct {
	entry ledger.Entry
	line  int64
}

// findEnds goes by bytes, for the files that were adopted or loaded in the ordinary way:
// the ledger has only their digests. The ends are in order.
func (inc *Increment) findEnds(ctx context.Context, byDigest map[string]ledger.Entry) (ends []end, err error) {
	if len(byDigest) == 0 {
		return nil, nil
	}
	content, err := inc.Object.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var cut textfile.Cut
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, textfile.MaxRecord+2)
	lines.Split(func(text []byte, final bool) (int, []byte, error) {
		if cut, _ = textfile.Lines(text, final); cut.Advance == 0 { // it has no errors
			return 0, nil, nil
		}
		return cut.Advance, text[:cut.Advance], nil
	})
	hash := xxh3.New()
	var digest []byte
	// The lines of UTF-16, which has NULs, cannot be counted in bytes.
	for line := int64(1); lines.Scan() && bytes.IndexByte(lines.Bytes(), 0) < 0; line++ {
		for _, part := range [][]byte{lines.Bytes()[:cut.Length], lines.Bytes()[cut.Length:]} {
			_, _ = hash.Write(part)
			sum := hash.Sum128().Bytes()
			digest = hex.AppendEncode(digest[:0], sum[:])
			if e, found := byDigest[string(digest)]; found {
				ends = append(ends, end{e, line})
			}
		}
	}
	return ends, nil // the scan of the records reports what has gone wrong
}
