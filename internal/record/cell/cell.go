// Package cell reads values as people spell them, and gives each the one
// spelling of its row.Kind, so that every database stores the same thing.
package cell

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/record/row"
)

// Form is how a field was written.
type Form uint8

// The forms. The last three are JSON's.
const (
	Absent Form = iota
	Bare
	Quoted
	String
	Literal // a number, true or false
	Nested  // an object or an array
)

// A Field is one value of a record. Its text is valid UTF-8 and never changes.
type Field struct {
	Text []byte
	Form Form
}

// Nulls are the spellings of NULL, besides an empty field. The empty one is "",
// and one that is itself in quotes counts with or without them.
type Nulls []string

// Has reports whether the field is NULL in a column of the given kind. Quotes
// keep text as text, as in psql; no other kind has an empty value.
func (n Nulls) Has(field Field, kind row.Kind) bool {
	text := field.Text
	switch {
	case field.Form == Absent:
		return true
	case kind == row.Text && field.Form == Quoted, kind == row.JSON && field.Form == String:
		return slices.ContainsFunc(n, func(null string) bool { return len(null)+len(text) == 0 || quotes(null, text) })
	case kind != row.Text:
		text = trim(text)
	}
	for _, null := range n {
		if string(text) == null || quotes(null, text) {
			return true
		}
	}
	return len(text) == 0 && (kind != row.Text || field.Form == Bare)
}

func quotes(null string, text []byte) bool {
	return len(null) == len(text)+2 && null[0] == '"' && null[len(null)-1] == '"' && null[1:len(null)-1] == string(text)
}

func trim(text []byte) []byte {
	if len(text) > 0 && text[0]-'!' < '~'-' ' && text[len(text)-1]-'!' < '~'-' ' {
		return text
	}
	return bytes.TrimSpace(text)
}

// Style is how one column spells its values. With the zero value, only those
// that can be read in one way are accepted.
type Style struct {
	Order Order `json:"order,omitempty"`
	Mark  Mark  `json:"mark,omitempty"`
	// Layout is a date format with % directives, which is tried first.
	Layout string `json:"layout,omitempty"`
}

// ParseStyle reads a decimal mark and a date format, either of which may be empty.
func ParseStyle(decimal, dateFormat string) (Style, error) {
	style, err := parseLayout(dateFormat)
	if style.Mark = Mark(decimal); style.Mark != "" && style.Mark != Point && style.Mark != Comma {
		return Style{}, fmt.Errorf("the decimal mark %q is not . or ,", decimal)
	}
	return style, err
}

// HasStyle reports whether a style bears on how values of the kind are read.
func HasStyle(kind row.Kind) bool { return isNumber(kind) || isMoment(kind) }

// Verbatim returns a quick test for text that Append would leave as it is. The
// test may say no when it could say yes. It is nil if there is none.
func (r Reading) Verbatim() func(text []byte) bool {
	switch {
	case r.Kind == row.Decimal && (r.Mark == Point || r.Mark == Plain):
		return isPlainDecimal
	case isNumber(r.Kind):
		return isPlainInteger
	case r.Kind == row.Date && r.Layout == "":
		return isPlainDate
	case r.Kind == row.Timestamp && r.Layout == "":
		return isPlainTimestamp
	}
	return nil
}

// Append appends a field that is not NULL to a row.Line, as the given kind.
func (s Style) Append(line []byte, kind row.Kind, field Field) ([]byte, error) {
	switch kind {
	case row.Integer, row.Decimal, row.Float:
		if field.Form == Literal {
			s.Mark = Point
		}
		return s.Mark.appendNumber(line, kind, trim(field.Text))
	case row.Date, row.Timestamp, row.Instant:
		return s.appendMoment(line, kind, trim(field.Text))
	case row.Boolean:
		value, err := Bool(field.Text)
		return strconv.AppendBool(line, value), err
	case row.Bytes:
		value, err := Bytes(field.Text)
		return hex.AppendEncode(append(line, `\\x`...), value), err
	case row.JSON:
		return appendJSON(line, field)
	default:
		return row.AppendText(line, field.Text), nil
	}
}

func appendJSON(line []byte, field Field) ([]byte, error) {
	if field.Form == String {
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(string(field.Text))
		return row.AppendText(line, bytes.TrimSpace(quoted.Bytes())), err
	}
	if field.Form < String && !json.Valid(field.Text) {
		return nil, Invalid(field.Text, "is not JSON")
	}
	return row.AppendText(line, field.Text), nil
}

// Bytes reads \x01ff as hexadecimal, and anything else as its own bytes.
func Bytes(text []byte) ([]byte, error) {
	digits, isHex := bytes.CutPrefix(text, []byte(`\x`))
	if !isHex {
		return text, nil
	}
	value, err := hex.AppendDecode(nil, digits)
	if err != nil {
		return nil, Invalid(text, "is not hexadecimal")
	}
	return value, nil
}

// Bool reads true, t, yes, y, on and 1, and their opposites, in any case.
func Bool(text []byte) (bool, error) {
	value, ok := parseBool(trim(text))
	if !ok {
		return false, Invalid(text, "is not true or false")
	}
	return value, nil
}

func parseBool(text []byte) (value, ok bool) {
	var lower [len("false")]byte
	if len(text) > len(lower) {
		return false, false
	}
	for i, c := range text {
		if lower[i] = c; isLetter(c) {
			lower[i] |= 0x20
		}
	}
	switch string(lower[:len(text)]) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// Invalid returns an error like `"x" is not a date`.
func Invalid(text []byte, problem string) error {
	return fmt.Errorf("%s %s", Show(text), problem)
}

// Show quotes text for a message, cut short if it is long.
func Show(text []byte) string {
	const limit = 60
	if len(text) <= limit {
		return strconv.Quote(string(text))
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end]) + "…")
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}
