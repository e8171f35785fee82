// Package literal takes apart, and puts together, the text of values that have
// parts: PostgreSQL's arrays, ranges and composites. It knows nothing of the parts'
// own types.
package literal

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tranche/tranche/internal/record/row"
)

// maxDimensions is PostgreSQL's limit.
const maxDimensions = 6

// An Array is a list of elements, or of arrays.
type Array struct {
	// Bounds is a prefix like [0:1]=, if the indexes do not start at 1.
	Bounds []byte
	Items  []Item
}

// An Item is an array of the next dimension, or else an element.
type Item struct {
	Nested  *Array
	Element row.Field
}

// ParseArray reads text like {1,NULL,"a b"}.
func ParseArray(text []byte, separator byte) (a Array, ok bool) {
	s := scanner{rest: text}
	if s.skipSpace(); bytes.HasPrefix(s.rest, []byte{'['}) {
		end := bytes.IndexByte(s.rest, '=') + 1
		a.Bounds, s.rest = s.rest[:end], s.rest[end:]
	}
	a.Items = s.items(separator, 1)
	return a, s.done()
}

func (s *scanner) items(separator byte, dimension int) (items []Item) {
	s.require(s.takeToken('{') && dimension <= maxDimensions)
	if s.takeToken('}') {
		return nil
	}
	for more := !s.failed; more; more = !s.failed && s.takeToken(separator) {
		if s.skipSpace(); bytes.HasPrefix(s.rest, []byte{'{'}) {
			items = append(items, Item{Nested: &Array{Items: s.items(separator, dimension+1)}})
		} else {
			items = append(items, Item{Element: s.element(separator)})
		}
	}
	s.require(s.takeToken('}'))
	return items
}

func (s *scanner) element(separator byte) row.Field {
	if s.take('"') {
		text, _ := s.until(`"`)
		s.require(s.take('"'))
		return row.Field{Text: text, Form: row.Quoted}
	}
	text, escapedTo := s.until(`{}"` + string(separator))
	text = text[:max(escapedTo, len(bytes.TrimRight(text, spaces)))]
	if s.require(len(text) > 0); escapedTo == 0 && bytes.EqualFold(text, []byte("NULL")) {
		return row.Field{}
	}
	return row.Field{Text: text, Form: row.Unquoted}
}

// ArrayOfJSON reads a JSON array. Arrays within it are further dimensions, unless
// the elements are themselves JSON.
func ArrayOfJSON(text []byte, elementsAreJSON bool) (Array, error) {
	return arrayOfJSON(text, elementsAreJSON, 1)
}

var (
	errTooDeep = errors.New("an array may have at most 6 dimensions")
	errNUL     = errors.New("an element has a NUL character, which a database cannot store")
)

func arrayOfJSON(text []byte, flat bool, dimension int) (a Array, err error) {
	if dimension > maxDimensions {
		return a, errTooDeep
	}
	var values []json.RawMessage
	if err := json.Unmarshal(text, &values); err != nil {
		return a, err
	}
	a.Items = make([]Item, len(values))
	for i, value := range values {
		if item := &a.Items[i]; value[0] != '[' || flat {
			if item.Element, err = row.JSONField(value); bytes.IndexByte(item.Element.Text, 0) >= 0 {
				err = errNUL
			}
		} else {
			item.Nested = new(Array)
			*item.Nested, err = arrayOfJSON(value, flat, dimension+1)
		}
		if err != nil {
			return a, err
		}
	}
	return a, nil
}

// Elements lists those of every dimension, so that they can be changed.
func (a Array) Elements() (elements []*row.Field) {
	for i := range a.Items {
		if item := &a.Items[i]; item.Nested != nil {
			elements = append(elements, item.Nested.Elements()...)
		} else {
			elements = append(elements, &item.Element)
		}
	}
	return elements
}

// AppendTo appends the array's text.
func (a Array) AppendTo(out []byte, separator byte) []byte {
	out = append(append(out, a.Bounds...), '{')
	for i, item := range a.Items {
		if i > 0 {
			out = append(out, separator)
		}
		switch {
		case item.Nested != nil:
			out = item.Nested.AppendTo(out, separator)
		case item.Element.Form == row.Absent:
			out = append(out, "NULL"...)
		default:
			out = appendQuoted(out, item.Element.Text)
		}
	}
	return append(out, '}')
}
