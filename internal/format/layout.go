package format

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// MaxFields is the most fields in a record.
const MaxFields = 16384

// A Layout is all that a worker needs to parse one file's records. It is stored,
// and read by workers of other releases, so fields may be added but not changed.
type Layout struct {
	// Format is the first of its format's names.
	Format string `json:"format,omitempty"`
	Syntax Syntax `json:"-"`
	// Columns replace the header's names.
	Columns []string `json:"columns,omitempty"`
	// A record has Width or RowWidth fields. They differ if either the header or the
	// rows end in needless delimiters.
	Width    int  `json:"width,omitempty"`
	RowWidth int  `json:"row_width,omitempty"`
	NoHeader bool `json:"no_header,omitempty"`
	PadRows  bool `json:"pad_rows,omitempty"`
	Trim     bool `json:"trim,omitempty"`
	// Kinds are those of [Info.Columns].
	Kinds []row.Kind `json:"kinds,omitempty"`
	// Styles say how the selected fields write dates and numbers, for a reader that
	// has no other way to tell its workers.
	Styles []parse.Style `json:"styles,omitempty"`
	// FixedEncoding says that the job names an encoding other than UTF-8 for any file, so
	// saved rejects need a byte order mark, which outranks that.
	FixedEncoding bool `json:"fixed_encoding,omitempty"`

	// Names are the fields' names, from [Layout.NameFields]. A keyed layout has none.
	Names []row.Name `json:"-"`
}

// A Syntax is a format's own part of a layout, such as a delimiter. It is a struct,
// whose JSON members are stored among the layout's.
type Syntax interface {
	// Keyed reports whether each record names its own fields, so that any record may
	// bring a new one.
	Keyed() bool
	// HeaderFields splits a header.
	HeaderFields(header []byte) ([]row.Field, error)
	// NewParser returns a parser for one goroutine. A [RowSelector] or a
	// [KeySelector] applies the binding for it.
	NewParser(*Binding) Parser
}

// A Parser turns records into fields.
type Parser interface {
	// Parse returns the selected fields, or why the record is bad. The slice is
	// reused by the next call; the texts are not.
	Parse(record []byte) ([]row.Field, error)
}

// Keyed is [Syntax.Keyed].
func (l Layout) Keyed() bool { return l.Syntax.Keyed() }

// Positional reports whether nothing names the fields, so that their order must.
func (l Layout) Positional() bool { return l.NoHeader && len(l.Columns) == 0 && !l.Keyed() }

// JSON returns the layout as it is stored: one object with the format's name, the
// members of the syntax, and the rest.
func (l Layout) JSON() []byte {
	out := fmt.Appendf(nil, `{"format":%q`, l.Format)
	l.Format = ""
	// They hold only strings and numbers, so Marshal cannot fail.
	syntax, _ := json.Marshal(l.Syntax)
	rest, _ := json.Marshal(l)
	for _, object := range [][]byte{syntax, rest} {
		if members := object[1 : len(object)-1]; len(members) > 0 {
			out = append(append(out, ','), members...)
		}
	}
	return append(out, '}')
}

// NameFields sets Names from Columns, or else from the header or the positions.
func (l *Layout) NameFields(header []byte) error {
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
		fields, err := l.Syntax.HeaderFields(header)
		if err = cmp.Or(CheckText(header), err); err != nil {
			return fmt.Errorf("in the header, %w", err)
		}
		for i, field := range fields[:min(len(fields), len(titles))] {
			if err := CheckText(field.Text); err != nil { // an escape may give any byte
				return fmt.Errorf("in the header, %w", err)
			}
			titles[i] = string(field.Text)
		}
	}
	l.Names = row.Names(titles)
	return nil
}
