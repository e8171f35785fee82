package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/parse"
)

// style is how a file holds its records.
type style string

const (
	lineStyle     style = "JSON Lines"
	arrayStyle    style = "JSON array"
	sequenceStyle style = "JSON sequence" // indented objects, as jq prints them
)

const space = " \t\r\n"

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}

// sniff returns the style of a file that starts with text, or is all of it if whole,
// and whether that start is JSON beyond doubt.
func sniff(text []byte, whole bool) (_ style, certain bool) {
	if text = skipSpace(text); len(text) == 0 {
		return lineStyle, false
	}
	next := skipSpace(text[1:])
	followedBy := func(set string) bool { return len(next) > 0 && bytes.ContainsAny(next[:1], set) }
	switch {
	case text[0] == '[':
		return arrayStyle, followedBy("{]")
	case text[0] != '{':
		return lineStyle, false
	case len(skipSpace(text[1:textfile.LineEnd(text)])) == 0 && followedBy(`"`), !fillsItsLine(text, whole):
		return sequenceStyle, true
	}
	return lineStyle, followedBy(`"}`)
}

// fillsItsLine is false if text starts with a sound object that runs over its
// first line, or is followed there by another.
func fillsItsLine(text []byte, whole bool) bool {
	length, end := valueLength(text), textfile.LineEnd(text)
	if length < 0 {
		// A line that is cut short can take the next record for a value, but not two.
		lines := textfile.CountLines(bytes.TrimRight(text, space)) + 1
		return lines == 1 || lines == 2 && whole || !startsValidJSON(text)
	}
	if !json.Valid(text[:length]) {
		return true
	}
	return length <= end && !bytes.HasPrefix(skipSpace(text[length:end]), []byte{'{'})
}

func startsValidJSON(text []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// framing finds the records of a file in this style or, given a root, those in its envelopes.
func (s style) framing(root string) format.Framing {
	switch {
	case root != "":
		e := newEnvelope(root, s)
		return format.Framing{Split: e.split, MidValue: func() bool { return e.passing.inString }, Rewrite: wrapperOf(root).wrapping()}
	case s == arrayStyle:
		return format.Framing{Split: (&array{element: splitValue}).split, Rewrite: onOneLine()}
	case s == sequenceStyle:
		return format.Framing{Split: advisingOnLength(sequenceOf(splitValue)), Rewrite: onOneLine()}
	default:
		return syntax{}.Framing(format.Layout{})
	}
}

// Framing implements [format.DivisibleSyntax], for JSON Lines.
func (syntax) Framing(format.Layout) format.Framing {
	return format.Framing{Split: advisingOnLength(textfile.Lines), Divisible: true}
}

// passed is the cut for length bytes that are no record, and have no line end.
func passed(length int) textfile.Cut { return textfile.Cut{Advance: length, Skip: true} }

// skip passes length bytes, but not half of a CRLF.
func skip(text []byte, length int, final bool) textfile.Cut {
	if !final && length == len(text) && bytes.HasSuffix(text, []byte{'\r'}) {
		length--
	}
	return textfile.Cut{Advance: length, Lines: textfile.CountLines(text[:length]), Skip: true}
}

var errCutShort = errors.New("the JSON is cut short")

// incomplete asks for more text, if there is any.
func incomplete(final bool) (textfile.Cut, error) {
	if final {
		return textfile.Cut{}, errCutShort
	}
	return textfile.Cut{}, nil
}

func excerpt(text []byte) string { return parse.Excerpt(text[:textfile.LineEnd(text)]) }

// sequenceOf splits values that have only space between them.
func sequenceOf(element textfile.Split) textfile.Split {
	return func(text []byte, final bool) (textfile.Cut, error) {
		if spaces := len(text) - len(skipSpace(text)); spaces > 0 || len(text) == 0 {
			return skip(text, spaces, final), nil
		}
		return element(text, final)
	}
}

// splitValue makes a record of the value that text starts with.
func splitValue(text []byte, final bool) (textfile.Cut, error) {
	length := valueLength(text)
	switch {
	case length == 0:
		return textfile.Cut{}, fmt.Errorf("a JSON value is missing before %s", parse.Excerpt(text[:1]))
	case length < 0:
		return incomplete(final)
	}
	return textfile.Cut{Length: length, Advance: length, Lines: textfile.CountLines(text[:length])}, nil
}

// array is the state of a pass over one JSON array.
type array struct {
	element                    textfile.Split
	opened, afterValue, closed bool
}

func (a *array) split(text []byte, final bool) (textfile.Cut, error) {
	if spaces := len(text) - len(skipSpace(text)); spaces > 0 || len(text) == 0 {
		if spaces == 0 && final && !a.closed {
			return textfile.Cut{}, errCutShort
		}
		return skip(text, spaces, final), nil
	}
	switch c := text[0]; {
	case a.closed:
		return textfile.Cut{}, errs.Errorf("there is more text after the JSON array; if each line is a record, add %s", errs.JSONLines)
	case !a.opened && c == '[':
		a.opened = true
	case c == ']':
		a.closed = true
	case a.afterValue && c == ',':
		a.afterValue = false
	case a.afterValue:
		return textfile.Cut{}, fmt.Errorf("a comma is missing before %s", excerpt(text))
	default:
		cut, err := a.element(text, final)
		a.afterValue = cut.Advance > 0
		return cut, err
	}
	return passed(1), nil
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

// onOneLine returns a function that rewrites records, so that any style of file
// gives ones that can be saved as JSON Lines.
func onOneLine() func(record []byte) []byte {
	var line []byte
	return func(record []byte) []byte {
		if bytes.IndexByte(record, '\n') < 0 && bytes.IndexByte(record, '\r') < 0 {
			return record
		}
		line = appendOneLine(line[:0], record)
		return line
	}
}

// appendOneLine appends a value without its line ends and indentation. A line end
// inside a string is an error, and stays.
func appendOneLine(line, value []byte) []byte {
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
