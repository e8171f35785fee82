package row

import "slices"

// A Structure is what Tranche knows of a type whose kind is [Other]: enough to find
// the numbers and dates in its values. It is stored, so fields may be added but not changed.
type Structure struct {
	// Kind is one of those below, or the plain kind that values are written as.
	Kind Kind `json:"kind"`
	// Parts are a Composite's attributes, or the one type of elements or bounds.
	Parts []Structure `json:"parts,omitempty"`
	// Separator lies between an Array's elements.
	Separator string `json:"separator,omitempty"`
	// Locale is how the database writes and reads Money.
	Locale MoneyLocale `json:"locale,omitzero"`
}

// The kinds that only a [Structure] has. Their text is PostgreSQL's.
const (
	Array      Kind = "array"      // {1,NULL}
	Range      Kind = "range"      // [1,5)
	Multirange Kind = "multirange" // {[1,5),[7,9)}
	Composite  Kind = "composite"  // (1,"a b")
	Money      Kind = "money"      // as its MoneyLocale has it
	Interval   Kind = "interval"   // 1 day 02:00:00
	Clock      Kind = "time"       // 13:05:59
	ZonedClock Kind = "timetz"     // 13:05:59+01
)

// A MoneyLocale is a database's way of writing amounts, in which 12.50 may be 1250.
type MoneyLocale struct {
	// Mark is the decimal mark, and Whole says that the currency has no fractions.
	Mark   string `json:"mark"`
	Whole  bool   `json:"whole,omitempty"`
	Symbol string `json:"symbol,omitempty"`
}

// Find returns the first type, among s and its parts at any depth, that has one of
// the kinds. It returns nil if there is none, or if s is nil.
func (s *Structure) Find(kinds ...Kind) *Structure {
	if s == nil || slices.Contains(kinds, s.Kind) {
		return s
	}
	for i := range s.Parts {
		if found := s.Parts[i].Find(kinds...); found != nil {
			return found
		}
	}
	return nil
}
