package infer

import (
	"bytes"
	"fmt"
	"regexp"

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
	// Line is that of a file. A table's rows have a Row instead.
	Line, Row int64
	// Semicolons says that they delimit the file, as is usual in locales that have a
	// decimal comma and put the day first.
	Semicolons bool
}

func (p Position) String() string {
	if p.Row > 0 {
		return fmt.Sprintf("%s row %d", p.Source, p.Row)
	}
	return fmt.Sprintf("%s line %d", p.Source, p.Line)
}

// An example is the first value of some sort, kept for messages.
type example struct {
	Position
	quoted string
	// start is as much of the value as advice depends on.
	start []byte
}

func (e *example) seen() bool { return e.quoted != "" }

func (e *example) note(text []byte, at Position) {
	if !e.seen() {
		*e = example{at, parse.Excerpt(text), bytes.Clone(text[:min(len(text), 100)])}
	}
}

func (e *example) String() string { return fmt.Sprintf("%s (%s)", e.quoted, e.Position) }

// A Profile gathers what one column's values show about its kind and style.
type Profile struct {
	Name string
	// Kind is the column's kind, or empty if it is to be inferred.
	Kind row.Kind
	// Structure refines a Kind of Other.
	Structure *row.Structure
	// Widens lets a Date or Timestamp become a kind that holds all of the values.
	Widens bool
	// NeverSettles says that any value could matter: to a new column's type, or to how the
	// numbers or dates within the text are written.
	NeverSettles bool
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
	// shortOrder is what dates with two-digit years show, which is only for advice.
	shortOrder evidence
	// amount is the first value with a currency, and currency its sign.
	amount   example
	currency string
	// notANumber is NaN, and inexact a number that a float would round.
	notANumber, inexact example
	// oddEpoch is a count from 1970 that is far from the present.
	oddEpoch example
	// list is an array whose commas might have been meant as decimal marks.
	list example
	// inside is set by LookInside.
	inside         *Profile
	ambiguousPoint example
	// roundedID is a long number as spreadsheets round it, like 1.23457E+17.
	roundedID example
	// quotedNull is a text for NULL in quotes, which keep it text.
	quotedNull          example
	unordered           bool
	timed, pastMidnight bool
	// offset says that some time is ahead of UTC or behind it, or counts from 1970.
	offset               bool
	epoch                bool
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

// NewProfile returns the profile of a column whose type is known.
func NewProfile(name string, column row.Column, given parse.Style) *Profile {
	spec := parse.SpecOf(column)
	return &Profile{Name: name, Kind: spec.Kind, Structure: spec.Structure, Given: given}
}

func (p *Profile) spec() parse.Spec { return parse.Spec{Kind: p.Kind, Structure: p.Structure} }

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
	if p.inside != nil && field.Form != row.JSONLiteral && field.Form != row.JSONNested {
		p.inside.observeInside(field.Text, at)
	}
	if p.Structure != nil {
		p.observeScalars(field, at)
		return
	}
	if p.Kind != "" && !parse.HasStyle(p.Kind) || p.Kind == "" && p.clearlyText() && field.Form != row.JSONNested {
		return
	}
	class := p.classify(field, at)
	p.counts[class]++
	p.examples[class].note(field.Text, at)
}

var commaBetweenDigits = regexp.MustCompile(`^\s*[{(\[][^"]*\d,\d`)

func (p *Profile) observeScalars(field row.Field, at Position) {
	if field.Form != row.JSONNested && !p.list.seen() && p.Structure.Kind == row.Array && commaBetweenDigits.Match(field.Text) {
		p.list.note(field.Text, at)
	}
	spec := p.spec()
	if !spec.HasNumbers() && !spec.HasDates() {
		return
	}
	spec.EachScalar(field, func(kind row.Kind, scalar row.Field) {
		switch text := row.TrimSpace(scalar.Text); {
		case kind.IsTime():
			p.counts[p.observeDate(text, at)]++
		case kind.IsNumber(), kind == row.Money:
			p.observeNumber(scalar, text, at)
		}
	})
}

// clearlyText reports whether classifying more values would be wasted work.
func (p *Profile) clearlyText() bool {
	return p.counts[Text] > 100 && p.counts[Text] > p.counts[Number]+p.counts[Time]+p.counts[Boolean]
}

// Stride is how many records are observed between asking whether their profiles are settled.
const Stride = 2000

// Settled reports whether more values are unlikely to change the outcome.
func (p *Profile) Settled() bool {
	spec := p.spec()
	switch {
	case p.NeverSettles, p.Widens && !p.offset:
		return false
	case p.Kind == "":
		return p.clearlyText()
	case spec.HasDates() && p.Given.Order == "" && !p.order.decided() && (p.unordered || p.Empty()):
		return false
	case !spec.HasNumbers(), p.Given.Mark != "", p.mark.decided():
		return true
	}
	mayHaveFractions := p.Kind == row.Decimal || p.Kind == row.Float || p.Structure.Find(row.Decimal, row.Float, row.Money) != nil
	return !p.mark.either.seen() && (!mayHaveFractions || p.literals > 0)
}

func (p *Profile) classify(field row.Field, at Position) Class {
	text := row.TrimSpace(field.Text)
	if field.Form == row.JSONNested {
		return JSON
	}
	if d, ok := parse.ScanLayout(p.Given.Layout, text); ok && d.Valid() && !p.Kind.IsNumber() && (!d.Unusual || p.Kind != "") {
		return p.observeTime(d, text, at)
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
