package infer

import (
	"bytes"
	"cmp"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// LookInside has the profile also gather evidence from the number or date within
// each text, such as 1.234,5 kg, which an expression may take out.
func (p *Profile) LookInside() { p.inside = &Profile{Kind: row.Text, Given: p.Given} }

func (p *Profile) observeInside(text []byte, at Position) {
	if p.mark.decided() && p.order.decided() {
		return
	}
	if text = bytes.TrimFunc(text, func(r rune) bool { return r < '0' || r > '9' }); len(text) > 0 && p.observeDate(text, at) == Text {
		p.observeDigits(text, text, false, at)
	}
}

// TextStyle returns how the numbers and dates within the texts of some columns are
// written, going by those and by all the input's columns. Where they disagree, or
// where the input's locale is in doubt, it leaves the choice open.
func TextStyle(used, all []*Profile, given parse.Style, o Options) parse.Style {
	in, _ := newInference(all, o)
	for _, p := range used {
		if p.inside != nil {
			in.mark.add(&p.inside.mark)
			in.order.add(&p.inside.order)
		}
	}
	style := given
	style.Order, style.Mark = cmp.Or(given.Order, in.order.order()), cmp.Or(given.Mark, in.mark.mark())
	if style.Mark == "" && !in.mark.decided() && !o.Semicolons {
		style.Mark = parse.AssumedPoint
	}
	return style
}
