package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Outputs implements [format.Writable].
func (Format) Outputs() []format.Output {
	takes := []errs.Setting{errs.NoHeader, errs.EscapeFormulas, errs.Decimal, errs.BOM}
	return []format.Output{
		{Name: Name, Takes: append(takes, errs.Delimiter), Check: checkStyle, NewEncoder: func(o format.EncoderOptions) format.Encoder {
			delimiter, _ := ParseDelimiter(o.Delimiter) // checkStyle has seen it
			return newEncoder(o, cmp.Or(delimiter, ","))
		}},
		{Name: TabName, Takes: takes, Check: checkStyle, NewEncoder: func(o format.EncoderOptions) format.Encoder { return newEncoder(o, "\t") }},
	}
}

func checkStyle(s format.OutputStyle) error {
	delimiter, err := ParseDelimiter(s.Delimiter)
	if delimiter == string(None) {
		return errs.Errorf("fields need a %s other than none", errs.Delimiter)
	}
	_, markErr := parse.NewStyle(parse.Settings{Decimal: s.Decimal})
	return cmp.Or(err, markErr)
}

type encoder struct {
	format.EncoderOptions
	delimiter string
	// unusual says that fields are not quoted for the delimiter anyway, and comma that it is the decimal mark.
	unusual, comma bool
	header         []byte
	// starts has the bytes that a field is looked at for starting with.
	starts [256]bool
}

func newEncoder(o format.EncoderOptions, delimiter string) *encoder {
	e := &encoder{EncoderOptions: o, delimiter: delimiter, unusual: len(delimiter) > 1 || !splitsField(delimiter[0]), comma: o.Decimal == string(parse.Comma)}
	for _, c := range []byte{' ', byteOrderMark[0], format.UsualComment[0]} {
		e.starts[c] = true
	}
	for _, c := range []byte(formulaStarts) {
		e.starts[c] = o.EscapeFormulas
	}
	if o.NoHeader {
		return e
	}
	for i, column := range o.Columns {
		name := []byte(column.Name)
		if i > 0 {
			e.header = append(e.header, delimiter...)
		}
		splits := len(o.Columns) == 1 && slices.ContainsFunc(signs.FindAllString(column.Name, -1), isUnusual)
		e.header = e.appendValue(e.header, name, row.Text, splits || i == 0 && e.misleadsFirst(name))
	}
	e.header = append(e.header, '\n')
	return e
}

func (e *encoder) Header() []byte {
	if e.BOM {
		return append([]byte(byteOrderMark), e.header...)
	}
	return slices.Clone(e.header)
}

func (e *encoder) AppendRow(out []byte, line row.Line) ([]byte, error) {
	start := len(out)
	out, done := e.appendByBlocks(out, line)
	if !done {
		if err := format.CheckRow(line, e.Columns); err != nil {
			return nil, err
		}
		out = e.appendRow(out[:start], line, false)
	}
	if len(e.Columns) > 1 && bytes.Equal(out[start:], e.header) {
		out = e.appendRow(out[:start], line, true) // a repeated header is a bad record
	}
	return out, nil
}

func (e *encoder) appendRow(out []byte, line row.Line, quoteAll bool) []byte {
	i := 0
	for text, valid := range line.Fields() {
		if i > 0 {
			out = append(out, e.delimiter...)
		}
		switch column := &e.Columns[i]; {
		case !valid:
		case e.comma && format.IsNumber(text, column.Kind):
			text = bytes.Replace(text, []byte{'.'}, []byte{','}, 1)
			out = appendField(out, text, quoteAll || e.holdsDelimiter(text) || len(e.Columns) == 1 && bytes.IndexByte(text, ',') >= 0)
		case e.comma && column.Structure != nil:
			text = parse.SpecOf(*column).WithDecimalComma(text)
			fallthrough
		default:
			out = e.appendValue(out, text, column.Kind, quoteAll || i == 0 && e.misleadsFirst(text))
		}
		i++
	}
	return append(out, '\n')
}

// misleadsFirst reports whether a first field would make its line pass for a comment or
// a blank one, or an only field for several.
func (e *encoder) misleadsFirst(text []byte) bool {
	if len(e.Columns) == 1 && bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '|' }) {
		return true
	}
	return len(text) > 0 && text[0] == format.UsualComment[0] || format.IsBlank(text, "")
}

// appendValue quotes the empty string, which tells it from NULL, and whatever
// else some reader might trim, split or take for something other than text.
func (e *encoder) appendValue(out, text []byte, kind row.Kind, quote bool) []byte {
	if e.EscapeFormulas && looksLikeFormula(text) && !format.IsNumber(text, kind) {
		text = append([]byte{'\''}, text...)
	}
	quote = quote || len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' ' || slices.ContainsFunc(text, splitsField) ||
		string(text) == endOfCopy || bytes.HasPrefix(text, []byte(byteOrderMark)) || e.unusual && e.holdsDelimiter(text)
	return appendField(out, text, quote)
}

// holdsDelimiter counts any part of a long one, which the next field might complete.
func (e *encoder) holdsDelimiter(text []byte) bool { return bytes.ContainsAny(text, e.delimiter) }

func splitsField(c byte) bool {
	return c == ',' || c == '"' || c == '\r' || c == '\n' || c == ';' || c == '\t'
}

func looksLikeFormula(text []byte) bool {
	text = bytes.TrimLeft(text, " ")
	return len(text) > 0 && strings.IndexByte(formulaStarts, text[0]) >= 0
}

// AppendLine appends a row with commas, as few quotes as can be, and no line end.
// NULL is an empty field, and empty text is quoted. Any bytes are accepted.
func AppendLine(out []byte, line row.Line) []byte {
	separator := ""
	for text, valid := range line.Fields() {
		out, separator = append(out, separator...), ","
		out = appendField(out, text, valid && (len(text) == 0 || bytes.ContainsAny(text, mustQuote)))
	}
	return out
}

// AppendStrings appends texts as one record with commas and no line end. There
// is no NULL among them, so empty text needs no quotes.
func AppendStrings(out []byte, texts []string) []byte {
	for i, text := range texts {
		if i > 0 {
			out = append(out, ',')
		}
		first, _ := utf8.DecodeRuneInString(text)
		out = appendField(out, text, unicode.IsSpace(first) || strings.ContainsAny(text, mustQuote) || text == endOfCopy)
	}
	return out
}

const (
	mustQuote     = ",\"\r\n"
	formulaStarts = "=+-@\t\r\n"
	byteOrderMark = "\ufeff"
	// endOfCopy, alone on a line, ends the data of PostgreSQL's COPY.
	endOfCopy = `\.`
)

// AppendQuoted appends one field, in quotes.
func AppendQuoted(out, text []byte) []byte { return appendField(out, text, true) }

func appendField[S string | []byte](out []byte, text S, quote bool) []byte {
	if !quote {
		return append(out, text...)
	}
	out = append(out, '"')
	from := 0
	for i := range len(text) {
		if text[i] == '"' { // which is written twice
			out, from = append(out, text[from:i+1]...), i
		}
	}
	return append(append(out, text[from:]...), '"')
}
