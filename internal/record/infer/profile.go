package infer

import (
	"bytes"
	"fmt"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Class is what a value looks like, taken alone.
type Class int

// The classes.
const (
	Text Class = iota
	Number
	Time
	Boolean
	JSON
	// Code is digits that would lose something as a number, such as 007.
	Code
	classCount
)

// Classify returns the class of a value that is not empty.
func Classify(text []byte) Class {
	var p Profile
	return p.classify(row.Field{Text: text, Form: row.Unquoted}, Position{})
}

// A Position is where a value is in the input.
type Position struct {
	Source string
	Line   int64
	// Semicolons says that they delimit the file, as is usual in locales that have a
	// decimal comma and put the day first.
	Semicolons bool
}

// An example is the first value of some sort, kept for messages.
type example struct {
	Position
	quoted string
}

func (e *example) seen() bool { return e.quoted != "" }

func (e *example) note(text []byte, at Position) {
	if !e.seen() {
		*e = example{at, parse.Excerpt(text)}
	}
}

func (e *example) String() string { return fmt.Sprintf("%s (%s line %d)", e.quoted, e.Source, e.Line) }

// A Profile gathers what one column's values show about its kind and style.
type Profile struct {
	Name string
	// Kind is the column's kind, or empty if it is to be inferred.
	Kind row.Kind
	// Given is what the user has said.
	Given parse.Style
	// Earlier is what an earlier launch settled on. It stands unless the column
	// now shows only the opposite, which is an error.
	Earlier parse.Style

	values   int64
	counts   [classCount]int64
	examples [classCount]example

	order, mark      evidence
	ambiguousComma   example
	shortYear, nanos example
	ambiguousPoint   example
	// roundedID is a long number as spreadsheets round it, like 1.23457E+17.
	roundedID example
	// quotedNull is a text for NULL in quotes, which keep it text.
	quotedNull           example
	unordered            bool
	timed                bool
	zoned                int64
	literals             int64
	fraction, needsFloat bool
	// emptyText is a "" that was meant as text, if other values have no quotes.
	emptyText example
	unquoted  bool
	// addressLike counts numbers like 192.168.100.200 and 555 123 456.
	addressLike int64
	// trues and falses count short forms like y and n, which alone may be codes.
	trues, falses int64
}

// Empty reports whether no value has been observed.
func (p *Profile) Empty() bool { return p.values == 0 }

// Observe takes the column's next field.
func (p *Profile) Observe(field row.Field, nulls row.Nulls, at Position) {
	if nulls.Has(field, row.Other) {
		switch {
		case nulls.Has(field, row.Text):
		case len(field.Text) == 0:
			p.emptyText.note(nil, at)
		case field.Form == row.Quoted && len(row.TrimSpace(field.Text)) > 0:
			p.quotedNull.note(field.Text, at)
		}
		return
	}
	p.values++
	p.unquoted = p.unquoted || field.Form == row.Unquoted || field.Form == row.JSONLiteral
	if p.Kind != "" && !parse.HasStyle(p.Kind) || p.Kind == "" && p.clearlyText() && field.Form != row.JSONNested {
		return
	}
	class := p.classify(field, at)
	p.counts[class]++
	p.examples[class].note(field.Text, at)
}

// clearlyText reports whether classifying more values would be wasted work.
func (p *Profile) clearlyText() bool {
	return p.counts[Text] > 100 && p.counts[Text] > p.counts[Number]+p.counts[Time]+p.counts[Boolean]
}

// Settled reports whether more values are unlikely to change the outcome.
func (p *Profile) Settled() bool {
	switch p.Kind {
	case "":
		return false
	case row.Integer:
		return p.Given.Mark != "" || p.mark.decided() || !p.mark.either.seen()
	case row.Decimal, row.Float:
		return p.Given.Mark != "" || p.mark.decided() || p.literals > 0 && !p.mark.either.seen()
	case row.Date, row.Timestamp, row.Instant:
		return p.Given.Order != "" || p.order.decided() || !p.unordered && !p.Empty()
	default:
		return true
	}
}

func (p *Profile) classify(field row.Field, at Position) Class {
	text := row.TrimSpace(field.Text)
	if field.Form == row.JSONNested {
		return JSON
	}
	if d, ok := parse.ScanLayout(p.Given.Layout, text); ok && d.Valid() {
		return p.observeTime(d, text, at)
	}
	if field.Form == row.JSONLiteral {
		p.literals++
	}
	if class := p.observeNumber(field, text, at); class != Text {
		if field.Form == row.JSONString {
			return Code
		}
		return class
	}
	if d, ok := parse.ScanDateTime(text); ok {
		return p.observeTime(d, text, at)
	}
	value, ok := parse.ScanBool(text)
	if !ok || field.Form == row.JSONString {
		return Text
	}
	if long := len(text) >= len("true"); value && !long {
		p.trues++
	} else if !long {
		p.falses++
	}
	return Boolean
}

func (p *Profile) observeNumber(field row.Field, text []byte, at Position) Class {
	if parse.IsCanonicalInteger(text) {
		return Number
	}
	literal := field.Form == row.JSONLiteral
	n, pointFits := parse.ScanNumber(text, '.')
	withComma, commaFits := parse.ScanNumber(text, ',')
	if !literal && parse.HasMark(text) {
		pointFits, commaFits = pointFits && p.Given.Mark != parse.Comma, commaFits && p.Given.Mark != parse.Point
		p.mark.note(pointFits, commaFits, text, at)
		if pointFits && commaFits {
			if n.Separator == "," {
				p.ambiguousComma.note(text, at)
			} else {
				p.ambiguousPoint.note(text, at)
			}
			if n.Decorated && text[0] == '+' {
				return Code
			}
			return Number
		}
	}
	if !pointFits {
		if n = withComma; !commaFits {
			return Text
		}
	}
	const shownInFull = 11 // digits, beyond which a spreadsheet uses an exponent
	if n.Exponent >= shownInFull && n.Exponent <= 30 && len(n.Fraction) < n.Exponent && bytes.Contains(text, []byte("E+")) {
		p.roundedID.note(text, at)
	}
	return p.observeParts(&n, literal)
}

func (p *Profile) observeParts(n *parse.Number, literal bool) Class {
	var room [40]byte
	exact := n.AppendTo(room[:0])
	canonical := parse.Style{Mark: parse.Point}
	integer := n.Fraction == nil && n.ExponentText == nil
	switch {
	case len(n.Whole) > 1 && n.Whole[0] == '0', n.Fraction != nil && len(n.Fraction) == 0, integer && n.Decorated && n.Separators == 0:
		return Code
	case !literal && n.Fraction == nil && !integer && n.ExponentText[0] != '+' && n.ExponentText[0] != '-': // 12E45
		return Code
	case integer:
		if _, err := canonical.Append(nil, row.Integer, row.Field{Text: exact}); err != nil || n.Decorated && !n.Negative {
			return Code
		}
		if n.Separators >= 2 && (n.Separator == "." || n.Separator == " ") {
			p.addressLike++
		}
	case n.Exponent < -30 || n.Exponent > 30:
		if _, err := canonical.Append(nil, row.Float, row.Field{Text: exact}); err != nil {
			return Code
		}
		p.needsFloat = true
	default:
		p.fraction = p.fraction || bytes.IndexByte(exact, '.') >= 0 || len(exact) > 18
	}
	return Number
}

func (p *Profile) observeTime(d parse.DateTime, text []byte, at Position) Class {
	dayFits, monthFits := d.Valid(), d.Unordered && d.Swapped().Valid()
	if d.Unordered {
		dayFits, monthFits = dayFits && p.Given.Order != parse.MonthFirst, monthFits && p.Given.Order != parse.DayFirst
	}
	switch {
	case !dayFits && !monthFits:
		return Text
	case d.ShortYear:
		p.shortYear.note(text, at)
		return Text
	case d.Unordered:
		if p.unordered = true; d.Day != d.Month {
			p.order.note(dayFits, monthFits, text, at)
		}
	}
	if d.Nanos%1000 != 0 {
		p.nanos.note(text, at)
	}
	if d.HasZone {
		p.zoned++
	}
	p.timed = p.timed || d.HasClock
	return Time
}
