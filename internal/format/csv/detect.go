package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// maxTitles is the most rows that are sought above a header.
const maxTitles = 20

// Hints are what the user has said about a file.
type Hints struct {
	// Delimiter is 0 if it is to be detected.
	Delimiter byte
	NoHeader  bool
	NoQuotes  bool
	// NoTitles says that the first row is the header, whatever it looks like.
	NoTitles bool
}

// Shape is what a sample shows about a file. It is stored, so fields may be added
// but not changed.
type Shape struct {
	Dialect
	// Titles counts the rows above the header that are not blank.
	Titles int
	// Lines counts all the lines above the header.
	Lines int
	// Header is the header's text, and empty if there is none.
	Header []byte
	// Width is the number of fields in the header, or else in most rows.
	Width int
	// RowWidth is another width that rows may have, because they or the header
	// end in needless delimiters.
	RowWidth int
	// Short counts the rows that lack fields, of Rows.
	Short, Rows int
}

// Detect works out a file's shape, or says which option must settle it.
func Detect(sample Sample, hints Hints) (Shape, error) {
	sample.noQuotes = hints.NoQuotes
	t, err := sample.bestTable(hints.Delimiter)
	if err != nil {
		return Shape{}, err
	}
	if len(t.rows) == 0 {
		return Shape{}, sample.whyNoRows(t.Dialect)
	}
	if hints.NoHeader {
		t.Padded = t.Padded && !slices.ContainsFunc(t.rows, func(r sampleRow) bool { return !t.isPadded(r) })
		return Shape{Dialect: t.Dialect, Width: t.width, RowWidth: t.width}, nil
	}
	header := 0
	if !hints.NoTitles {
		if header, err = t.findHeader(sample.Line); err != nil {
			return Shape{}, err
		}
	}
	if padded := t.isPadded(t.rows[header]); padded != t.Padded {
		// Titles might be counted otherwise in the other dialect, so only the
		// header is read again.
		t.Padded = padded
		t.rows[header].fields, _ = t.AppendFields(nil, t.rows[header].raw)
	}
	return t.shape(header), nil
}

func (s Sample) whyNoRows(d Dialect) error {
	for text := s.Text; len(text) > 0; {
		cut, err := d.Split(text, true)
		if err != nil {
			return fmt.Errorf("in the first row, %w", err)
		}
		text = text[cut.Advance:]
	}
	if s.Whole {
		return format.ErrNoHeader
	}
	return errs.Errorf("no row ends near the start of the file; see %s and --format", errs.SkipLines)
}

// MatchKnown finds a known header in a sample, and returns its shape there. What a
// file's start showed once is not guessed again after an edit.
func MatchKnown(sample Sample, known Shape) (Shape, bool) {
	sample.noQuotes = known.NoQuotes
	t := sample.read(known.Dialect)
	if known.Header == nil {
		return known, slices.ContainsFunc(t.rows, func(r sampleRow) bool { return r.width() == known.Width }) &&
			(known.Width > 1 || t.width == 1)
	}
	for i, r := range t.rows[:min(known.Titles+1, len(t.rows))] {
		if bytes.Equal(r.raw, known.Header) {
			shape := t.shape(i)
			if shape.RowWidth == shape.Width && known.RowWidth != shape.RowWidth {
				shape.RowWidth, shape.Short = known.RowWidth, 0
			}
			return shape, true
		}
	}
	return Shape{}, false
}

func (t table) shape(header int) Shape {
	head, rows := t.rows[header], t.rows[header+1:]
	s := Shape{Dialect: t.Dialect, Titles: header, Lines: head.linesAbove, Header: bytes.Clone(head.raw), Width: head.width(), Rows: len(rows)}
	s.RowWidth = s.Width
	usual := mostCommonWidth(rows)
	fewest := min(usual, s.Width)
	filledBeyond := func(r sampleRow) bool {
		return slices.ContainsFunc(r.fields[min(fewest, r.width()):], func(f row.Field) bool { return !isEmpty(f) })
	}
	if len(rows) > 0 && !filledBeyond(head) && (usual < s.Width || !slices.ContainsFunc(rows, filledBeyond)) {
		s.RowWidth = usual
	}
	for _, r := range rows {
		if r.width() < s.Width && r.width() != s.RowWidth {
			s.Short++
		}
	}
	return s
}

// A trial is a sample as one delimiter reads it, with how badly that fits.
type trial struct {
	table
	// misfits counts the rows without the delimiter below the first that has it,
	// and the fields with quotes out of place.
	misfits int
	// first is the first row that has the delimiter, or -1.
	first int
	// ragged counts the rows of an unusual width.
	ragged int
}

func (tr trial) compare(other trial) int {
	return cmp.Or(cmp.Compare(tr.misfits, other.misfits), cmp.Compare(tr.first, other.first), cmp.Compare(tr.ragged, other.ragged))
}

func (s Sample) try(delimiter byte) trial {
	t := s.read(Dialect{Delimiter: delimiter})
	if len(t.rows) > 0 && t.isPadded(t.rows[len(t.rows)/2]) {
		t = s.read(Dialect{Delimiter: delimiter, Padded: true})
	}
	tr := trial{table: t, first: slices.IndexFunc(t.rows, func(r sampleRow) bool { return r.width() > 1 })}
	for _, r := range t.rows[max(tr.first, 0):] {
		if r.width() <= 1 || slices.ContainsFunc(r.fields, endsInStrayQuote) {
			tr.misfits++
		}
		if r.width() != t.width {
			tr.ragged++
		}
	}
	return tr
}

// endsInStrayQuote finds the halves of a quoted field that was cut at a
// delimiter which is not the file's.
func endsInStrayQuote(f row.Field) bool {
	return f.Form == row.Unquoted && bytes.HasSuffix(f.Text, []byte{'"'}) && bytes.Count(f.Text, []byte{'"'})%2 == 1
}

func (s Sample) bestTable(given byte) (table, error) {
	if given != 0 {
		return s.try(given).table, nil
	}
	var trials []trial
	for _, delimiter := range []byte("\t;|,") {
		if bytes.IndexByte(s.Text, delimiter) < 0 {
			continue
		}
		if tr := s.try(delimiter); tr.first == 0 || tr.first > 0 && tr.first <= maxTitles && tr.width > 1 {
			trials = append(trials, tr)
		}
	}
	// A delimiter that only the first row has is the last resort.
	if slices.ContainsFunc(trials, func(tr trial) bool { return tr.width > 1 }) {
		trials = slices.DeleteFunc(trials, func(tr trial) bool { return tr.width <= 1 && tr.misfits*2 > len(tr.rows) })
	}
	if len(trials) == 0 {
		return s.read(Dialect{Delimiter: None}), nil
	}
	slices.SortStableFunc(trials, trial.compare)
	if len(trials) == 1 || trials[0].compare(trials[1]) < 0 {
		return trials[0].table, nil
	}
	// Commas are common in text and tabs are rare, hence the order above.
	switch rarer, commoner := trials[0], trials[1]; {
	case rarer.width > commoner.width, rarer.Delimiter == '\t' && commoner.width < 2*rarer.width:
		return rarer.table, nil
	case commoner.width >= 2*rarer.width:
		return commoner.table, nil
	default:
		return table{}, errs.Errorf("the delimiter may be %s or %s; say which with %s", rarer.Dialect, commoner.Dialect, errs.Delimiter)
	}
}
