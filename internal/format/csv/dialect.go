package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// Dialect is how fields are separated. It is the format's [format.Syntax].
type Dialect struct {
	// Delimiter is the delimiter's first byte, and Long all of it if it has more.
	Delimiter byte   `json:"delimiter,omitempty"`
	Long      string `json:"long_delimiter,omitempty"`
	// Padded says that spaces after a delimiter are not part of the field.
	Padded bool `json:"padded,omitempty"`
	// NoQuotes says that a quote is a character like any other.
	NoQuotes bool   `json:"no_quotes,omitempty"`
	Escape   Escape `json:"escape,omitempty"`
}

// revision is the oldest that a worker may have to parse the dialect.
func (d Dialect) revision() int {
	if d.Long != "" || d.Escape != "" {
		return jobctx.RevisionStyles
	}
	return 0
}

var errUnclosed = errs.Errorf("a quote is opened and never closed; close it, or add %s if this file quotes nothing", errs.NoQuotes)

// Split is a [textfile.Split].
func (d Dialect) Split(text []byte, final bool) (textfile.Cut, error) {
	if d.Escape == Backslash {
		return d.splitEscaped(text, final)
	}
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
			return textfile.Cut{}, d.whyUnclosed(text)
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

func (d *Dialect) atFieldStart(before []byte) bool {
	if d.Padded {
		before = bytes.TrimRight(before, " ")
	}
	if d.Long != "" {
		return len(before) == 0 || d.endsInLong(before)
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
	errTooWide       = fmt.Errorf("the record has more than the limit of %d fields", format.MaxFields)
	errBareQuote     = errs.Errorf("a field goes on after its closing quote; if this file quotes nothing, add %s", errs.NoQuotes)
	errLastBackslash = errors.New("the record ends in the middle of an escape")
	errRunawayQuote  = errors.New("a quoted field runs over several lines and ends in the middle of a field; a closing quote is probably missing")
)

// AppendFields parses a record. The fields may share its memory.
func (d Dialect) AppendFields(fields []row.Field, record []byte) ([]row.Field, error) {
	for len(fields) < format.MaxFields {
		for d.Padded && len(record) > 0 && record[0] == ' ' {
			record = record[1:]
		}
		var field row.Field
		var end int
		var err error
		switch {
		case d.Escape == Backslash:
			field, end, err = d.escapedField(record)
		case len(record) > 0 && record[0] == '"' && !d.NoQuotes:
			field, end, err = d.quotedField(record)
		default:
			end = d.fieldEnd(record)
			field = row.Field{Text: record[:end:end], Form: row.Unquoted}
		}
		if err != nil {
			return fields, err
		}
		if d.Escape == Pairs {
			field.Text = unescapePairs(field, record)
		}
		if fields = append(fields, field); end == len(record) {
			return fields, nil
		}
		record = record[end+max(len(d.Long), 1):]
	}
	return fields, errTooWide
}

// fieldEnd returns the index of the first delimiter, or else the text's length.
// Fields are short, so looking at a word at a time beats bytes.IndexByte.
func (d *Dialect) fieldEnd(text []byte) int {
	if d.Long != "" {
		before, _, _ := bytes.Cut(text, []byte(d.Long))
		return len(before)
	}
	end, delimiter := 0, d.Delimiter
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

func (d *Dialect) quotedField(record []byte) (field row.Field, end int, err error) {
	length, doubled := quotedLength(record)
	if length == 0 {
		return field, 0, errUnclosed
	}
	field = row.Field{Text: record[1 : length-1 : length-1], Form: row.Quoted}
	if end = length; end < len(record) && (record[end] != d.Delimiter || d.Long != "") {
		end += d.fieldEnd(record[end:])
	}
	switch {
	case end > length && len(bytes.TrimLeft(record[length:end], " ")) > 0:
		if bytes.ContainsAny(field.Text, "\r\n") {
			return field, 0, errRunawayQuote
		}
		field.Text = d.withStrayQuotes(record[:end:end], length-1)
	case doubled:
		field.Text = bytes.ReplaceAll(field.Text, []byte(`""`), []byte(`"`))
	}
	return field, end, nil
}

// withStrayQuotes reads a field whose quote at index stray is neither doubled
// nor last. The outer quotes go if they plainly enclose it, as in "12" pipe" and
// "say "hi" now", and stay in "Big" Jim.
func (d *Dialect) withStrayQuotes(text []byte, stray int) []byte {
	if text[len(text)-1] != '"' {
		return text
	}
	inner := text[1 : len(text)-1]
	switch {
	case text[stray-1] == '\\' && d.Escape == "":
		return bytes.ReplaceAll(inner, []byte(`\"`), []byte(`"`))
	case text[stray-1] == '\\', text[stray-1] == ' ', bytes.Count(inner, []byte{'"'})%2 == 1:
		return inner
	}
	return text
}
