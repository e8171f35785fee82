// Package parse reads values as people write them, such as 1.234,5 and 31 Jan 2024,
// and gives each the canonical text of its [row.Kind], so that every database
// stores the same thing.
//
// [Spec.AppendValue] is the way in. A [Style] settles what a value alone cannot show;
// package infer finds it from a whole column, by way of the Scan functions.
package parse

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// HasStyle reports whether a style affects how values of the kind are read.
func HasStyle(kind row.Kind) bool { return kind.IsNumber() || kind.IsTime() }

// Append appends a field that is not NULL to a row.Line, as the given kind.
func (s Style) Append(line []byte, kind row.Kind, field row.Field) ([]byte, error) {
	switch kind {
	case row.Integer, row.Decimal, row.Float:
		if field.Form == row.JSONLiteral {
			s.Mark = Point
		}
		return s.appendNumber(line, kind, row.TrimSpace(field.Text))
	case row.Date, row.Timestamp, row.Instant:
		return s.appendTime(line, kind, row.TrimSpace(field.Text))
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

func appendJSON(line []byte, field row.Field) ([]byte, error) {
	if field.Form == row.JSONString {
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(string(field.Text))
		return row.AppendText(line, bytes.TrimSpace(quoted.Bytes())), err
	}
	if field.Form < row.JSONString && !json.Valid(field.Text) {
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
	value, ok := ScanBool(row.TrimSpace(text))
	if !ok {
		return false, Invalid(text, "is not true or false")
	}
	return value, nil
}

// ScanBool is [Bool] for text with no spaces around it, and makes no error.
func ScanBool(text []byte) (value, ok bool) {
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
	return fmt.Errorf("%s %s", Excerpt(text), problem)
}

// Invalidf is [Invalid] with a format, whose arguments may name an [errs.Setting].
func Invalidf(text []byte, format string, args ...any) error {
	return errs.Errorf("%s "+format, append([]any{Excerpt(text)}, args...)...)
}

// Excerpt quotes text for a message, cut short if it is long.
func Excerpt(text []byte) string {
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
