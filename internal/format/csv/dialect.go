package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// None is the delimiter of a file with one column. It is never found, since no
// record has a line end outside quotes.
const None = '\n'

// Dialect is how fields are separated. It is the format's [format.Syntax].
type Dialect struct {
	Delimiter byte `json:"delimiter,omitempty"`
	// Padded says that spaces after a delimiter are not part of the field.
	Padded bool `json:"padded,omitempty"`
	// NoQuotes says that a quote is a character like any other.
	NoQuotes bool `json:"no_quotes,omitempty"`
}

var delimiterNames = map[string]byte{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|', "space": ' ', "none": None}

// ParseDelimiter reads a character or its name. The empty text gives 0.
func ParseDelimiter(text string) (byte, error) {
	switch named, ok := delimiterNames[text]; {
	case ok, text == "":
		return named, nil
	case text == `\t`:
		return '\t', nil
	case len(text) == 1 && text[0] < 0x80 && !bytes.ContainsAny([]byte(text), "\"\r\n\x00"):
		return text[0], nil
	}
	return 0, fmt.Errorf("the delimiter %q is not one ASCII character, tab or none", text)
}

func (d Dialect) String() string {
	for name, delimiter := range delimiterNames {
		if delimiter == d.Delimiter {
			return name
		}
	}
	return string(rune(d.Delimiter))
}

var errUnclosed = errs.Errorf("a quote is opened and never closed; close it, or add %s if this file quotes nothing", errs.NoQuotes)

// Split is a [textfile.Split].
func (d Dialect) Split(text []byte, final bool) (textfile.Cut, error) {
	end, spansLines := textfile.LineEnd(text), false
	for from := 0; !d.NoQuotes; from++ {
		quote := bytes.IndexByte(text[from:end], '"')
		if quote < 0 {
			break
		}
		if from += quote; !d.atFieldStart(text[:from]) {
			continue
		}
		length, _ := quotedLength(text[from:])
		if length == 0 && final {
			return textfile.Cut{}, errUnclosed
		} else if length == 0 {
			return textfile.Cut{}, nil
		}
		if from += length - 1; from > end {
			end, spansLines = from+textfile.LineEnd(text[from:]), true
		}
	}
	cut := textfile.CutAt(text, end, final)
	if spansLines && cut.Advance > 0 {
		cut.Lines += textfile.CountLines(text[:end])
	}
	return cut, nil
}

func (d Dialect) atFieldStart(before []byte) bool {
	if d.Padded {
		before = bytes.TrimRight(before, " ")
	}
	return len(before) == 0 || before[len(before)-1] == d.Delimiter
}

// quotedLength measures from an opening quote to the first that is not doubled,
// inclusive. It returns 0 if there is none.
func quotedLength(text []byte) (length int, doubled bool) {
	for length = 1; ; length++ {
		quote := bytes.IndexByte(text[length:], '"')
		if quote < 0 {
			return 0, false
		}
		if length += quote + 1; length == len(text) || text[length] != '"' {
			return length, doubled
		}
		doubled = true
	}
}

var (
	errTooWide      = fmt.Errorf("the record has more than the limit of %d fields", format.MaxFields)
	errRunawayQuote = errors.New("a quoted field runs over several lines and ends in the middle of a field; a closing quote is probably missing")
)

// AppendFields parses a record. The fields may share its memory.
func (d Dialect) AppendFields(fields []row.Field, record []byte) ([]row.Field, error) {
	for len(fields) < format.MaxFields {
		for d.Padded && len(record) > 0 && record[0] == ' ' {
			record = record[1:]
		}
		var end int
		if len(record) > 0 && record[0] == '"' && !d.NoQuotes {
			field, length, err := d.quotedField(record)
			if err != nil {
				return fields, err
			}
			fields, end = append(fields, field), length
		} else {
			end = fieldEnd(record, d.Delimiter)
			fields = append(fields, row.Field{Text: record[:end:end], Form: row.Unquoted})
		}
		if end == len(record) {
			return fields, nil
		}
		record = record[end+1:]
	}
	return fields, errTooWide
}

// fieldEnd returns the index of the first delimiter, or else the text's length.
// Fields are short, so looking at a word at a time beats bytes.IndexByte.
func fieldEnd(text []byte, delimiter byte) int {
	end := 0
	for ; end+wordSize <= len(text); end += wordSize {
		word := binary.LittleEndian.Uint64(text[end:]) ^ ones*uint64(delimiter)
		if zeros := (word - ones) &^ word & highs; zeros != 0 {
			return end + bits.TrailingZeros64(zeros)/8
		}
	}
	for end < len(text) && text[end] != delimiter {
		end++
	}
	return end
}

func (d Dialect) quotedField(record []byte) (field row.Field, end int, err error) {
	length, doubled := quotedLength(record)
	if length == 0 {
		return field, 0, errUnclosed
	}
	field = row.Field{Text: record[1 : length-1 : length-1], Form: row.Quoted}
	if end = length; end < len(record) && record[end] != d.Delimiter {
		end += fieldEnd(record[end:], d.Delimiter)
	}
	switch {
	case end > length && len(bytes.TrimLeft(record[length:end], " ")) > 0:
		if bytes.ContainsAny(field.Text, "\r\n") {
			return field, 0, errRunawayQuote
		}
		field.Text = withStrayQuotes(record[:end:end], length-1)
	case doubled:
		field.Text = bytes.ReplaceAll(field.Text, []byte(`""`), []byte(`"`))
	}
	return field, end, nil
}

// withStrayQuotes reads a field whose quote at index stray is neither doubled
// nor last. The outer quotes go if they plainly enclose it, as in "12" pipe" and
// "say "hi" now", and stay in "Big" Jim.
func withStrayQuotes(text []byte, stray int) []byte {
	if text[len(text)-1] != '"' {
		return text
	}
	inner := text[1 : len(text)-1]
	switch {
	case text[stray-1] == '\\':
		return bytes.ReplaceAll(inner, []byte(`\"`), []byte(`"`))
	case text[stray-1] == ' ', bytes.Count(inner, []byte{'"'})%2 == 1:
		return inner
	}
	return text
}

// Keyed implements [format.Syntax].
func (Dialect) Keyed() bool { return false }

// HeaderFields implements [format.Syntax].
func (d Dialect) HeaderFields(header []byte) ([]row.Field, error) { return d.AppendFields(nil, header) }

// NewParser implements [format.Syntax].
func (d Dialect) NewParser(b *format.Binding) format.Parser {
	return d.newParser(b, d.hasPlainRecords())
}

// NewFastPath implements [format.FastSyntax].
func (d Dialect) NewFastPath(b *format.Binding) format.FastPath {
	if !d.hasPlainRecords() {
		return nil
	}
	return d.newParser(b, false)
}

func (d Dialect) hasPlainRecords() bool { return !d.Padded && !d.NoQuotes }

type parser struct {
	format.RowSelector
	scanner
	dialect Dialect
	// scanFirst makes Parse try the scanner. On a fast path, the caller has done so.
	scanFirst bool
}

func (d Dialect) newParser(b *format.Binding, scanFirst bool) *parser {
	return &parser{format.NewRowSelector(b), scanner{delimiter: d.Delimiter}, d, scanFirst}
}

func (p *parser) Parse(record []byte) ([]row.Field, error) {
	var ends []int
	if p.scanFirst {
		ends = p.FieldEnds(record)
	}
	if ends == nil || len(ends) > cap(p.Row) {
		return p.ParseText(record, p.parse)
	}
	fields, start := p.Row[:len(ends)], 0
	for i, end := range ends {
		fields[i], start = format.PlainField(record[start:end]), end+1
	}
	p.Row = fields
	return p.Select(record)
}

func (p *parser) parse(record []byte) (_ []row.Field, err error) {
	if p.Row, err = p.dialect.AppendFields(p.Row[:0], record); err != nil {
		return nil, err
	}
	return p.Select(record)
}
