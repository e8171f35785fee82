package parse

import "github.com/tranche/tranche/internal/record/row"

// A Spec is how a column is to be parsed.
type Spec struct {
	Kind row.Kind `json:"kind"`
	// Structure, if set, refines a Kind of Other.
	Structure *row.Structure `json:"structure,omitempty"`
	Style
}

// SpecOf returns the spec for a column, with no style.
func SpecOf(column row.Column) Spec {
	if column.Structure == nil {
		return Spec{Kind: column.Kind}
	}
	return specOfPart(column.Structure, Style{})
}

func specOfPart(part *row.Structure, style Style) Spec {
	switch part.Kind {
	case row.Array, row.Range, row.Multirange, row.Composite, row.Money, row.Interval, row.Clock, row.ZonedClock:
		return Spec{row.Other, part, style}
	default:
		return Spec{part.Kind, nil, style}
	}
}

// HasNumbers reports whether the values, or parts of them, depend on a decimal mark.
func (s Spec) HasNumbers() bool {
	return s.Kind.IsNumber() || s.Structure.Find(row.Integer, row.Decimal, row.Float, row.Money, row.Interval) != nil
}

// HasDates reports whether the values, or parts of them, depend on the order of day and month.
func (s Spec) HasDates() bool {
	return s.Kind.IsTime() || s.Structure.Find(row.Date, row.Timestamp, row.Instant) != nil
}

// Revision is the oldest that a worker may have to follow the spec; see jobctx.Revision.
func (s Spec) Revision() int {
	if s.Structure != nil {
		return RevisionStyles
	}
	return s.Style.Revision()
}

// AppendValue appends a field that is not NULL to a row.Line. Every value that
// needs a check goes through here, whatever its source.
func (s *Spec) AppendValue(line []byte, field row.Field) ([]byte, error) {
	if s.Structure == nil {
		return s.Append(line, s.Kind, field)
	}
	text, err := s.structuredText(field)
	return row.AppendText(line, text), err
}

// CanonicalTest returns a quick test for text that Append would leave as it is. The
// test may say no when it could say yes. It is nil if there is none.
func (s Spec) CanonicalTest() func(text []byte) bool {
	switch {
	case s.Kind == row.Decimal && (s.Mark == Point || s.Mark == AssumedPoint):
		return isCanonicalDecimal
	case s.Kind.IsNumber():
		return IsCanonicalInteger
	case s.Kind == row.Date && s.Layout == "":
		return isCanonicalDate
	case s.Kind == row.Timestamp && s.Layout == "":
		return isCanonicalTimestamp
	}
	return nil
}

// Refine is [Style.Refine], with those of the settings that bear on the spec's values.
func (s *Spec) Refine(added Style) error {
	if !s.HasNumbers() {
		added.Mark, added.Currency = "", ""
	}
	if !s.HasDates() {
		added.Layout = ""
	}
	return s.Style.Refine(added)
}
