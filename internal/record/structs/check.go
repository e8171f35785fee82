package structs

import (
	"bytes"
	"reflect"
	"regexp"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// needsCheck reports whether the database could misread a field of type t in the
// column. A Go number or time means one thing, except where money has its own marks.
func needsCheck(t reflect.Type, spec parse.Spec) bool {
	switch sqlClass(valueType(t)) {
	case classString, classBytes, classText, classValuer, classInterface:
		return spec.HasNumbers() || spec.HasDates() || spec.Structure.Find(row.Clock) != nil
	case classJSON:
		return spec.Structure.Find(row.Money) != nil || holdsText(valueType(t)) && (spec.HasNumbers() || spec.HasDates())
	default:
		return spec.Structure.Find(row.Money) != nil
	}
}

func holdsText(t reflect.Type) bool {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		t = valueType(t.Elem())
	}
	return t.Kind() == reflect.String
}

// An instant whose year comes first or whose month has a name is left to the database,
// which knows more of those and loses nothing.
var plainInstant = regexp.MustCompile(`^\d{4}-\d\d-\d\d|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\b\d{4}\b`)

// checkText appends text that a program has written, in the canonical form of its column.
func checkText(line, text []byte, spec parse.Spec) ([]byte, error) {
	if spec.Kind == row.Instant && plainInstant.Match(text) {
		return row.AppendText(line, text), nil
	}
	field := row.Field{Text: text, Form: row.Quoted}
	checked, err := spec.AppendValue(line, field)
	if err == nil {
		return checked, nil
	}
	// 1.234 has a decimal point, and an amount with the database's own sign has its marks.
	spec.Mark = parse.AssumedPoint
	if money := spec.Structure.Find(row.Money); money != nil && money.Locale.Symbol != "" && bytes.Contains(text, []byte(money.Locale.Symbol)) {
		spec.Mark = parse.DecimalMark(money.Locale.Mark)
	}
	switch checked, err = spec.AppendValue(line, field); {
	case err == nil:
		return checked, nil
	case spec.Kind.IsTime() && parse.IsTimeWord(text):
		return row.AppendText(line, text), nil
	case errs.NamesSetting(err): // which a writer does not have
		return nil, parse.Invalid(text, "could be misread in this column; write it like 1234.5 or 2024-01-31 23:59:00, or give the field a number's or a time's type")
	}
	return nil, err
}

// checking holds what an appender writes to the checks that a file's values get.
func checking(appendTo appender, spec parse.Spec) appender {
	isCanonical := spec.CanonicalTest()
	return func(line []byte, v reflect.Value) ([]byte, error) {
		start := len(line)
		line, err := appendTo(line, v)
		if err != nil {
			return nil, err
		}
		written := line[start:]
		if string(written) == row.Null || isCanonical != nil && isCanonical(written) || !spec.HasNumbers() && isTime(v) {
			return line, nil
		}
		return checkText(line[:start], bytes.Clone(row.Unescape(written)), spec)
	}
}

// isTime reports whether v, whose type does not tell, turns out to be a time. A date
// column takes its day, and one without a zone its wall clock.
func isTime(v reflect.Value) bool {
	value, _ := driverValue(v, row.Column{}) // the appender has had any error
	_, is := value.(time.Time)
	return is
}
