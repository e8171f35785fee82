// Package csv is the format of CSV and its relatives. It detects the delimiter and
// any titles above the header. Unlike encoding/csv it finds records without parsing
// them, keeps line ends inside quotes as they are, and tells an empty field from "".
package csv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
	_, err := ParseDelimiter(o.Delimiter)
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
	s, err := shapeOf(file, text, sep)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Object, err)
	}
	info := format.Info{Layout: file.Options.Layout(Name, s.Dialect), LikelyDecimalComma: s.Delimiter == ';'}
	info.Layout.Width, info.Layout.RowWidth = s.Width, s.RowWidth
	info.Shape, _ = json.Marshal(s) // it has only bytes and numbers
	var header format.Record
	if !file.Options.NoHeader {
		if header, err = text.ReadHeader(s.Lines, s.framing()); err != nil {
			return nil, err
		}
	}
	info.Header, info.Facts = header.Bytes, text.Facts(s.facts()...)
	if s.Titles > 0 && header.Line > 1 {
		info.Facts = append(info.Facts, fmt.Sprintf("header on line %d, below a title", header.Line))
	}
	return text.NewReader(info, s.framing)
}

// shapeOf tries the known shape before it detects one, and holds the result to the
// options. Sep is the delimiter that the file itself names, or 0.
func shapeOf(file *format.File, text *format.Text, sep byte) (s Shape, err error) {
	o := file.Options
	if o.Format == TabName {
		sep = '\t'
	}
	given, _ := ParseDelimiter(o.Delimiter) // Check has seen it
	hints := Hints{Delimiter: cmp.Or(given, sep), NoHeader: o.NoHeader, NoQuotes: o.NoQuotes, NoTitles: o.NoTitles || o.SkipLines > 0}
	sample := Sample{Text: text.Sample, Whole: text.Whole, Footer: o.SkipFooter, Line: text.Line()}

	var known Shape
	var fits bool
	if json.Unmarshal(file.KnownShape, &known) == nil && known.Delimiter != 0 && (hints.Delimiter == 0 || hints.Delimiter == known.Delimiter) {
		s, fits = MatchKnown(sample, known)
	}
	if !fits {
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
		return s, errs.Errorf("%d of its first %d rows have fewer than the header's %d fields; add %s to take missing last fields as NULL, or %s if that is no header",
			s.Short, s.Rows, s.Width, errs.PadRows, errs.SkipLines)
	}
	return s, nil
}

func (s Shape) facts() []string {
	facts := []string{"CSV", "delimiter " + s.String(), fmt.Sprintf("%d fields", s.Width)}
	if s.Delimiter == None {
		facts = []string{"CSV", "one column"}
	}
	if s.Padded {
		facts = append(facts, "spaces after delimiters")
	}
	return facts
}

func (s Shape) framing() format.Framing {
	// With one column, an empty line between others is how NULL is written.
	return format.Framing{Split: s.Split, Delimiter: s.Delimiter, BlankIsNull: s.Width == 1, Warn: s.warnOfJoinedRows}
}

// warnOfJoinedRows looks for a record with several lines, each with a row's
// delimiters, as when two stray quotes happen to pair up.
func (s Shape) warnOfJoinedRows(record []byte) string {
	lines := 0
	for line := range bytes.Lines(record) {
		if lines++; bytes.Count(line, []byte{s.Delimiter}) != s.RowWidth-1 {
			return ""
		}
	}
	if lines < 2 || s.Width == 1 {
		return ""
	}
	return "quotes join lines that each look like a row; if they are rows, load the file with --no-quotes"
}
