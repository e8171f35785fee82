package parse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// MarkAdvice ends a message about a number that can be read in more than one way.
func MarkAdvice(text []byte) error {
	number, _ := CutCurrency(row.TrimSpace(text), "")
	withPoint, pointFits := ScanNumber(number, '.')
	withComma, commaFits := ScanNumber(number, ',')
	if !pointFits || !commaFits {
		return errs.Errorf("say which with %s or %s", errs.Decimal.With("."), errs.Decimal.With(","))
	}
	return errs.Errorf("add %s to read it as %s, or %s to read it as %s",
		errs.Decimal.With("."), withPoint.AppendTo(nil), errs.Decimal.With(","), withComma.AppendTo(nil))
}

// DateAdvice ends a message about a date that can be read in more than one way. It
// names each format that fits the text and the order, which may be empty.
func DateAdvice(text []byte, order DateOrder) error {
	text = row.TrimSpace(text)
	var formats []any
	var layouts []string
	for _, numbers := range []string{"dm", "md", "ymd"} {
		if order == MonthFirst && numbers == "dm" || order == DayFirst && numbers == "md" {
			continue
		}
		layout := layoutLike(text, numbers)
		if _, err := parseLayout(layout); err != nil || slices.Contains(layouts, layout) {
			continue
		}
		if d, fits := ScanLayout(layout, text); fits && d.Valid() {
			layouts, formats = append(layouts, layout), append(formats, errs.DateFormat.With(layout))
		}
	}
	if len(formats) == 0 {
		return errs.Errorf("say which with %s", errs.DateFormat)
	}
	return errs.Errorf("say which with %s"+strings.Repeat(" or %s", len(formats)-1), formats...)
}

var datePart = regexp.MustCompile(`\d+|[A-Za-z]{3,}`)

// layoutLike returns the layout of the date that text starts with, given what its
// numbers are, in order. The last is the year unless numbers says otherwise.
func layoutLike(text []byte, numbers string) string {
	var layout []byte
	done, parts := 0, 0
	if d, ok := ScanDateTime(text); ok && !d.Unordered { // the month has a name
		numbers = strings.ReplaceAll(numbers, "m", "")
	}
	numbers += "y"
	for _, at := range datePart.FindAllIndex(text, -1) {
		part := text[at[0]:at[1]]
		layout, done = append(append(layout, text[done:at[0]]...), '%'), at[1]
		switch c := (cursor{rest: part}); {
		case c.weekday():
			layout = append(layout, 'a')
			continue
		case c.atLetter():
			layout = append(layout, 'b')
		case numbers[0] == 'y' && len(part) == len("2024"):
			layout, numbers = append(layout, 'Y'), numbers[1:]+"y"
		default:
			layout, numbers = append(layout, numbers[0]), numbers[1:]+"y"
		}
		if parts++; parts == 3 {
			break
		}
	}
	return string(layout)
}

// notADate adds the format for a number that may count from 1970.
func (s Style) notADate(text []byte) error {
	switch layout := epochLayoutOf(text); {
	case layout != "" && layout != s.Layout:
		return Invalidf(text, "is not a date; if it counts %s since 1970, add %s", epochUnits[layout].name, errs.DateFormat.With(layout))
	case s.Layout != "":
		return Invalid(text, "is not a date like "+s.Layout)
	}
	return Invalid(text, "is not a date")
}
