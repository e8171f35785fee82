package infer

import (
	"bytes"
	"cmp"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// LookInside has the profile also gather evidence from the number or date within
// each text, such as 1.234,5 kg, which an expression may take out.
func (p *Profile) LookInside() { p.inside = &Profile{Kind: row.Text, Given: p.Given} }

func (p *Profile) observeInside(text []byte, at Position) {
	text = bytes.TrimFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if len(text) == 0 || parse.IsCanonicalInteger(text) || p.mark.decided() && p.order.decided() {
		return
	}
	if p.observeDate(text, at) == Text && !p.mark.conflict() {
		p.observeDigits(text, text, false, at)
	}
}

// TextStyle returns how to read the numbers within the texts of some columns, and the
// dates within those of others. Each column goes by its own text and by the input's
// typed columns, never by another's text. Unless they all come to the same, or where
// the input's locale is in doubt, the choice stays open.
func TextStyle(numbers, dates, all []*Profile, given parse.Style, o Options) (parse.Style, []notice.Notice) {
	in, _ := newInference(all, o)
	in.notes = nil
	style := given
	style.Order = cmp.Or(given.Order, agreed(dates, func(inside *Profile) parse.DateOrder {
		inside.order.add(&in.order)
		return inside.order.order()
	}))
	commasAbout := o.Semicolons
	style.Mark = cmp.Or(given.Mark, agreed(numbers, func(inside *Profile) parse.DecimalMark {
		inside.mark.add(&in.mark)
		commasAbout = commasAbout || inside.mark.second.seen()
		// A remark such as "see 1,2" is too little to make thousands of 1.250.
		if inside.ambiguousPoint.seen() && !o.Semicolons && !in.mark.second.seen() && inside.mark.second.seen() {
			return ""
		}
		return inside.mark.mark()
	}))
	if style.Mark == "" && !commasAbout {
		style.Mark = parse.AssumedPoint
	}
	if style.Mark == parse.Comma && given.Mark == "" {
		for _, p := range numbers {
			proof := insideOf(p).mark
			proof.add(&in.mark)
			in.note(p, "is taken to have a decimal comma within its text, going by %s", &proof.second)
		}
	}
	for _, p := range numbers {
		if inside := insideOf(p); given.Mark == "" && style.Mark == parse.Point && inside.ambiguousComma.seen() && !in.mark.decided() {
			in.warn(p, "is taken to have commas between thousands within its text, going only by %s; if they are decimal marks, add %s", &inside.mark.first, errs.Decimal.With(","))
		}
	}
	for _, p := range dates {
		if inside := insideOf(p); given.Order == "" && style.Order != "" && inside.order.either.seen() && !in.order.decided() {
			in.warn(p, "is taken to have the %s within its text, going only by that text; to be sure of %s, %s", style.Order, &inside.order.either, parse.DateAdvice(inside.order.either.start, ""))
		}
	}
	return style, in.notes
}

// agreed returns the choice that all the columns make, or else the zero value. With no
// columns, it is that of one which shows nothing.
func agreed[S comparable](columns []*Profile, choose func(inside *Profile) S) (choice S) {
	if len(columns) == 0 {
		return choose(&Profile{})
	}
	choice = choose(insideOf(columns[0]))
	for _, p := range columns[1:] {
		if choose(insideOf(p)) != choice {
			choice = *new(S)
		}
	}
	return choice
}

// insideOf returns a copy of what LookInside has gathered.
func insideOf(p *Profile) *Profile {
	if p.inside == nil {
		return &Profile{}
	}
	return new(*p.inside)
}
