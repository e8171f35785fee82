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
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Options say what is known of the whole input.
type Options struct {
	// Semicolons is as in [Position].
	Semicolons bool
	// ShowValues lets the notes, which are logged, quote values. Otherwise they say where those are.
	ShowValues bool
}

// Columns decides how to parse each profiled column, and returns notes on what a
// user might not expect. A column with no evidence of its own follows the others if
// they agree.
func Columns(profiles []*Profile, o Options) ([]parse.Spec, []notice.Notice, error) {
	in, specs := newInference(profiles, o)
	for i, p := range profiles {
		var err error
		if specs[i], err = in.chooseStyle(p, specs[i]); err != nil {
			return nil, nil, &errs.ColumnError{Column: p.Name, Err: err}
		}
		in.warnOfValues(p, specs[i])
	}
	return specs, in.notes, nil
}

// newInference also returns the columns' kinds.
func newInference(profiles []*Profile, o Options) (*inference, []parse.Spec) {
	in, specs := &inference{Options: o}, make([]parse.Spec, len(profiles))
	for i, p := range profiles {
		switch specs[i] = p.spec(); {
		case p.Kind == "":
			specs[i].Kind = in.inferKind(p)
		case p.Widens:
			specs[i].Kind = p.widened()
		}
		in.addEvidence(p, specs[i])
	}
	return in, specs
}

// An inference is the state of one call of Columns.
type inference struct {
	Options
	order, mark evidence // of all the columns
	notes       []notice.Notice
}

func (in *inference) note(p *Profile, format string, args ...any) {
	for i, arg := range args {
		if e, ok := arg.(*example); ok && !in.ShowValues {
			args[i] = "the value in " + e.Position.String()
		}
	}
	in.notes = append(in.notes, notice.Infof("column %q %w", p.Name, errs.Errorf(format, args...)))
}

func (in *inference) warn(p *Profile, format string, args ...any) {
	in.note(p, format, args...)
	in.notes[len(in.notes)-1].Warning = true
}

// noteTextBecause says which value keeps a column text, and how to make that NULL.
func (in *inference) noteTextBecause(p *Profile, value *example) {
	setting := errs.Null
	if in.ShowValues || noValue.MatchString(value.quoted) {
		setting = setting.With(string(row.TrimSpace(value.start)))
	}
	in.note(p, "is text because of %s; if that means no value, add %s", value, setting)
}

// These only prompt notes. All but the last match an example, which is quoted.
var (
	noValue    = regexp.MustCompile(`(?i)^"(null|none|nan|#?n/?a|-+|\\\\N|0000-00-00.*)"$`)
	withUnit   = regexp.MustCompile(`^"-?\d[\d.,]*( \pL{1,3}| ?%)"$`)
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
	switch first := &p.examples[Text]; {
	case p.counts[JSON] > 0:
		return row.JSON
	case most == Text && p.shortYear.seen() && p.shortYear.Position == first.Position:
		in.note(p, "is text: %s has a two-digit year, so it needs a format; %s", first, parse.DateAdvice(first.start, p.shortOrder.order()))
	case most == Text && currencyOf(first.start) != "":
		in.note(p, "is text: %s has a currency sign; to read such values as numbers, add %s", first, errs.Currency.With(currencyOf(first.start)))
	case most == Text && withUnit.MatchString(first.quoted):
		in.note(p, "is text: %s has a unit; to read such values as numbers, add --set %s", first, withoutUnit(p.Name, withUnit.FindStringSubmatch(first.quoted)[1]))
	case most == Text && noValue.MatchString(first.quoted) && p.counts[Number]+p.counts[Time] > 0:
		in.noteTextBecause(p, first)
	case most == Text, most == Code:
	case p.counts[most] < p.values:
		in.noteOutlier(p, most)
	case p.emptyText.seen() && p.unquoted:
		in.note(p, "is text because of %s; if that means no value, add %s", &p.emptyText, errs.Null.With(""))
	case most == Number:
		return in.inferNumber(p)
	case most == Time:
		return in.inferTime(p)
	case p.trues+p.falses < p.values, p.trues > 0 && p.falses > 0: // a column of only "f" may be codes
		return row.Boolean
	}
	return row.Text
}

// currencyOf returns the sign of an amount, or "".
func currencyOf(text []byte) string {
	if number, currency := parse.CutCurrency(row.TrimSpace(text), ""); currency != "" && Classify(number) != Text {
		return currency
	}
	return ""
}

