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
	// Delimiter is empty if it is to be detected.
	Delimiter string
	Escape    Escape
	NoHeader  bool
	NoQuotes  bool
	// NoTitles says that the first row is the header, whatever it looks like.
	NoTitles bool
	// Nulls are the texts that stand for NULL.
	Nulls []string
	// Legacy leaves out the search for comments and unusual delimiters.
	Legacy bool
}

// read reads the sample with a delimiter, and with escapes and quotes as far as they are known.
func (h Hints) read(s Sample, delimiter string, padded bool) table {
	d := Dialect{Padded: padded, NoQuotes: h.NoQuotes, Escape: h.Escape}.delimitedBy(delimiter)
	switch h.Escape {
	case Backslash:
		return s.readEscaped(d)
	case BackslashQuoted:
		d.Escape = Backslash
	case QuoteOnly:
		d.Escape = ""
	default:
	}
	return s.read(d)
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

	// doubt is a warning about what was detected, and commentDoubt about what was left out.
	doubt, commentDoubt error
}

// Detect works out a file's shape, or says which option must settle it.
func Detect(sample Sample, hints Hints) (Shape, error) {
	if hints.NoHeader || hints.NoTitles || hints.Legacy || len(sample.Comment) > 0 {
		return sample.detect(hints, false)
	}
	comments, doubt, err := sample.findComments(hints)
	if err != nil {
		return Shape{}, err
	}
	if len(comments) == 0 {
		return sample.detect(hints, false)
	}
	lines := comments[len(comments)-1].LinesAbove + 1
	shape, err := sample.after(lines).detect(hints, true)
	shape.Titles, shape.Lines, shape.commentDoubt = shape.Titles+len(comments), shape.Lines+lines, doubt
	return shape, err
}

// detect is Detect for a sample that starts below any comments, and says if there were some.
func (s Sample) detect(hints Hints, belowComments bool) (shape Shape, err error) {
	t, err := s.bestTable(hints)
	if err != nil {
		return Shape{}, err
	}
	if len(t.rows) == 0 {
		return Shape{}, s.whyNoRows(t.Dialect)
	}
	var header int
	var headerDoubt error
	if !hints.NoHeader && !hints.NoTitles {
		if header, err = t.findHeader(adviser{s, hints, t, belowComments}); err != nil {
			return Shape{}, err
		}
		headerDoubt = s.doubtHeader(t, header)
	}
	if hints.NoHeader {
		t.Padded = t.Padded && !slices.ContainsFunc(t.rows, func(r sampleRow) bool { return !t.isPadded(r) })
		shape = Shape{Dialect: t.Dialect, Width: t.width, RowWidth: t.width}
	} else {
		if padded := t.isPadded(t.rows[header]); padded != t.Padded {
			// Titles might be counted otherwise in the other dialect, so only the
			// header is read again.
			t.Padded = padded
			t.rows[header].fields, _ = t.AppendFields(nil, t.rows[header].raw)
		}
		shape = t.shape(header)
	}
	if shape.doubt = cmp.Or(headerDoubt, s.doubtDelimiter(t, hints)); shape.doubt == nil && !hints.NoHeader {
		shape.doubt = s.doubtUnits(t, header, hints.Nulls)
	}
	shape.Escape, err = s.detectEscape(t, header, hints)
	return shape, err
}

func (s Sample) whyNoRows(d Dialect) error {
	for text := s.Text; len(text) > 0; {
		cut, err := format.WithoutComments(d.Split, s.Comment)(text, true)
		if err != nil {
			return fmt.Errorf("in the first row, %w", err)
		}
		text = text[cut.Advance:]
	}
	if s.Whole {
		return format.ErrNoHeader
	}
	return errs.Errorf("no row ends near the start of the file; look for a quote that is never closed, and if this file quotes nothing, add %s", errs.NoQuotes)
}

// MatchKnown finds a known header in a sample, and returns its shape there. What a
// file's start showed once is not guessed again after an edit. Escapes and quotes are
// each file's own, so they go by the hints.
func MatchKnown(sample Sample, known Shape, hints Hints) (Shape, bool) {
	t := hints.read(sample, known.delimiter(), known.Padded)
	if known.Header == nil {
		known.Dialect = t.Dialect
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
