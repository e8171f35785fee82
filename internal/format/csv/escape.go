package csv

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// Escape is what a backslash means. A [Dialect] has Backslash, Pairs, NoEscape, or none
// for what QuoteOnly says; in the options, none means that it is detected.
type Escape string

const (
	// Backslash is the escapes of MySQL's INTO OUTFILE and of COPY's text format.
	Backslash Escape = "backslash"
	// BackslashQuoted is Backslash, and says that quotes enclose fields.
	BackslashQuoted Escape = "backslash-quoted"
	// Pairs reads \" and \\ within fields that are found as in plain CSV.
	Pairs Escape = "pairs"
	// QuoteOnly makes a backslash text, except before a quote that would be a stray one.
	QuoteOnly Escape = "quote"
	// NoEscape makes every backslash text.
	NoEscape Escape = "none"
)

var escapes = []Escape{"", Backslash, BackslashQuoted, Pairs, QuoteOnly, NoEscape}

func (e Escape) setting() errs.Setting { return errs.Escape.With(string(e)) }

// rule returns the value of the option under which, with NoQuotes if the dialect has
// that, nothing about its backslashes and quotes is guessed.
func (d Dialect) rule() Escape {
	if d.Escape == Backslash && !d.NoQuotes {
		return BackslashQuoted
	}
	return cmp.Or(d.Escape, QuoteOnly)
}

const escapedNull = `\N`

// splitEscaped is Split for [Backslash].
func (d *Dialect) splitEscaped(text []byte, final bool) (textfile.Cut, error) {
	end := 0
	for {
		end += d.padding(text[end:])
		quoted, closed := d.escapedQuotes(text[end:])
		if !closed && final {
			return textfile.Cut{}, errUnclosed
		} else if !closed {
			return textfile.Cut{}, nil
		}
		end += quoted
		if end += d.escapedEnd(text[end:]); end == len(text) || text[end] == '\n' || text[end] == '\r' {
			break
		}
		end += max(len(d.Long), 1)
	}
	if !final && string(text[end:]) == "\r\\" {
		return textfile.Cut{}, nil // see escapedEnd
	}
	cut := textfile.CutAt(text, end, final)
	if cut.Advance > 0 {
		cut.Lines += textfile.CountLines(text[:end]) - bytes.Count(text[:end], []byte(escapedCRLF))
	}
	return cut, nil
}

func (d *Dialect) padding(text []byte) int {
	if !d.Padded {
		return 0
	}
	return len(text) - len(bytes.TrimLeft(text, " "))
}

// escapedQuotes measures the quotes that text starts with, if it does, and all between them.
func (d *Dialect) escapedQuotes(text []byte) (length int, closed bool) {
	if d.NoQuotes || len(text) == 0 || text[0] != '"' {
		return 0, true
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', bytes.HasPrefix(text[i:], []byte(`""`)):
			i++
		case text[i] == '"':
			return i + 1, true
		}
	}
	return 0, false
}

// escapedCRLF is how MySQL writes a CRLF in a file whose lines end in LF.
const escapedCRLF = "\r\\\n"

// escapedEnd returns the index of the first delimiter or line end that is not
// escaped, or else the text's length.
func (d *Dialect) escapedEnd(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && bytes.HasPrefix(text[i+1:], []byte("\r\n")), c == '\r' && bytes.HasPrefix(text[i:], []byte(escapedCRLF)):
			i += 2
		case c == '\\':
			i++
		case c == '\n', c == '\r', c == d.Delimiter && bytes.HasPrefix(text[i:], []byte(d.Long)):
			return i
		}
	}
	return len(text)
}

// escapedField reads the field that a record starts with, and returns where it ends.
func (d *Dialect) escapedField(record []byte) (field row.Field, end int, err error) {
	quoted, closed := d.escapedQuotes(record)
	if !closed {
		return field, 0, errUnclosed
	}
	end = quoted + d.escapedEnd(record[quoted:])
	text := record[:end:end]
	switch {
	case end < len(record) && (record[end] == '\n' || record[end] == '\r'):
		return field, 0, errRunawayQuote
	case quoted > 0 && len(bytes.TrimLeft(text[quoted:], " ")) > 0:
		return field, 0, errBareQuote
	case quoted > 0:
		field.Form, text = row.Quoted, text[1:quoted-1:quoted-1]
	case string(text) == escapedNull:
		return field, end, nil
	default:
		field.Form = row.Unquoted
	}
	field.Text, err = unescape(text, quoted > 0)
	return field, end, err
}

// unescape returns text itself if it has no escapes.
func unescape(text []byte, quoted bool) ([]byte, error) {
	if bytes.IndexByte(text, '\\') < 0 && (!quoted || bytes.IndexByte(text, '"') < 0) {
		return text, nil
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		c, length := text[0], 1
		switch {
		case c == '"' && quoted:
			length = 2
		case c == '\\' && len(text) == 1:
			return nil, errLastBackslash
		case c == '\\':
			c, length = escapedByte(text[1:])
			length++
		}
		out, text = append(out, c), text[length:]
	}
	return out, nil
}

// escapedByte reads what follows a backslash. Any character with no meaning stands for itself.
func escapedByte(text []byte) (c byte, length int) {
	if i := strings.IndexByte("bfnrtvZ", text[0]); i >= 0 {
		return "\b\f\n\r\t\v\x1a"[i], 1
	}
	start, base, digits := 0, 8, "01234567"
	if text[0] == 'x' {
		start, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	number := text[start:min(len(text), 3)]
	number = number[:len(number)-len(bytes.TrimLeft(number, digits))]
	if len(number) == 0 {
		return text[0], 1
	}
	value, _ := strconv.ParseUint(string(number), base, 16) // it has only digits
	return byte(value), start + len(number)
}

var pairs = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// unescapePairs returns the text of a field that the record starts with. One whose quotes
// are doubled is standard CSV, and has no escapes.
func unescapePairs(field row.Field, record []byte) []byte {
	if bytes.IndexByte(field.Text, '\\') < 0 {
		return field.Text
	}
	if field.Form == row.Quoted {
		if _, doubled := quotedLength(record); doubled {
			return field.Text
		}
	}
	return []byte(pairs.Replace(string(field.Text)))
}
