// Package csv is the format of CSV and its relatives. It detects the delimiter and
// any titles above the header. Unlike encoding/csv it finds records without parsing
// them, keeps line ends inside quotes as they are, and tells an empty field from "".
package csv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
)

// The format's names. With Name, the delimiter is detected.
const (
	Name    = "csv"
	TabName = "tsv"
)

// Format implements [format.Format] and [format.Writable].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name, TabName} }

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(Dialect) }

// Check implements [format.Format].
func (Format) Check(o format.Options) error {
	delimiter, err := ParseDelimiter(o.Delimiter)
	switch escape := Escape(o.Escape); {
	case !slices.Contains(escapes, escape):
		return errs.Errorf("%s is backslash, backslash-quoted, pairs, quote or none, not %q", errs.Escape, o.Escape)
	case escape != "" && escape != NoEscape && strings.Contains(delimiter, `\`):
		return errs.Errorf("with %s, the delimiter cannot have a backslash", escape.setting())
	case escape == BackslashQuoted && o.NoQuotes:
		return errs.Errorf("%s contradicts %s", errs.NoQuotes, escape.setting())
	}
	return err
}

// Recognizes accepts any file, since any text is at least one column.
func (Format) Recognizes(context.Context, *format.File) (bool, error) { return true, nil }

// Open implements [format.Format].
func (Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	text, err := file.Text(ctx)
	if err != nil {
		return nil, err
	}
	sep, err := text.SkipSepLine()
	if err != nil {
		return nil, err
	}
	delimiter, _ := ParseDelimiter(file.Options.Delimiter) // Check has seen it
	if err := text.CheckMark(delimiter); err != nil {
		return nil, err
	}
	if file.Options.Format == TabName {
		sep = '\t'
	}
	if delimiter == "" && sep != 0 {
		delimiter = string(rune(sep))
	}
	sample := Sample{Text: text.Sample, Whole: text.Whole, Footer: file.Options.SkipFooter, Line: text.Line(), Comment: []byte(file.Options.Comment)}
	s, err := shapeOf(file, sample, delimiter)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Object, err)
	}
	info := format.Info{Layout: file.Options.Layout(Name, s.Dialect), LikelyDecimalComma: s.delimiter() == ";", Revision: s.revision(), Rule: string(s.rule())}
	info.Warnings = s.warnings(sample, Escape(file.Options.Escape))
	info.Layout.Width, info.Layout.RowWidth = s.Width, s.RowWidth
	info.Shape, _ = json.Marshal(s) // it has only bytes and numbers
	framing := func() format.Framing { return s.framing(sample, file.Options) }
	var header format.Record
	if !file.Options.NoHeader {
		if header, err = text.ReadHeader(s.Lines, framing()); err != nil {
			return nil, err
		}
	}
	info.Header, info.Facts = header.Bytes, text.Facts(s.facts()...)
	if s.Titles > 0 && header.Line > 1 {
		above := "a title"
		if !s.hasTitle(sample) {
			above = "comments"
		}
		info.Facts = append(info.Facts, fmt.Sprintf("header on line %d, below %s", header.Line, above))
	}
	return text.NewReader(info, framing)
}

// shapeOf tries the known shape before it detects one, and holds the result to the
// options. The delimiter is empty unless they or the file name one.
func shapeOf(file *format.File, sample Sample, delimiter string) (s Shape, err error) {
	o := file.Options
	hints := Hints{
		Delimiter: delimiter, Escape: Escape(o.Escape), NoHeader: o.NoHeader, NoQuotes: o.NoQuotes, NoTitles: o.NoTitles || o.SkipLines > 0,
		Nulls: o.Nulls, Legacy: file.Legacy,
	}
	if rule := Escape(file.KnownRule); rule != "" {
		hints.Escape, hints.NoQuotes = rule, o.NoQuotes || rule == Backslash
	} else if file.Legacy {
		hints.Escape = QuoteOnly
	}

	var known Shape
	var fits bool
	if json.Unmarshal(file.KnownShape, &known) == nil && known.Delimiter != 0 && (delimiter == "" || delimiter == known.delimiter()) {
		s, fits = MatchKnown(sample, known, hints)
	}
	if fits {
		s.Escape, err = sample.detectEscape(sample.read(s.Dialect), s.Titles, hints)
	} else {
		s, err = Detect(sample, hints)
	}
	switch named := len(o.Columns); {
	case errors.Is(err, format.ErrNoHeader) && o.NoHeader:
		s.Delimiter, s.Width, s.RowWidth = ',', named, named
	case err != nil:
		return s, err
	case o.NoHeader && o.PadRows && s.Width < named:
		s.Width, s.RowWidth = named, named
	case named > 0 && named != s.Width && named != s.RowWidth:
		return s, fmt.Errorf("its rows have %d fields, but %d columns are named", s.Width, named)
	case !fits && !o.PadRows && s.Short > 1 && s.Short*2 > s.Rows:
		return s, s.whyShort(sample)
	}
	return s, nil
}

// whyShort is the error for a header that is wider than most rows.
func (s Shape) whyShort(sample Sample) error {
	err := errs.Errorf("%d of its first %d rows have fewer than the header's %d fields; add %s to take missing last fields as NULL", s.Short, s.Rows, s.Width, errs.PadRows)
	sample = sample.after(s.Lines)
	if t := sample.read(s.Dialect); len(t.rows) > 2 && t.allWords(1) && t.rows[1].width() == t.width {
		return errs.Errorf("%w, or %s if that header is a title", err, adviser{sample: sample, table: t}.headerAt(1))
	}
	return err
}

// Framing implements [format.DivisibleSyntax].
func (d Dialect) Framing(l format.Layout) format.Framing {
	// With one column, an empty line between others is how NULL is written.
	f := format.Framing{Split: d.Split, Delimiter: d.delimiter(), BlankIsNull: l.Width == 1, Divisible: true, Kind: d.watchKind}
	if !d.NoQuotes {
		f.Warn = Shape{Dialect: d, Width: l.Width, RowWidth: l.RowWidth}.warnOfJoinedRows
	}
	if d.Escape == Backslash {
		f.End, f.BlankIsData = endOfCopy, true
	}
	return f
}

// watchKind is the [format.Framing.Kind] of both the watches that framing may set.
func (d Dialect) watchKind(watched byte, record []byte) format.WatchKind {
	switch {
	case watched == '\\':
		return d.backslashesOf(record, 0)
	case d.doubtQuotes(record) != nil:
		return 1
	}
	return 0
}

func (s Shape) framing(sample Sample, o format.Options) format.Framing {
	f := s.Framing(format.Layout{Width: s.Width, RowWidth: s.RowWidth})
	switch named := Escape(o.Escape); {
	case named == "" && s.Escape == "" && s.mayEscape():
		f.Watched, f.Watch = '\\', (&escapeWatch{Dialect: s.Dialect, nullIsNamed: slices.Contains(o.Nulls, escapedNull)}).warn
	case named == Backslash && !o.NoQuotes && (!s.isCSV() || !sample.read(s.Dialect).quotesAColumn()):
		f.Watched, f.Watch = '"', s.doubtQuotes
	}
	return f
}

// warnOfJoinedRows looks for a record with several lines, each with a row's
// delimiters, as when two stray quotes happen to pair up.
func (s Shape) warnOfJoinedRows(record []byte) error {
	lines := 0
	for line := range bytes.Lines(record) {
		if lines++; bytes.Count(line, []byte(s.delimiter())) != s.RowWidth-1 {
			return nil
		}
	}
	if lines < 2 || s.Width == 1 {
		return nil
	}
	return errs.Errorf("quotes join lines that each look like a row; if they are rows, load the file with %s", errs.NoQuotes)
}
