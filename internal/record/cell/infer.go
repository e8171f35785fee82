package cell

import (
	"fmt"
	"regexp"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// A Reading is how a column is to be read.
type Reading struct {
	Kind row.Kind `json:"kind"`
	Style
}

// Infer decides how to read each surveyed column, and returns notes on what a
// user might not expect. A column that shows nothing follows the others if they
// agree. Semicolons says that the file is from where decimal commas are usual.
// Unless quote is set the notes say where a value is, not what, as they are logged.
func Infer(surveys []*Profile, semicolons, quote bool) ([]Reading, []string, error) {
	s := settlement{semicolons: semicolons, quote: quote}
	readings := make([]Reading, len(surveys))
	for i, survey := range surveys {
		if readings[i].Kind = survey.Kind; survey.Kind == "" {
			readings[i].Kind = s.infer(survey)
		}
		s.pool(survey, readings[i].Kind)
	}
	for i, survey := range surveys {
		var err error
		if readings[i], err = s.settle(survey, readings[i].Kind); err != nil {
			return nil, nil, &errs.ColumnError{Column: survey.Name, Err: err}
		}
	}
	return readings, s.notes, nil
}

type settlement struct {
	semicolons  bool
	quote       bool
	order, mark evidence // of all the columns
	notes       []string
}

func (s *settlement) note(survey *Profile, format string, args ...any) {
	for i, arg := range args {
		if w, ok := arg.(*witness); ok && !s.quote {
			args[i] = fmt.Sprintf("the value in %s line %d", w.Source, w.Line)
		}
	}
	s.notes = append(s.notes, fmt.Sprintf("column %q ", survey.Name)+fmt.Sprintf(format, args...))
}

func isNumber(kind row.Kind) bool {
	return kind == row.Integer || kind == row.Decimal || kind == row.Float
}

func isMoment(kind row.Kind) bool {
	return kind == row.Date || kind == row.Timestamp || kind == row.Instant
}

func (s *settlement) pool(survey *Profile, kind row.Kind) {
	all, own := &s.order, &survey.order
	if isNumber(kind) {
		all, own = &s.mark, &survey.mark
	} else if !isMoment(kind) {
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

// These only prompt notes. All but the last match a witness, which is quoted.
var (
	noValue    = regexp.MustCompile(`(?i)^"(null|none|nan|#?n/?a|-+|\\\\N|0000-00-00.*)"$`)
	withUnit   = regexp.MustCompile(`^"(-?\p{Sc} ?-?[\d.,]+|-?[\d.,]+( \pL{1,3}| ?[%\p{Sc}]))"$`)
	serialDate = regexp.MustCompile(`^"[345]\d{4}([.,]\d+)?"$`)
	dateName   = regexp.MustCompile(`(?i)(^|[^a-z])(date|day|time|at)$|^date`)
)

// infer returns the kind that holds every value without loss.
func (s *settlement) infer(survey *Profile) row.Kind {
	most := Words
	for class := range classes {
		if survey.counts[class] > survey.counts[most] {
			most = class
		}
	}
	switch {
	case survey.counts[Document] > 0:
		return row.JSON
	case most == Words && survey.shortYear.seen() && survey.shortYear == survey.firsts[Words]:
		s.note(survey, "is text: %s %s", &survey.shortYear, shortYearAdvice)
	case most == Words && withUnit.MatchString(survey.firsts[Words].shown):
		s.note(survey, "is text: %s has a unit or a currency sign, which --set can remove, as in 'price=float(trim(price, \"$ \"))'", &survey.firsts[Words])
	case most == Words && noValue.MatchString(survey.firsts[Words].shown) && survey.counts[Number]+survey.counts[Moment] > 0:
		s.note(survey, "is text because of %s%s", &survey.firsts[Words], nullAdvice)
	case most == Words, most == Code:
	case survey.counts[most] < survey.values:
		s.noteOutlier(survey, most)
	case survey.emptyText.seen() && survey.unquoted:
		s.note(survey, "is text because of %s; if that means no value, add --null ''", &survey.emptyText)
	case most == Number:
		return s.inferNumber(survey)
	case most == Moment:
		return s.inferMoment(survey)
	case survey.trues+survey.falses < survey.values, survey.trues > 0 && survey.falses > 0:
		return row.Boolean
	}
	return row.Text
}

func (s *settlement) noteOutlier(survey *Profile, most Class) {
	for class := range classes {
		if outlier := &survey.firsts[class]; class != most && outlier.seen() {
			advice := ""
			if class == Words {
				advice = nullAdvice
			}
			s.note(survey, "is text because of %s%s", outlier, advice)
			return
		}
	}
}

func (s *settlement) inferNumber(survey *Profile) row.Kind {
	if first := &survey.firsts[Number]; dateName.MatchString(survey.Name) && serialDate.MatchString(first.shown) {
		s.note(survey, "holds numbers like %s; if they are a spreadsheet's dates, format them as dates and save it again", first)
	}
	switch {
	case survey.mark.conflict():
		s.note(survey, "is text: it has both %s and %s", &survey.mark.first, &survey.mark.second)
	case survey.chains*2 > survey.values && !survey.fraction && survey.Given.Mark == "":
		s.note(survey, "is text: %s may be an address or a phone number; if it is an amount, add --decimal ,", &survey.firsts[Number])
	case survey.extreme:
		return row.Float
	case survey.fraction:
		return row.Decimal
	default:
		return row.Integer
	}
	return row.Text
}

func (s *settlement) inferMoment(survey *Profile) row.Kind {
	switch {
	case survey.order.conflict():
		s.note(survey, "is text: it has both %s and %s", &survey.order.first, &survey.order.second)
	case survey.nanos.seen():
		s.note(survey, "is text: %s is finer than the microseconds that a timestamp keeps", &survey.nanos)
	case survey.zoned == survey.values:
		return row.Instant
	case survey.zoned > 0:
		s.note(survey, "is text: only some of its times have a zone")
	case survey.timed:
		return row.Timestamp
	default:
		return row.Date
	}
	return row.Text
}

func (s *settlement) settle(survey *Profile, kind row.Kind) (reading Reading, err error) {
	reading.Kind = kind
	switch {
	case kind == row.Text && survey.quotedNull.seen():
		s.note(survey, "keeps %s as text, as it is in quotes; to make it NULL, add --null '%s'", &survey.quotedNull, survey.quotedNull.shown)
	case isMoment(kind):
		reading.Layout = survey.Given.Layout
		reading.Order, err = s.settleOrder(survey)
	case isNumber(kind):
		if kind != row.Float && survey.shortened.seen() {
			s.note(survey, "has %s; if that is an id, a spreadsheet has dropped its last digits", &survey.shortened)
		}
		if survey.Kind == "" && survey.mark.second.seen() && s.mark.conflict() && !s.semicolons {
			s.note(survey, "is text: %s may be a list, since %s has a decimal point", &survey.mark.second, &s.mark.first)
			return Reading{Kind: row.Text}, nil
		}
		if reading.Mark, err = s.settleMark(survey); survey.Kind != "" {
			break
		}
		// Whether 1.234 or 1,234 has a fraction is known only now.
		if kind == row.Integer && survey.mark.either.seen() &&
			(reading.Mark == Comma && survey.ambiguousComma.seen() || reading.Mark != Comma && survey.ambiguousPoint.seen()) {
			reading.Kind = row.Decimal
		}
	}
	return reading, err
}

const unlikeFiles = "and the files that show which have another delimiter"

// choose returns the evidence to go by: the column's own, or else the file's.
func choose(own, all *evidence) *evidence {
	if own.decided() || all.conflict() {
		return own
	}
	return all
}

func (s *settlement) settleOrder(survey *Profile) (Order, error) {
	switch shown := choose(&survey.order, &s.order); {
	case survey.Given.Order != "":
		return survey.Given.Order, nil
	case survey.Earlier.Order != "":
		return survey.Earlier.Order, survey.order.upholds(survey.Earlier.Order == DayFirst, "with the "+string(survey.Earlier.Order))
	case shown.conflict():
		return "", fmt.Errorf("%s has the day first, but %s the month; mend the file, or %s", &shown.first, &shown.second, orderAdvice)
	case survey.order.unproven(&s.order) != nil:
		return "", fmt.Errorf("%s may have the day or the month first, %s; %s", survey.order.unproven(&s.order), unlikeFiles, orderAdvice)
	case shown.decided():
		order, proof := DayFirst, &shown.first
		if !proof.seen() {
			order, proof = MonthFirst, &shown.second
		}
		if survey.unordered {
			s.note(survey, "has the %s, going by %s", order, proof)
		}
		return order, nil
	case survey.order.either.seen():
		return "", fmt.Errorf("%s may have the day or the month first; %s", &survey.order.either, orderAdvice)
	}
	return "", nil
}

func (s *settlement) settleMark(survey *Profile) (Mark, error) {
	switch shown := choose(&survey.mark, &s.mark); {
	case survey.Given.Mark != "":
		return survey.Given.Mark, nil
	case survey.Earlier.Mark != "":
		return survey.Earlier.Mark, survey.mark.upholds(survey.Earlier.Mark != Comma, "with the other decimal mark")
	case shown.conflict():
		return "", fmt.Errorf("%s has a decimal point, but %s a decimal comma; mend the file, or %s", &shown.first, &shown.second, markAdvice)
	case survey.mark.unproven(&s.mark) != nil:
		return "", fmt.Errorf("%s may have a decimal mark or a thousands separator, %s; %s", survey.mark.unproven(&s.mark), unlikeFiles, markAdvice)
	case shown.first.seen():
		if survey.ambiguousComma.seen() {
			s.note(survey, "has commas between thousands, going by %s", &shown.first)
		}
		return Point, nil
	case shown.second.seen():
		if survey.mark.decided() || survey.mark.either.seen() {
			s.note(survey, "has a decimal comma, going by %s", &shown.second)
		}
		return Comma, nil
	}
	doubt := &survey.ambiguousComma
	if s.semicolons || survey.mark.doubts[withSemicolons].seen() || survey.Kind == row.Integer || s.mark.conflict() {
		doubt = &survey.mark.either
	} else if !doubt.seen() {
		if survey.ambiguousPoint.seen() {
			s.note(survey, "is taken to have a decimal point; if %s has a thousands separator, add --decimal ,", &survey.ambiguousPoint)
		}
		return Plain, nil
	}
	if doubt.seen() {
		return "", fmt.Errorf("%s may have a decimal mark or a thousands separator; %s", doubt, markAdvice)
	}
	return "", nil
}
