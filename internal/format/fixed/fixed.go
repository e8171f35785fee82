// Package fixed is the format of lines whose fields have fixed widths, counted in
// characters. Without widths its lines are found but not parsed, for a reader that
// takes them apart itself with a [Span].
package fixed

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Name is the format's name.
const Name = "fixed"

// Format implements [format.Format].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name} }

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(syntax) }

// Check implements [format.Format].
func (Format) Check(o format.Options) error {
	switch {
	case len(o.Widths) == 0:
	case o.Format != "" && o.Format != Name || o.Delimiter != "":
		return errors.New("--widths is for --format fixed, which has no delimiter")
	case o.Escape != "":
		return errors.New("--widths is for --format fixed, which has no escapes")
	case slices.Min(o.Widths) < 1:
		return errors.New("each of --widths must be 1 or more")
	case len(o.Columns) > 0 && len(o.Widths) != len(o.Columns):
		return errs.Errorf("--widths has %d fields, but %s names %d", len(o.Widths), errs.Columns, len(o.Columns))
	}
	return nil
}

// Recognizes goes by the options alone, since widths cannot be guessed.
func (Format) Recognizes(_ context.Context, file *format.File) (bool, error) {
	return len(file.Options.Widths) > 0, nil
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	text, err := file.Text(ctx)
	if err != nil {
		return nil, err
	}
	layout, widths := file.Options.Layout(Name, syntax{file.Options.Widths}), len(file.Options.Widths)
	layout.Width, layout.RowWidth = widths, widths
	var header format.Record
	if !layout.NoHeader {
		if header, err = text.ReadHeader(0, framing()); err != nil {
			return nil, err
		}
	}
	info := format.Info{Layout: layout, Header: header.Bytes, Facts: text.Facts("fixed width")}
	if bytes.HasPrefix(header.Bytes, []byte(format.UsualComment)) && !file.Options.NoTitles {
		if _, _, err := (syntax{file.Options.Widths}).appendFields(nil, header.Bytes); err != nil {
			return nil, errs.Errorf("%s line %d is too long for a header; if it is a comment, add %s", file.Object, header.Line, errs.Comment.With(format.UsualComment))
		}
		info.Warnings = []error{format.CommentAsHeader(header.Bytes)}
	}
	return text.NewReader(info, framing)
}

func framing() format.Framing { return format.Framing{Split: textfile.Lines, Divisible: true} }

// A Span is a field's first and last character in a line, counted from 1.
type Span struct{ First, Last int }

// Cut returns the span's field without the spaces around it, and whether the line
// ends before the span does.
func (s Span) Cut(line []byte) (field row.Field, short bool) {
	_, line, _ = cut(line, s.First-1)
	text, _, short := cut(line, s.Last-s.First+1)
	return fieldOf(text), short
}

// cut splits text after width characters, and reports whether it has fewer.
func cut(text []byte, width int) (before, after []byte, short bool) {
	end := 0
	for ; width > 0 && end < len(text); width-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end], text[end:], width > 0
}

func fieldOf(text []byte) row.Field {
	return row.Field{Text: bytes.Trim(text, " "), Form: row.Unquoted}
}

type syntax struct {
	Widths []int `json:"widths,omitempty"`
}

func (syntax) Keyed() bool { return false }

// Framing implements [format.DivisibleSyntax].
func (syntax) Framing(format.Layout) format.Framing { return framing() }

func (s syntax) HeaderFields(header []byte) ([]row.Field, error) {
	titles, _, err := s.appendFields(nil, header)
	return titles, err
}

// appendFields also reports whether the line ends inside the last field that it has.
func (s syntax) appendFields(fields []row.Field, line []byte) (_ []row.Field, short bool, err error) {
	for _, width := range s.Widths {
		if len(line) == 0 {
			break
		}
		var text []byte
		text, line, short = cut(line, width)
		fields = append(fields, fieldOf(text))
	}
	if rest := bytes.TrimSpace(line); len(rest) > 0 {
		return nil, false, parse.Invalid(rest, "lies beyond the last of --widths")
	}
	return fields, short, nil
}

func (s syntax) NewParser(b *format.Binding) format.Parser {
	return &parser{format.NewRowSelector(b), s}
}

type parser struct {
	format.RowSelector
	syntax
}

func (p *parser) Parse(line []byte) ([]row.Field, error) { return p.ParseText(line, p.parse) }

func (p *parser) parse(line []byte) (_ []row.Field, err error) {
	var short bool
	if p.Row, short, err = p.appendFields(p.Row[:0], line); err != nil {
		return nil, err
	}
	// A line that lacks whole fields is for Select to judge.
	if last := len(p.Widths) - 1; short && len(p.Row) > last {
		if title, needed := p.MustBeComplete(last); needed {
			return nil, &errs.ColumnError{Column: title, Err: p.cutShort(p.Row[last])}
		}
	}
	return p.Select(line)
}

func (s syntax) cutShort(field row.Field) error {
	total := 0
	for _, width := range s.Widths {
		total += width
	}
	return parse.Invalidf(field.Text, "may be cut short: the line ends before character %d; %s accepts lines that end early", total, errs.PadRows)
}
