package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// Writable is implemented by a format that can also be written. What it writes
// must read back the same: any text, line ends included, and NULL apart from "".
type Writable interface {
	Outputs() []Output
}

// An Output is a kind of file that a format writes.
type Output struct {
	// Name is both its --format and its extension, without the dot. It is stored.
	Name string
	// Aliases are other names and extensions that mean the same.
	Aliases    []string
	NewEncoder func(EncoderOptions) Encoder
	// Takes lists the settings of an [OutputStyle] that it has a use for, and Check, if
	// set, refuses their bad values.
	Takes []errs.Setting
	Check func(OutputStyle) error
	// MaxLines, if set, is the most rows that a file holds, with its header.
	MaxLines int64
	// Pack is set if a file is more than a header and independent rows. What the encoders
	// have made is then only a draft, of which Pack makes the file once it is whole. It must
	// put stamp, as it is, within the file's last [StampReach] bytes.
	Pack func(ctx context.Context, file io.Writer, draft io.ReadSeeker, options EncoderOptions, stamp string) error
}

// StampReach is how far from its end a packed file says what it was made of.
const StampReach = 64 << 10

// EncoderOptions are all that decides a file's bytes, apart from its format and rows.
type EncoderOptions struct {
	Columns []row.Column
	OutputStyle
}

// OutputStyle is what a user may choose of a file. It is stored, so fields may be added
// but not changed.
type OutputStyle struct {
	NoHeader bool `json:"noHeader,omitempty"`
	// EscapeFormulas keeps a spreadsheet from taking text for a formula.
	EscapeFormulas bool   `json:"escapeFormulas,omitempty"`
	Delimiter      string `json:"delimiter,omitempty"`
	Decimal        string `json:"decimal,omitempty"`
	BOM            bool   `json:"bom,omitempty"`
	Sheet          string `json:"sheet,omitempty"`
}

// CheckStyle refuses the settings that the output has no use for, or cannot follow.
func (o Output) CheckStyle(s OutputStyle) error {
	for _, option := range []struct {
		errs.Setting
		given bool
	}{
		{errs.NoHeader, s.NoHeader}, {errs.EscapeFormulas, s.EscapeFormulas}, {errs.Delimiter, s.Delimiter != ""},
		{errs.Decimal, s.Decimal != ""}, {errs.BOM, s.BOM}, {errs.Sheet, s.Sheet != ""},
	} {
		if option.given && !slices.Contains(o.Takes, option.Setting) {
			return errs.Usage(errs.Errorf("%s has no use for %s; leave it out, or choose another format", o.Name, option.Setting))
		}
	}
	if o.Check == nil {
		return nil
	}
	return errs.Usage(o.Check(s))
}

// CheckRows refuses more rows than a file holds.
func (o Output) CheckRows(rows int64, s OutputStyle) error {
	most := o.MaxLines
	if !s.NoHeader {
		most--
	}
	if o.MaxLines > 0 && rows > most {
		return fmt.Errorf("there are more than the %s rows that %s holds; select fewer, or choose another format, such as csv", humanize.Comma(most), o.Name)
	}
	return nil
}

// An Encoder turns rows into bytes. A file is its header followed by its rows,
// which different workers may have encoded. Goroutines may share an encoder.
type Encoder interface {
	// Header returns what the file starts with, if anything.
	Header() []byte
	// AppendRow appends one row. An error means that the row is a bad record.
	AppendRow(out []byte, line row.Line) ([]byte, error)
}

// CheckRow refuses a row that does not have a field of UTF-8 for each column.
func CheckRow(line row.Line, columns []row.Column) error {
	if fields := bytes.Count(line, []byte{'\t'}) + 1; fields != len(columns) {
		return fmt.Errorf("the row has %d fields for %d columns", fields, len(columns))
	}
	if utf8.Valid(line) {
		return nil
	}
	i := 0
	for text := range line.Fields() {
		if !utf8.Valid(text) {
			break
		}
		i++
	}
	return &errs.ColumnError{Column: columns[i].Name, Err: errors.New("the text is not UTF-8")}
}

// IsNumber reports whether a field is a finite number in a numeric column.
func IsNumber(text []byte, kind row.Kind) bool {
	numeric := kind == row.Integer || kind == row.Decimal || kind == row.Float
	return numeric && len(text) > 0 && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') && json.Valid(text)
}
