// Package infer works out the kind and style of columns from their values.
//
// Give each column a [Profile], let it Observe the column's fields, and hand the
// profiles to [Columns]. Where the values can be read in two ways and nothing shows
// which is right, the result is an error that names the setting to use.
package infer

import (
	"fmt"
	"regexp"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Columns decides how to read each profiled column, and returns notes on what a
// user might not expect. A column that shows nothing follows the others if they
// agree. Semicolons says that the file is from where decimal commas are usual.
// Unless showValues is set the notes say where a value is, not what, as they are logged.
func Columns(profiles []*Profile, semicolons, showValues bool) ([]parse.Spec, []string, error) {
	in := inference{semicolons: semicolons, showValues: showValues}
	specs := make([]parse.Spec, len(profiles))
	for i, p := range profiles {
		if specs[i].Kind = p.Kind; p.Kind == "" {
			specs[i].Kind = in.inferKind(p)
		}
		in.addEvidence(p, specs[i].Kind)
	}
	for i, p := range profiles {
		var err error
		if specs[i], err = in.chooseStyle(p, specs[i].Kind); err != nil {
			return nil, nil, &errs.ColumnError{Column: p.Name, Err: err}
		}
	}
	return specs, in.notes, nil
}

// An inference is the state of one call of Columns.
type inference struct {
	semicolons  bool
	showValues  bool
	order, mark evidence // of all the columns
	notes       []string
}

func (in *inference) note(p *Profile, format string, args ...any) {
	for i, arg := range args {
		if e, ok := arg.(*example); ok && !in.showValues {
			args[i] = fmt.Sprintf("the value in %s line %d", e.Source, e.Line)
		}
	}
	in.notes = append(in.notes, fmt.Sprintf("column %q ", p.Name)+fmt.Sprintf(format, args...))
}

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

const nullAdvice = "; if that means no value, name it with --null"

// These only prompt notes. All but the last match an example, which is quoted.
var (
	noValue    = regexp.MustCompile(`(?i)^"(null|none|nan|#?n/?a|-+|\\\\N|0000-00-00.*)"$`)
	withUnit   = regexp.MustCompile(`^"(-?\p{Sc} ?-?[\d.,]+|-?[\d.,]+( \pL{1,3}| ?[%\p{Sc}]))"$`)
	serialDate = regexp.MustCompile(`^"[345]\d{4}([.,]\d+)?"$`)
	dateName   = regexp.MustCompile(`(?i)(^|[^a-z])(date|day|time|at)$|^date`)
)

// inferKind returns the kind that holds every value without loss.
func (in *inference) inferKind(p *Profile) row.Kind {
	most := Text
	for class := range classCount {
		if p.counts[class] > p.counts[most] {
			most = class
		}
	}
	switch {
	case p.counts[JSON] > 0:
		return row.JSON
	case most == Text && p.shortYear.seen() && p.shortYear == p.examples[Text]:
		in.note(p, "is text: %s %s", &p.shortYear, parse.ErrShortYear)
	case most == Text && withUnit.MatchString(p.examples[Text].quoted):
		in.note(p, "is text: %s has a unit or a currency sign, which --set can remove, as in 'price=float(trim(price, \"$ \"))'", &p.examples[Text])
	case most == Text && noValue.MatchString(p.examples[Text].quoted) && p.counts[Number]+p.counts[Time] > 0:
		in.note(p, "is text because of %s%s", &p.examples[Text], nullAdvice)
	case most == Text, most == Code:
	case p.counts[most] < p.values:
		in.noteOutlier(p, most)
	case p.emptyText.seen() && p.unquoted:
		in.note(p, "is text because of %s; if that means no value, add --null ''", &p.emptyText)
	case most == Number:
		return in.inferNumber(p)
	case most == Time:
		return in.inferTime(p)
	case p.trues+p.falses < p.values, p.trues > 0 && p.falses > 0:
		return row.Boolean
	}
	return row.Text
}

func (in *inference) noteOutlier(p *Profile, most Class) {
	for class := range classCount {
		if outlier := &p.examples[class]; class != most && outlier.seen() {
			advice := ""
			if class == Text {
				advice = nullAdvice
			}
			in.note(p, "is text because of %s%s", outlier, advice)
			return
		}
	}
}

func (in *inference) inferNumber(p *Profile) row.Kind {
	if first := &p.examples[Number]; dateName.MatchString(p.Name) && serialDate.MatchString(first.quoted) {
		in.note(p, "holds numbers like %s; if they are a spreadsheet's dates, format them as dates and save it again", first)
	}
	switch {
	case p.mark.conflict():
		in.note(p, "is text: it has both %s and %s", &p.mark.first, &p.mark.second)
	case p.addressLike*2 > p.values && !p.fraction && p.Given.Mark == "":
		in.note(p, "is text: %s may be an address or a phone number; if it is an amount, add --decimal ,", &p.examples[Number])
	case p.needsFloat:
		return row.Float
	case p.fraction:
		return row.Decimal
	default:
		return row.Integer
	}
	return row.Text
}

func (in *inference) inferTime(p *Profile) row.Kind {
	switch {
	case p.order.conflict():
		in.note(p, "is text: it has both %s and %s", &p.order.first, &p.order.second)
	case p.nanos.seen():
		in.note(p, "is text: %s is finer than the microseconds that a timestamp keeps", &p.nanos)
	case p.zoned == p.values:
		return row.Instant
	case p.zoned > 0:
		in.note(p, "is text: only some of its times have a zone")
	case p.timed:
		return row.Timestamp
	default:
		return row.Date
	}
	return row.Text
}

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

const unlikeFiles = "and the files that show which have another delimiter"

// relevant returns the evidence to go by: the column's own, or else the file's.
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
		return "", errs.Errorf("%s has the day first, but %s the month; mend the file, or %w", &basis.first, &basis.second, parse.ErrNeedsOrder)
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
		return "", errs.Errorf("%s has a decimal point, but %s a decimal comma; mend the file, or %w", &basis.first, &basis.second, parse.ErrNeedsMark)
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
