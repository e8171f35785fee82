// Package json finds the records of a JSON file without parsing them, and
// takes an object apart without losing the digits of its numbers.
package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/cell"
)

// Style is how a file holds its records.
type Style string

// The styles.
const (
	Lines    Style = "JSON Lines"
	Array    Style = "JSON array"
	Sequence Style = "JSON sequence" // indented objects, as jq prints them
)

const space = " \t\r\n"

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}

// Sniff returns the style of a file that starts with text, and whether that
// start is JSON beyond doubt.
func Sniff(text []byte) (style Style, certain bool) {
	if text = skipSpace(text); len(text) == 0 {
		return Lines, false
	}
	next := skipSpace(text[1:])
	followedBy := func(set string) bool { return len(next) > 0 && bytes.ContainsAny(next[:1], set) }
	switch {
	case text[0] == '[':
		return Array, followedBy("{]")
	case text[0] != '{':
		return Lines, false
	case len(skipSpace(text[1:location.LineEnd(text)])) == 0 && followedBy(`"`), !fillsItsLine(text):
		return Sequence, true
	}
	return Lines, followedBy(`"}`)
}

// fillsItsLine is false if text starts with a sound object that runs over its
// first line, or is followed there by another.
func fillsItsLine(text []byte) bool {
	length, end := valueLength(text), location.LineEnd(text)
	if length < 0 || !json.Valid(text[:length]) {
		return true
	}
	return length <= end && !bytes.HasPrefix(skipSpace(text[length:end]), []byte{'{'})
}

// Split returns a textfile.Split for one pass over a file.
func (s Style) Split() location.Split {
	switch s {
	case Array:
		return new(array).split
	case Sequence:
		return splitSequence
	default:
		return location.Lines
	}
}

// skip passes length bytes, but not half of a CRLF.
func skip(text []byte, length int, final bool) location.Cut {
	if !final && length == len(text) && bytes.HasSuffix(text, []byte{'\r'}) {
		length--
	}
	return location.Cut{Advance: length, Lines: location.CountLines(text[:length]), Skip: true}
}

var errCutShort = errors.New("the JSON is cut short")

func splitSequence(text []byte, final bool) (location.Cut, error) {
	if spaces := len(text) - len(skipSpace(text)); spaces > 0 || len(text) == 0 {
		return skip(text, spaces, final), nil
	}
	length := valueLength(text)
	switch {
	case length == 0:
		return location.Cut{}, fmt.Errorf("a JSON value is missing before %s", cell.Show(text[:1]))
	case length < 0 && final:
		return location.Cut{}, errCutShort
	case length < 0:
		return location.Cut{}, nil
	}
	return location.Cut{Length: length, Advance: length, Lines: location.CountLines(text[:length])}, nil
}

// array is the state of a pass over one JSON array.
type array struct{ opened, afterValue, closed bool }

func (a *array) split(text []byte, final bool) (location.Cut, error) {
	if spaces := len(text) - len(skipSpace(text)); spaces > 0 || len(text) == 0 {
		if spaces == 0 && final && !a.closed {
			return location.Cut{}, errCutShort
		}
		return skip(text, spaces, final), nil
	}
	switch c := text[0]; {
	case a.closed:
		return location.Cut{}, errs.Errorf("there is more text after the JSON array; if each line is a record, add %s", errs.JSONLines)
	case !a.opened && c == '[':
		a.opened = true
	case c == ']':
		a.closed = true
	case a.afterValue && c == ',':
		a.afterValue = false
	case a.afterValue:
		return location.Cut{}, fmt.Errorf("a comma is missing before %s", cell.Show(text[:location.LineEnd(text)]))
	default:
		cut, err := splitSequence(text, final)
		a.afterValue = cut.Advance > 0
		return cut, err
	}
	return location.Cut{Advance: 1, Skip: true}, nil
}

// valueLength measures the value that text starts with, minding only strings
// and brackets. It returns -1 if the text ends first.
func valueLength(text []byte) int {
	switch text[0] {
	case '"':
		return stringLength(text)
	case '{', '[':
	default:
		return bytes.IndexAny(text, ",]}"+space)
	}
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			length := stringLength(text[i:])
			if length < 0 {
				return -1
			}
			i += length - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return -1
}

// AppendOneLine appends a value without its line ends and indentation, so that
// any style of file gives records that can be saved as JSON Lines. A line end
// inside a string is an error, and stays.
func AppendOneLine(line, value []byte) []byte {
	for len(value) > 0 {
		length := 1
		switch value[0] {
		case '"':
			if length = stringLength(value); length < 0 {
				length = len(value)
			}
		case '\r', '\n':
			line, value = append(line, ' '), skipSpace(value)
			continue
		}
		line, value = append(line, value[:length]...), value[length:]
	}
	return line
}