// withoutUnit returns the assignment, quoted for a shell, that makes a number of a value like 5 kg.
func withoutUnit(title, unit string) string {
	column := row.ColumnName(title)
	return shell.Word(fmt.Sprintf("%s=float(trimSuffix(%s, %q))", column, expr.Reference(column), unit))
}

func (in *inference) noteOutlier(p *Profile, most Class) {
	for class := range classCount {
		switch outlier := &p.examples[class]; {
		case class == most || !outlier.seen():
			continue
		case class != Text:
			in.note(p, "is text because of %s", outlier)
		case most == Number && currencyOf(outlier.start) != "":
			in.note(p, "is text because of %s; to read that as a number, add %s", outlier, errs.Currency.With(currencyOf(outlier.start)))
		default:
			in.noteTextBecause(p, outlier)
		}
		return
	}
}

func (in *inference) inferNumber(p *Profile) row.Kind {
	if first := &p.examples[Number]; dateName.MatchString(p.Name) && serialDate.MatchString(first.quoted) {
		in.warn(p, "holds numbers like %s; if they are a spreadsheet's dates, format them as dates and save it again", first)
	}
	switch {
	case p.mark.conflict():
		in.note(p, "is text: it has both %s and %s", &p.mark.first, &p.mark.second)
	case p.addressLike*2 > p.values && !p.fraction && p.Given.Mark == "":
		in.note(p, "is text: %s may be an address or a phone number; if it is an amount, add %s", &p.examples[Number], errs.Decimal.With(","))
	case p.needsFloat && !p.inexact.seen():
		return row.Float
	case p.needsFloat, p.fraction:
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
	case p.zoned == p.values, p.timed && p.Given.Zone != "":
		if p.epoch {
			in.warn(p, "is taken for times since 1970, as in %s; if those are plain numbers, create the table first", &p.examples[Time])
		}
		return row.Instant
	case p.zoned > 0:
		in.note(p, "is text: only some of its times have a zone; name that of the others, as in %s", errs.Timezone.With("UTC"))
	case p.timed:
		return row.Timestamp
	default:
		return row.Date
	}
	return row.Text
}

// widened returns the first of Date, Timestamp and Instant, from the column's own
// on, that holds its values.
func (p *Profile) widened() row.Kind {
	switch {
	case p.Kind == row.Date && !p.pastMidnight:
		return row.Date
	case p.offset, p.Given.Zone != "":
		return row.Instant
	}
	return row.Timestamp
}

// warnOfValues points out values that fit their column, but may not mean what it takes them for.
func (in *inference) warnOfValues(p *Profile, spec parse.Spec) {
	switch money := p.Structure.Find(row.Money); {
	case spec.Kind == row.Text && p.quotedNull.seen():
		in.warn(p, "keeps %s as text, as it is in quotes; to make it NULL, add %s", &p.quotedNull, errs.Null.With(`"`+string(p.quotedNull.start)+`"`))
	case spec.Kind.IsNumber() && spec.Kind != row.Float && p.roundedID.seen():
		in.warn(p, "has %s; if that is an id, a spreadsheet has dropped its last digits", &p.roundedID)
	case spec.Kind == row.Float && p.inexact.seen():
		in.warn(p, "holds floating-point numbers, which round %s; to keep every digit, make the column an integer or numeric", &p.inexact)
	case p.notANumber.seen():
		in.warn(p, "stores NaN for %s; if that means no value, add %s", &p.notANumber, errs.Null.With("NaN"))
	case p.oddEpoch.seen():
		in.warn(p, "has %s, which by %s is far from the present; %%s counts seconds, and %%Q milliseconds", &p.oddEpoch, errs.DateFormat.With(spec.Layout))
	case money != nil && p.amount.seen() && p.Given.Currency == "" && p.currency != money.Locale.Symbol:
		in.warn(p, "has amounts in %s, which the database will show in %s; if only the numbers matter, %s says so", p.currency, money.Locale.Symbol, errs.Currency.With(p.currency))
	case p.list.seen() && (spec.Mark == parse.Comma || !p.mark.decided() && in.mark.mark() == parse.Comma) && p.Structure.Find(row.Decimal, row.Float, row.Money) != nil:
		in.warn(p, "has %s, in which each comma is taken to start an element; one with a decimal comma needs quotes", &p.list)
	}
}
