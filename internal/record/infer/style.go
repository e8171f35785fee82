package infer

import (
	"cmp"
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

// favors returns the one of two styles that the evidence is all for, or else the zero value.
func favors[S ~string](e *evidence, first, second S) S {
	switch {
	case e.first.seen() == e.second.seen():
		return ""
	case e.first.seen():
		return first
	}
	return second
}

func (e *evidence) order() parse.DateOrder  { return favors(e, parse.DayFirst, parse.MonthFirst) }
func (e *evidence) mark() parse.DecimalMark { return favors(e, parse.Point, parse.Comma) }

func (e *evidence) add(other *evidence) {
	for origin, proven := range other.proven {
		e.proven[origin] = e.proven[origin] || proven
	}
	if !e.first.seen() {
		e.first = other.first
	}
	if !e.second.seen() {
		e.second = other.second
	}
}

// addEvidence adds a column's evidence to that of the whole input. The numbers of
// an array, say, may be a database's dump, and so show nothing of the others.
func (in *inference) addEvidence(p *Profile, spec parse.Spec) {
	if spec.Kind.IsNumber() || spec.Structure != nil && spec.Structure.Kind == row.Money {
		in.mark.add(&p.mark)
	}
	if spec.HasDates() {
		in.order.add(&p.order)
	}
}

// chooseStyle may also correct an inferred kind, which can depend on the decimal mark.
func (in *inference) chooseStyle(p *Profile, spec parse.Spec) (_ parse.Spec, err error) {
	if spec.HasDates() || spec.Structure.Find(row.ZonedClock) != nil {
		spec.Layout, spec.Zone = p.Given.Layout, p.Given.Zone
		if spec.Order, err = in.chooseOrder(p); err != nil {
			return spec, err
		}
	}
	if !spec.HasNumbers() {
		return spec, nil
	}
	if p.Kind == "" && p.mark.second.seen() && in.mark.conflict() && !in.Semicolons && p.Given.Mark == "" {
		in.note(p, "is text: %s may be a list, since %s has a decimal point; if it is a number, add %s", &p.mark.second, &in.mark.first, errs.Decimal.With(","))
		return parse.Spec{Kind: row.Text}, nil
	}
	if spec.Currency = cmp.Or(p.Given.Currency, p.Earlier.Currency, p.currency); p.amount.seen() && p.Given.Currency == "" {
		in.note(p, "is in %s, going by %s", p.currency, &p.amount)
	}
	spec.Mark, err = in.chooseMark(p)
	// Whether 1.234 or 1,234 has a fraction is known only now.
	if p.Kind == "" && spec.Kind == row.Integer && p.mark.either.seen() &&
		(spec.Mark == parse.Comma && p.ambiguousComma.seen() || spec.Mark != parse.Comma && p.ambiguousPoint.seen()) {
		spec.Kind = row.Decimal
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
	case p.counts[Time] == 0 && p.shortOrder.decided() && p.Earlier.Order == "": // they are bad records, with advice that goes by this
		return p.shortOrder.order(), nil
	case p.Earlier.Order != "":
		return p.Earlier.Order, p.order.checkEarlier(p.Earlier.Order == parse.DayFirst, "with the "+string(p.Earlier.Order))
	case basis.conflict():
		return "", errs.Errorf("%s has the day first, but %s the month; fix the file, or say which with %s", &basis.first, &basis.second, errs.DateFormat)
	case p.order.unproven(&in.order) != nil:
		return "", errs.Errorf("%s may have the day or the month first, %s; %w", p.order.unproven(&in.order), unlikeFiles, parse.DateAdvice(p.order.unproven(&in.order).start, ""))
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
		return "", errs.Errorf("%s may have the day or the month first; %w", &p.order.either, parse.DateAdvice(p.order.either.start, ""))
	}
	return "", nil
}

// chooseMarkOfStructure has the rules that come first for a type with a structure, whose
// values are often a database's own text, whatever the locale of the rest.
func (in *inference) chooseMarkOfStructure(p *Profile) (_ parse.DecimalMark, chosen bool) {
	money, isDoubtful := p.Structure.Find(row.Money), p.mark.either.seen()
	commasAbout := in.Semicolons || in.mark.second.seen()
	switch {
	case p.Given.Mark != "":
		return cmp.Or(p.mark.mark(), p.Given.Mark), true
	case p.mark.decided(), p.Earlier.Mark != "":
	case money != nil && isDoubtful && p.amount.seen() && p.currency == money.Locale.Symbol:
		return parse.DecimalMark(money.Locale.Mark), true
	case money != nil && isDoubtful && !in.Semicolons && !in.mark.decided():
		mark := parse.DecimalMark(money.Locale.Mark)
		in.warn(p, "is taken to have the database's decimal mark, %q; if %s has the other, add %s", mark, &p.mark.either, errs.Decimal.With(string(mark.Other())))
		return mark, true
	case money != nil, !commasAbout, p.Structure.Find(row.Decimal, row.Float, row.Interval) == nil:
	case p.ambiguousPoint.seen():
		in.warnOfAssumedPoint(p)
		return parse.AssumedPoint, true
	case !isDoubtful: // so that a later one is a bad record
		return "", true
	}
	return "", false
}

func (in *inference) warnOfAssumedPoint(p *Profile) {
	in.warn(p, "is taken to have a decimal point; if %s has a thousands separator, add %s", &p.ambiguousPoint, errs.Decimal.With(","))
}

func (in *inference) chooseMark(p *Profile) (parse.DecimalMark, error) {
	if p.Structure != nil {
		if mark, chosen := in.chooseMarkOfStructure(p); chosen {
			return mark, nil
		}
	}
	switch basis := relevant(&p.mark, &in.mark); {
	case p.Given.Mark != "":
		return p.Given.Mark, nil
	case p.Earlier.Mark != "":
		return p.Earlier.Mark, p.mark.checkEarlier(p.Earlier.Mark != parse.Comma, "with the other decimal mark")
	case basis.conflict():
		return "", errs.Errorf("%s has a decimal point, but %s a decimal comma; fix the file, or %w", &basis.first, &basis.second, parse.MarkAdvice(nil))
	case p.mark.unproven(&in.mark) != nil:
		return "", errs.Errorf("%s may have a decimal mark or a thousands separator, %s; %w", p.mark.unproven(&in.mark), unlikeFiles, parse.MarkAdvice(p.mark.unproven(&in.mark).start))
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
	if in.Semicolons || p.mark.ambiguous[withSemicolons].seen() || p.Kind == row.Integer || p.Structure.Find(row.Integer) != nil && p.Structure.Kind != row.Composite || in.mark.conflict() {
		ambiguous = &p.mark.either
	} else if !ambiguous.seen() {
		if p.ambiguousPoint.seen() {
			in.warnOfAssumedPoint(p)
		}
		return parse.AssumedPoint, nil
	}
	if ambiguous.seen() {
		return "", errs.Errorf("%s may have a decimal mark or a thousands separator; %w", ambiguous, parse.MarkAdvice(ambiguous.start))
	}
	return "", nil
}
