package cell

import (
	"bytes"
	"fmt"

	"github.com/tranche/tranche/internal/record/row"
)

// Class is what a value looks like, taken alone.
type Class int

// The classes.
const (
	Words Class = iota
	Number
	Moment
	Truth
	Document
	// Code is digits that a number would spoil, such as 007.
	Code
	classes
)

// Classify returns the class of a value that is not empty.
func Classify(text []byte) Class {
	var s Profile
	return s.classify(Field{Text: text, Form: Bare}, Place{})
}

// A Place is where a value is in the input.
type Place struct {
	Source string
	Line   int64
	// Semicolons says that the file is delimited as it is where numbers have a
	// decimal comma, and dates the day first.
	Semicolons bool
}

// witness is the first value of some sort, kept for messages.
type witness struct {
	Place
	shown string
}

func (w *witness) seen() bool { return w.shown != "" }

func (w *witness) note(text []byte, at Place) {
	if !w.seen() {
		*w = witness{at, Show(text)}
	}
}

func (w *witness) String() string { return fmt.Sprintf("%s (%s line %d)", w.shown, w.Source, w.Line) }

// evidence is what a column shows about a choice between two readings: day or
// month first, and point or comma.
type evidence struct {
	first, second, either witness
	// Files with and without semicolons come from different places, so one sort
	// proves nothing about the other.
	proven [2]bool
	doubts [2]witness
}

const withSemicolons = 1

func (e *evidence) note(firstFits, secondFits bool, text []byte, at Place) {
	origin := 0
	if at.Semicolons {
		origin = withSemicolons
	}
	e.proven[origin] = e.proven[origin] || firstFits != secondFits
	switch {
	case firstFits && secondFits:
		e.either.note(text, at)
		e.doubts[origin].note(text, at)
	case firstFits:
		e.first.note(text, at)
	case secondFits:
		e.second.note(text, at)
	}
}

func (e *evidence) decided() bool  { return e.first.seen() || e.second.seen() }
func (e *evidence) conflict() bool { return e.first.seen() && e.second.seen() }

// unproven returns an ambiguous value that only files of the other sort bear on.
func (e *evidence) unproven(all *evidence) *witness {
	for origin := range e.doubts {
		if e.doubts[origin].seen() && !all.proven[origin] && all.decided() {
			return &e.doubts[origin]
		}
	}
	return nil
}

// upholds returns an error if all the evidence is against an earlier choice.
func (e *evidence) upholds(choseFirst bool, how string) error {
	pro, contra := &e.first, &e.second
	if !choseFirst {
		pro, contra = contra, pro
	}
	if contra.seen() && !pro.seen() {
		return fmt.Errorf("an earlier run read it %s, which %s contradicts; mend that, or abandon the run", how, contra)
	}
	return nil
}

// A Profile gathers what one column's values show about its kind and style.
type Profile struct {
	Name string
	// Kind is the column's kind, or empty if it is to be inferred.
	Kind row.Kind
	// Given is what the user has said.
	Given Style
	// Earlier is what an earlier launch settled on. It stands unless the column
	// now shows only the opposite, which is an error.
	Earlier Style

	values int64
	counts [classes]int64
	firsts [classes]witness

	order, mark      evidence
	ambiguousComma   witness
	shortYear, nanos witness
	ambiguousPoint   witness
	// shortened is a long number as spreadsheets spoil it, like 1.23457E+17.
	shortened witness
	// quotedNull is a spelling of NULL in quotes, which keep it text.
	quotedNull        witness
	unordered         bool
	timed             bool
	zoned             int64
	literals          int64
	fraction, extreme bool
	// emptyText is a "" that was meant as text, if other values have no quotes.
	emptyText witness
	unquoted  bool
	// chains counts numbers like 192.168.100.200 and 555 123 456.
	chains int64
	// trues and falses count short spellings, which alone may be codes.
	trues, falses int64
}

// Empty reports whether no value has been observed.
func (s *Profile) Empty() bool { return s.values == 0 }

// Observe takes the column's next field.
func (s *Profile) Observe(field Field, nulls Nulls, at Place) {
	if nulls.Has(field, row.Other) {
		switch {
		case nulls.Has(field, row.Text):
		case len(field.Text) == 0:
			s.emptyText.note(nil, at)
		case field.Form == Quoted && len(trim(field.Text)) > 0:
			s.quotedNull.note(field.Text, at)
		}
		return
	}
	s.values++
	s.unquoted = s.unquoted || field.Form == Bare || field.Form == Literal
	if s.Kind != "" && !HasStyle(s.Kind) || s.Kind == "" && s.plainlyText() && field.Form != Nested {
		return
	}
	class := s.classify(field, at)
	s.counts[class]++
	s.firsts[class].note(field.Text, at)
}

