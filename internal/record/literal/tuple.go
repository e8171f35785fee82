package literal

import (
	"bytes"

	"github.com/tranche/tranche/internal/record/row"
)

// A Tuple is a composite's attributes or a range's bounds, in their brackets. The
// zero value is the empty range.
type Tuple struct {
	Open, Close byte
	// Fields are absent where they are NULL or unbounded.
	Fields []row.Field
}

// ParseComposite reads text like (1,,"a b").
func ParseComposite(text []byte) (Tuple, bool) {
	s := scanner{rest: text}
	t := s.tuple("(", ")")
	return t, s.done()
}

// ParseRange reads text like [1,5), or empty.
func ParseRange(text []byte) (Tuple, bool) {
	s := scanner{rest: text}
	t := s.bounds()
	return t, s.done()
}

// ParseMultirange reads text like {[1,5),[7,9)}.
func ParseMultirange(text []byte) (ranges []Tuple, ok bool) {
	s := scanner{rest: text}
	if s.require(s.takeToken('{')); s.takeToken('}') {
		return nil, s.done()
	}
	for more := true; more; more = !s.failed && s.takeToken(',') {
		ranges = append(ranges, s.bounds())
	}
	s.require(s.takeToken('}'))
	return ranges, s.done()
}

const emptyRange = "empty"

func (s *scanner) bounds() Tuple {
	if s.skipSpace(); bytes.EqualFold(s.rest[:min(len(s.rest), len(emptyRange))], []byte(emptyRange)) {
		s.rest = s.rest[len(emptyRange):]
		return Tuple{}
	}
	t := s.tuple("[(", "])")
	s.require(len(t.Fields) == 2)
	return t
}

func (s *scanner) tuple(openers, closers string) (t Tuple) {
	s.skipSpace()
	t.Open = s.takeOneOf(openers)
	for more := true; more; more = !s.failed && s.take(',') {
		t.Fields = append(t.Fields, s.field(","+closers))
	}
	t.Close = s.takeOneOf(closers)
	return t
}

// field keeps spaces, and lets quotes start and end anywhere.
func (s *scanner) field(ends string) (field row.Field) {
	for !s.failed {
		text, _ := s.until(ends + `"`)
		if field.Text = append(field.Text, text...); len(text) > 0 {
			field.Form = max(field.Form, row.Unquoted)
		}
		if !s.take('"') {
			break
		}
		for field.Form = row.Quoted; ; field.Text = append(field.Text, '"') {
			text, _ = s.until(`"`)
			field.Text = append(field.Text, text...)
			if s.require(s.take('"')); !s.take('"') {
				break
			}
		}
	}
	return field
}

// AppendTo appends the tuple's text.
func (t Tuple) AppendTo(out []byte) []byte {
	if t.Open == 0 {
		return append(out, emptyRange...)
	}
	out = append(out, t.Open)
	for i, field := range t.Fields {
		if i > 0 {
			out = append(out, ',')
		}
		if field.Form != row.Absent {
			out = appendQuoted(out, field.Text)
		}
	}
	return append(out, t.Close)
}

// AppendMultirange appends the text of several ranges.
func AppendMultirange(out []byte, ranges []Tuple) []byte {
	out = append(out, '{')
	for i, bounds := range ranges {
		if i > 0 {
			out = append(out, ',')
		}
		out = bounds.AppendTo(out)
	}
	return append(out, '}')
}
