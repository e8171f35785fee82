package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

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
	// Pack is set if a file is more than a header and independent rows. What the encoders
	// have made is then only a draft, of which Pack makes the file once it is whole. It must
	// put stamp, as it is, within the file's last [StampReach] bytes.
	Pack func(ctx context.Context, file io.Writer, draft io.Reader, options EncoderOptions, stamp string) error
}

// StampReach is how far from its end a packed file says what it was made of.
const StampReach = 64 << 10

// EncoderOptions are all that decides a file's bytes, apart from its format and rows.
type EncoderOptions struct {
	Columns  []row.Column
	NoHeader bool
	// EscapeFormulas keeps a spreadsheet from taking text for a formula.
	EscapeFormulas bool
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
