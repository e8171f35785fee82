package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

// Layout is what it takes to parse one file's records.
type Layout struct {
	// Format is CSV, JSON or Fixed.
	Format Format `json:"format"`
	csv.Dialect
	Widths []int `json:"widths,omitempty"`
	// Columns replace the header's names.
	Columns []string `json:"columns,omitempty"`
	// A record has Width or RowWidth fields; see delimited.Shape.
	Width    int  `json:"width,omitempty"`
	RowWidth int  `json:"row_width,omitempty"`
	NoHeader bool `json:"no_header,omitempty"`
	PadRows  bool `json:"pad_rows,omitempty"`
	Trim     bool `json:"trim,omitempty"`
	// Styles is Input.Styles.
	Styles []cell.Style `json:"styles,omitempty"`

	// Names are the fields' names. A JSON file has none of its own.
	Names []row.Name `json:"-"`
}

// LayoutOf returns the layout that a header from this package describes.
func LayoutOf(header chunk.Header) (Layout, error) {
	var l Layout
	if err := json.Unmarshal(header.Format, &l); err != nil {
		return l, fmt.Errorf("the layout of %s cannot be read: %w", header.Source, err)
	}
	return l, l.name(header.Bytes)
}

// Positional reports whether nothing names the fields, so that their order must.
func (l Layout) Positional() bool { return l.NoHeader && len(l.Columns) == 0 && l.Format != JSON }

func (l *Layout) name(header []byte) error {
	titles := make([]string, max(l.Width, l.RowWidth, len(l.Columns)))
	switch {
	case len(titles) == 0:
		return nil
	case len(l.Columns) > 0:
		copy(titles, l.Columns)
	case l.NoHeader:
		for i := range titles {
			titles[i] = fmt.Sprintf("column_%d", i+1)
		}
	default:
		if err := CheckText(header); err != nil {
			return fmt.Errorf("in the header, %w", err)
		}
		padding := *l
		padding.PadRows = true
		fields, err := padding.appendFields(nil, header)
		if err != nil {
			return fmt.Errorf("in the header, %w", err)
		}
		for i, field := range fields[:min(len(fields), len(titles))] {
			titles[i] = string(field.Text)
		}
	}
	l.Names = row.Names(titles)
	return nil
}

func (l *Layout) appendFields(fields []cell.Field, record []byte) ([]cell.Field, error) {
	if l.Format == Fixed {
		return l.appendFixed(fields, record)
	}
	return l.AppendFields(fields, record)
}

func (l *Layout) appendFixed(fields []cell.Field, record []byte) ([]cell.Field, error) {
	for _, width := range l.Widths {
		if len(record) == 0 {
			return fields, nil
		}
		end := RuneOffset(record, width)
		fields = append(fields, cell.Field{Text: bytes.Trim(record[:end], " "), Form: cell.Bare})
		record = record[end:]
	}
	if rest := bytes.TrimSpace(record); len(rest) > 0 {
		return nil, cell.Invalid(rest, "lies beyond the last of --widths")
	}
	return fields, nil
}

// RuneOffset returns the length in bytes of text's first count characters.
func RuneOffset(text []byte, count int) (offset int) {
	for ; count > 0 && offset < len(text); count-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}

var (
	errNotUTF8 = errs.Errorf("the text is not valid UTF-8; if the whole file is in another encoding, name it with %s", errs.Encoding)
	errNUL     = errors.New("the text has a NUL byte, which a database cannot store")
)

// CheckText refuses what no database would store as text.
func CheckText(text []byte) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return errNUL
	}
	return nil
}
