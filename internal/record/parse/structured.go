package parse

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/internal/record/literal"
	"github.com/tranche/tranche/internal/record/row"
)

// structuredText returns the text for the database, not yet escaped for a line.
func (s *Spec) structuredText(field row.Field) ([]byte, error) {
	style := s.Style
	if field.Form == row.JSONLiteral {
		style.Mark = Point
	}
	switch text := row.TrimSpace(field.Text); s.Structure.Kind {
	case row.Money:
		return style.money(text, s.Structure.Locale)
	case row.Interval:
		return style.interval(text)
	case row.Clock, row.ZonedClock:
		return style.clock(text, s.Structure.Kind)
	case row.Array:
		if s.isPlainArray(text) {
			return text, nil
		}
	}
	return s.rewriteParts(field, func(part Spec, field row.Field) ([]byte, error) {
		line, err := part.AppendValue(nil, field)
		return row.Unescape(line), err
	})
}

// isPlainArray reports whether text is an array that the database cannot misread, as
// its elements are neither dates nor numbers, or are bare numbers whose marks are its own. Most are.
func (s *Spec) isPlainArray(text []byte) bool {
	if len(text) == 0 || text[0] != '{' || s.HasDates() || s.Structure.Find(row.Clock, row.ZonedClock) != nil {
		return false
	}
	plain := "{},-" + allDigits
	if element := s.Structure.Parts[0].Kind; (element == row.Decimal || element == row.Float) && (s.Mark == Point || s.Mark == AssumedPoint) {
		plain = "{},-." + allDigits
	}
	return !s.HasNumbers() || len(bytes.Trim(text, plain)) == 0
}

// EachScalar visits what a field holds, as far as it can be taken apart: the parts
// of an array, range or composite at any depth, and the numbers of an interval. Any
// other field is visited whole.
func (s *Spec) EachScalar(field row.Field, visit func(row.Kind, row.Field)) {
	switch {
	case s.Structure == nil:
		visit(s.Kind, field)
	case s.Structure.Kind == row.Interval:
		for _, at := range quantitiesOf(field.Text) {
			visit(row.Decimal, row.Field{Text: field.Text[at[0]:at[1]], Form: field.Form})
		}
	case len(s.Structure.Parts) == 0:
		visit(s.Structure.Kind, field)
	default:
		_, _ = s.rewriteParts(field, func(part Spec, field row.Field) ([]byte, error) { // a bad record is reported when it is read
			part.EachScalar(field, visit)
			return nil, nil
		})
	}
}

// WithDecimalComma returns a database's text of an array, range or composite, with a comma
// in place of each number's point.
func (s Spec) WithDecimalComma(text []byte) []byte {
	switch {
	case s.Kind == row.Decimal || s.Kind == row.Float:
		return bytes.Replace(text, []byte{'.'}, []byte{','}, 1)
	case s.Structure.Find(row.Decimal, row.Float) == nil || bytes.IndexByte(text, '.') < 0:
		return text
	}
	rewritten, err := s.rewriteParts(row.Field{Text: text}, func(part Spec, field row.Field) ([]byte, error) { return part.WithDecimalComma(field.Text), nil })
	if err != nil {
		return text
	}
	return rewritten
}

// A partRewriter returns the new text of a part that is not NULL.
type partRewriter func(Spec, row.Field) ([]byte, error)

func (s *Spec) rewriteParts(field row.Field, rewrite partRewriter) ([]byte, error) {
	parts, text, err := s.takeApart(field)
	if err != nil {
		return nil, err
	}
	types := s.Structure.Parts
	for i, part := range parts {
		if part.Form == row.Absent {
			continue
		}
		if field.Form == row.JSONNested && part.Form == row.Unquoted { // as in [1.5,2.5] for a range
			part.Form = row.JSONLiteral
		}
		if part.Text, err = rewrite(specOfPart(&types[i%len(types)], s.Style), *part); err != nil {
			return nil, fmt.Errorf("in %s, %w", Excerpt(field.Text), err)
		}
	}
	return text(), nil
}

// takeApart returns a value's parts, and a function that puts them together again.
func (s *Spec) takeApart(field row.Field) (parts []*row.Field, text func() []byte, err error) {
	var tuples []literal.Tuple
	var tuple literal.Tuple
	var ok bool
	var wanted string
	switch count := len(s.Structure.Parts); s.Structure.Kind {
	case row.Array:
		array, err := s.parseArray(field.Text)
		return array.Elements(), func() []byte { return array.AppendTo(nil, s.Structure.Separator[0]) }, err
	case row.Multirange:
		tuples, ok = literal.ParseMultirange(field.Text)
		text, wanted = func() []byte { return literal.AppendMultirange(nil, tuples) }, "a list of ranges like {[1,5),[7,9)}"
	case row.Range:
		tuple, ok = literal.ParseRange(field.Text)
		tuples, wanted = []literal.Tuple{tuple}, "a range like [1,5)"
	default:
		tuple, ok = literal.ParseComposite(field.Text)
		tuples, ok, wanted = []literal.Tuple{tuple}, ok && len(tuple.Fields) == count, fmt.Sprintf("a row of %d values like (1,a)", count)
	}
	if !ok {
		return nil, nil, Invalid(field.Text, "is not "+wanted+"; a part that has a comma needs quotes")
	}
	for _, t := range tuples {
		for i := range t.Fields {
			parts = append(parts, &t.Fields[i])
		}
	}
	if text == nil {
		text = func() []byte { return tuple.AppendTo(nil) }
	}
	return parts, text, nil
}

func (s *Spec) parseArray(text []byte) (literal.Array, error) {
	if bytes.HasPrefix(row.TrimSpace(text), []byte{'['}) && json.Valid(text) {
		return literal.ArrayOfJSON(text, s.Structure.Parts[0].Kind == row.JSON)
	}
	array, ok := literal.ParseArray(text, s.Structure.Separator[0])
	if !ok {
		return array, Invalid(text, `is not an array like {a,b} or ["a","b"]`)
	}
	return array, nil
}
