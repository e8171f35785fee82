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

// Columns decides how to parse each profiled column, and returns notes on what a
// user might not expect. A column with no evidence of its own follows the others if
// they agree. semicolons is as in [Position]. The notes are logged, so they quote
// values only if showValues is set, and otherwise say where they are.
func Columns(profiles []*Profile, semicolons, showValues bool) ([]parse.Spec, []Note, error) {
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
	notes       []Note
}

func (in *inference) note(p *Profile, format string, args ...any) {
	for i, arg := range args {
		if e, ok := arg.(*example); ok && !in.showValues {
			args[i] = fmt.Sprintf("the value in %s line %d", e.Source, e.Line)
		}
	}
	in.notes = append(in.notes, Note{Text: fmt.Sprintf("column %q ", p.Name) + fmt.Sprintf(format, args...)})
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
	case p.trues+p.falses < p.values, p.trues > 0 && p.falses > 0: // a column of only "f" may be codes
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