func (s *Profile) plainlyText() bool {
	return s.counts[Words] > 100 && s.counts[Words] > s.counts[Number]+s.counts[Moment]+s.counts[Truth]
}

// Settled reports whether more values are unlikely to change the outcome.
func (s *Profile) Settled() bool {
	switch s.Kind {
	case "":
		return false
	case row.Integer:
		return s.Given.Mark != "" || s.mark.decided() || !s.mark.either.seen()
	case row.Decimal, row.Float:
		return s.Given.Mark != "" || s.mark.decided() || s.literals > 0 && !s.mark.either.seen()
	case row.Date, row.Timestamp, row.Instant:
		return s.Given.Order != "" || s.order.decided() || !s.unordered && !s.Empty()
	default:
		return true
	}
}

func (s *Profile) classify(field Field, at Place) Class {
	text := trim(field.Text)
	if field.Form == Nested {
		return Document
	}
	if m, ok := scanLayout(s.Given.Layout, text); ok && m.valid() {
		return s.observeMoment(m, text, at)
	}
	if field.Form == Literal {
		s.literals++
	}
	if class := s.observeNumber(field, text, at); class != Words {
		if field.Form == String {
			return Code
		}
		return class
	}
	if m, ok := scanMoment(text); ok {
		return s.observeMoment(m, text, at)
	}
	value, ok := parseBool(text)
	if !ok || field.Form == String {
		return Words
	}
	if long := len(text) >= len("true"); value && !long {
		s.trues++
	} else if !long {
		s.falses++
	}
	return Truth
}

func (s *Profile) observeNumber(field Field, text []byte, at Place) Class {
	if isPlainInteger(text) {
		return Number
	}
	literal := field.Form == Literal
	n, pointFits := parseNumber(text, '.')
	withComma, commaFits := parseNumber(text, ',')
	if !literal && hasMark(text) {
		pointFits, commaFits = pointFits && s.Given.Mark != Comma, commaFits && s.Given.Mark != Point
		s.mark.note(pointFits, commaFits, text, at)
		if pointFits && commaFits {
			if n.separator == "," {
				s.ambiguousComma.note(text, at)
			} else {
				s.ambiguousPoint.note(text, at)
			}
			if n.decorated && text[0] == '+' {
				return Code
			}
			return Number
		}
	}
	if !pointFits {
		if n = withComma; !commaFits {
			return Words
		}
	}
	const shownInFull = 11 // digits, beyond which a spreadsheet uses an exponent
	if n.exponent >= shownInFull && n.exponent <= 30 && len(n.fraction) < n.exponent && bytes.Contains(text, []byte("E+")) {
		s.shortened.note(text, at)
	}
	return s.observeParts(&n, literal)
}

func (s *Profile) observeParts(n *number, literal bool) Class {
	var room [40]byte
	exact := n.appendTo(room[:0])
	integer := n.fraction == nil && n.exponentText == nil
	switch {
	case len(n.whole) > 1 && n.whole[0] == '0', n.fraction != nil && len(n.fraction) == 0, integer && n.decorated && n.separators == 0:
		return Code
	case !literal && n.fraction == nil && !integer && isDigit(n.exponentText[0]): // 12E45
		return Code
	case integer:
		if _, err := Point.appendNumber(nil, row.Integer, exact); err != nil || n.decorated && !n.negative {
			return Code
		}
		if n.separators >= 2 && (n.separator == "." || n.separator == " ") {
			s.chains++
		}
	case n.exponent < -30 || n.exponent > 30:
		if _, err := Point.appendNumber(nil, row.Float, exact); err != nil {
			return Code
		}
		s.extreme = true
	default:
		s.fraction = s.fraction || bytes.IndexByte(exact, '.') >= 0 || len(exact) > 18
	}
	return Number
}

func (s *Profile) observeMoment(m moment, text []byte, at Place) Class {
	dayFits, monthFits := m.valid(), m.unordered && m.swapped().valid()
	if m.unordered {
		dayFits, monthFits = dayFits && s.Given.Order != MonthFirst, monthFits && s.Given.Order != DayFirst
	}
	switch {
	case !dayFits && !monthFits:
		return Words
	case m.shortYear:
		s.shortYear.note(text, at)
		return Words
	case m.unordered:
		if s.unordered = true; m.day != m.month {
			s.order.note(dayFits, monthFits, text, at)
		}
	}
	if m.nanos%1000 != 0 {
		s.nanos.note(text, at)
	}
	if m.zoned {
		s.zoned++
	}
	s.timed = s.timed || m.timed
	return Moment
}
