package xlsx

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

const (
	// maxText is the most that a cell holds, in UTF-16 codes.
	maxText = 32767
	// maxDigits is how many of a number's digits a spreadsheet keeps.
	maxDigits = 15
	// rowMark stands in a draft for the row's number, which a worker does not know.
	rowMark = "\x00"
)

// Outputs implements [format.Writable].
func (Format) Outputs() []format.Output {
	return []format.Output{{Name: Name, NewEncoder: newEncoder, Pack: pack, MaxLines: maxRows, Takes: []errs.Setting{errs.NoHeader, errs.Sheet}, Check: checkSheetName}}
}

func checkSheetName(s format.OutputStyle) error {
	const maxName = 31
	isBarred := func(r rune) bool { return r < ' ' || strings.ContainsRune(`[]:*?/\`, r) }
	if lengthOf([]byte(s.Sheet)) > maxName || strings.ContainsFunc(s.Sheet, isBarred) || strings.Trim(s.Sheet, "'") != s.Sheet || strings.EqualFold(s.Sheet, "History") {
		return errs.Errorf(`%s takes up to %d characters, with none of [ ] : * ? / \, no ' at either end, and not History`, errs.Sheet, maxName)
	}
	return nil
}

func lengthOf(text []byte) (codes int) {
	for _, r := range string(text) {
		codes += utf16.RuneLen(r)
	}
	return codes
}

// encoder writes a draft, which has a line of XML for each row.
type encoder struct {
	format.EncoderOptions
	// starts has what each column's cells start with.
	starts []string
}

func newEncoder(o format.EncoderOptions) format.Encoder {
	e := encoder{EncoderOptions: o}
	for i := range o.Columns {
		e.starts = append(e.starts, `<c r="`+columnName(i+1)+rowMark+`"`)
	}
	return e
}

const rowStart, rowEnd = `<row r="` + rowMark + `">`, "</row>\n"

func (e encoder) Header() []byte {
	if e.NoHeader {
		return nil
	}
	out := []byte(rowStart)
	for i, column := range e.Columns {
		out = appendString(appendStyle(append(out, e.starts[i]...), boldStyle), []byte(column.Name))
	}
	return append(out, rowEnd...)
}

func (e encoder) AppendRow(out []byte, line row.Line) (_ []byte, err error) {
	if err := format.CheckRow(line, e.Columns); err != nil {
		return nil, err
	}
	out = append(out, rowStart...)
	i := 0
	for text, valid := range line.Fields() {
		if valid {
			if out, err = appendCell(append(out, e.starts[i]...), text, &e.Columns[i]); err != nil {
				return nil, &errs.ColumnError{Column: e.Columns[i].Name, Err: err}
			}
		}
		i++
	}
	return append(out, rowEnd...), nil
}

var errLongText = errors.New("the text is longer than the 32,767 characters that a cell holds; shorten it, or choose another format")

// appendCell appends the rest of a cell, which is text unless a sheet holds the value exactly.
func appendCell(out, text []byte, column *row.Column) ([]byte, error) {
	if style, ok := styleOfNumber(text, column.Kind); ok {
		return append(append(append(appendStyle(out, style), "><v>"...), text...), "</v></c>"...), nil
	}
	if serial, style, ok := serialOfText(text, column); ok {
		return append(strconv.AppendFloat(append(appendStyle(out, style), "><v>"...), serial, 'f', -1, 64), "</v></c>"...), nil
	}
	switch {
	case column.Kind == row.Boolean && string(text) == "true":
		return append(out, ` t="b"><v>1</v></c>`...), nil
	case column.Kind == row.Boolean && string(text) == "false":
		return append(out, ` t="b"><v>0</v></c>`...), nil
	case len(text) > maxText && lengthOf(text) > maxText:
		return nil, errLongText
	case len(text) > 0 && strings.IndexByte("=+-@'", text[0]) >= 0:
		out = appendStyle(out, literalStyle)
	}
	return appendString(out, text), nil
}

func appendStyle(out []byte, style int) []byte {
	return append(strconv.AppendInt(append(out, ` s="`...), int64(style), 10), '"')
}

func appendString(out, text []byte) []byte {
	if out = append(out, ` t="inlineStr"><is><t`...); bytes.ContainsAny(text, " \t\r\n") {
		out = append(out, ` xml:space="preserve"`...)
	}
	return append(appendEscaped(append(out, '>'), text), "</t></is></c>"...)
}

// styleOfNumber reports whether text is a number that a cell holds exactly. The style shows all its decimals.
func styleOfNumber(text []byte, kind row.Kind) (style int, ok bool) {
	if !format.IsNumber(text, kind) {
		return 0, false
	}
	value, _ := strconv.ParseFloat(string(text), 64) // one that is out of range is infinite
	if size := math.Abs(value); size > 1e308 || size < 1e-307 && len(bytes.Trim(text, "0.")) > 0 {
		return 0, false
	}
	if kind == row.Float && !parse.IsCanonicalInteger(text) {
		return generalStyle, true
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	digits := bytes.TrimLeft(slices.Concat(whole, bytes.TrimRight(fraction, "0")), "-0")
	if style = fixedStyle + len(fraction); len(fraction) > maxDigits || kind == row.Float {
		style = generalStyle
	}
	return style, len(digits) <= maxDigits && !bytes.ContainsAny(text, "eE")
}

// serialOfText reports whether text is a date or time that a cell holds exactly.
func serialOfText(text []byte, column *row.Column) (serial float64, style int, ok bool) {
	if column.Structure != nil && column.Structure.Kind == row.Clock {
		at, err := time.Parse(time.TimeOnly, string(text))
		sinceMidnight := at.Sub(at.Truncate(24 * time.Hour))
		return float64(sinceMidnight.Milliseconds()) / day, withFraction(clockStyle, at), err == nil && at.Nanosecond()%1e6 == 0
	}
	if !column.Kind.IsTime() {
		return 0, 0, false
	}
	at, parsed := row.ParseTime(string(text))
	serial, ok = serialOf(at)
	switch {
	case len(text) == len(time.DateOnly):
		style = dateStyle
	case column.Kind == row.Instant:
		style = withFraction(instantStyle, at)
	default:
		_, offset := at.Zone() // SQLite may have one in any column
		style, ok = withFraction(timestampStyle, at), ok && offset == 0
	}
	return serial, style, parsed && ok
}

// withFraction returns the style that follows, if at has milliseconds.
func withFraction(style int, at time.Time) int { return style + min(at.Nanosecond(), 1) }
