package infer

import (
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// evidence is what a column shows about a choice between two styles: day or month
// first, and point or comma.
type evidence struct {
	// These are values that fit only the first style, only the second, and both.
	first, second, either example
	// Files with and without semicolons come from different locales, so one sort
	// proves nothing about the other. These are indexed by that sort.
	proven    [2]bool
	ambiguous [2]example
}

const withSemicolons = 1

func (e *evidence) note(firstFits, secondFits bool, text []byte, at Position) {
	origin := 0
	if at.Semicolons {
		origin = withSemicolons
	}
	e.proven[origin] = e.proven[origin] || firstFits != secondFits
	switch {
	case firstFits && secondFits:
		e.either.note(text, at)
		e.ambiguous[origin].note(text, at)
	case firstFits:
		e.first.note(text, at)
	case secondFits:
		e.second.note(text, at)
	}
}

func (e *evidence) decided() bool  { return e.first.seen() || e.second.seen() }
func (e *evidence) conflict() bool { return e.first.seen() && e.second.seen() }

// unproven returns an ambiguous value for which the only evidence is in files of
// the other sort.
func (e *evidence) unproven(all *evidence) *example {
	for origin := range e.ambiguous {
		if e.ambiguous[origin].seen() && !all.proven[origin] && all.decided() {
			return &e.ambiguous[origin]
		}
	}
	return nil
}

// checkEarlier returns an error if all the evidence is against an earlier choice.
func (e *evidence) checkEarlier(choseFirst bool, how string) error {
	pro, contra := &e.first, &e.second
	if !choseFirst {
		pro, contra = contra, pro
	}
	if contra.seen() && !pro.seen() {
		return fmt.Errorf("an earlier run read it %s, which %s contradicts; fix that, or abandon the run", how, contra)
	}
	return nil
}

// addEvidence adds a column's evidence to that of the whole input.
func (in *inference) addEvidence(p *Profile, kind row.Kind) {
	all, own := &in.order, &p.order
	if kind.IsNumber() {
		all, own = &in.mark, &p.mark
	} else if !kind.IsTime() {
		return
	}
	for origin, proven := range own.proven {
		all.proven[origin] = all.proven[origin] || proven
	}
	if !all.first.seen() {
		all.first = own.first
	}
	if !all.second.seen() {
		all.second = own.second
	}
}

// chooseStyle may also correct an inferred kind, which can depend on the decimal mark.
func (in *inference) chooseStyle(p *Profile, kind row.Kind) (spec parse.Spec, err error) {
	spec.Kind = kind
	switch {
	case kind == row.Text && p.quotedNull.seen():
		in.note(p, "keeps %s as text, as it is in quotes; to make it NULL, add --null '%s'", &p.quotedNull, p.quotedNull.quoted)
	case kind.IsTime():
		spec.Layout = p.Given.Layout
		spec.Order, err = in.chooseOrder(p)
	case kind.IsNumber():
		if kind != row.Float && p.roundedID.seen() {
			in.note(p, "has %s; if that is an id, a spreadsheet has dropped its last digits", &p.roundedID)
		}
		if p.Kind == "" && p.mark.second.seen() && in.mark.conflict() && !in.semicolons {
			in.note(p, "is text: %s may be a list, since %s has a decimal point", &p.mark.second, &in.mark.first)
			return parse.Spec{Kind: row.Text}, nil
		}
		if spec.Mark, err = in.chooseMark(p); p.Kind != "" {
			break
		}
		// Whether 1.234 or 1,234 has a fraction is known only now.
		if kind == row.Integer && p.mark.either.seen() &&
			(spec.Mark == parse.Comma && p.ambiguousComma.seen() || spec.Mark != parse.Comma && p.ambiguousPoint.seen()) {
			spec.Kind = row.Decimal
		}
	}
	return spec, err
}

const unlikeFiles = "and the only files that show which have a different delimiter"

// relevant returns the evidence to go by: the column's own, or else the input's.
func relevant(own, all *evidence) *evidence {
	if own.decided() || all.conflict() {
		return own
	}
	return all
}

func (in *inference) chooseOrder(p *Profile) (parse.DateOrder, error) {
	switch basis := relevant(&p.order, &in.order); {
	case p.Given.Order != "":
		return p.Given.Order, nil
	case p.Earlier.Order != "":
		return p.Earlier.Order, p.order.checkEarlier(p.Earlier.Order == parse.DayFirst, "with the "+string(p.Earlier.Order))
	case basis.conflict():
		return "", errs.Errorf("%s has the day first, but %s the month; fix the file, or %w", &basis.first, &basis.second, parse.ErrNeedsOrder)
	case p.order.unproven(&in.order) != nil:
		return "", errs.Errorf("%s may have the day or the month first, %s; %w", p.order.unproven(&in.order), unlikeFiles, parse.ErrNeedsOrder)
	case basis.decided():
		order, proof := parse.DayFirst, &basis.first
		if !proof.seen() {
			order, proof = parse.MonthFirst, &basis.second
		}
		if p.unordered {
			in.note(p, "has the %s, going by %s", order, proof)
		}
		return order, nil
	case p.order.either.seen():
		return "", errs.Errorf("%s may have the day or the month first; %w", &p.order.either, parse.ErrNeedsOrder)
	}
	return "", nil
}

func (in *inference) chooseMark(p *Profile) (parse.DecimalMark, error) {
	switch basis := relevant(&p.mark, &in.mark); {
	case p.Given.Mark != "":
		return p.Given.Mark, nil
	case p.Earlier.Mark != "":
		return p.Earlier.Mark, p.mark.checkEarlier(p.Earlier.Mark != parse.Comma, "with the other decimal mark")
	case basis.conflict():
		return "", errs.Errorf("%s has a decimal point, but %s a decimal comma; fix the file, or %w", &basis.first, &basis.second, parse.ErrNeedsMark)
	case p.mark.unproven(&in.mark) != nil:
		return "", errs.Errorf("%s may have a decimal mark or a thousands separator, %s; %w", p.mark.unproven(&in.mark), unlikeFiles, parse.ErrNeedsMark)
	case basis.first.seen():
		if p.ambiguousComma.seen() {
			in.note(p, "has commas between thousands, going by %s", &basis.first)
		}
		return parse.Point, nil
	case basis.second.seen():
		if p.mark.decided() || p.mark.either.seen() {
			in.note(p, "has a decimal comma, going by %s", &basis.second)
		}
		return parse.Comma, nil
	}
	ambiguous := &p.ambiguousComma
	if in.semicolons || p.mark.ambiguous[withSemicolons].seen() || p.Kind == row.Integer || in.mark.conflict() {
		ambiguous = &p.mark.either
	} else if !ambiguous.seen() {
		if p.ambiguousPoint.seen() {
			in.note(p, "is taken to have a decimal point; if %s has a thousands separator, add --decimal ,", &p.ambiguousPoint)
		}
		return parse.AssumedPoint, nil
	}
	if ambiguous.seen() {
		return "", errs.Errorf("%s may have a decimal mark or a thousands separator; %w", ambiguous, parse.ErrNeedsMark)
	}
	return "", nil
}
