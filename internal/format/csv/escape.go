package csv

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// Escape is what a backslash means. By default it is text, except before a quote
// that would otherwise be a stray one.
type Escape string

const (
	// Backslash is the escapes of MySQL's INTO OUTFILE and of COPY's text format.
	Backslash Escape = "backslash"
	// NoEscape makes every backslash text.
	NoEscape Escape = "none"
	// quotesAndBackslashes is only detected. It reads \" and \\ within fields that
	// are found as by default.
	quotesAndBackslashes Escape = "pairs"
)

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
	case end == 0 && d.EmptyIsText:
		field.Form = row.Quoted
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

func unescapePairs(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return []byte(pairs.Replace(string(text)))
}
