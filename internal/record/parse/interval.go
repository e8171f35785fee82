package parse

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// markedNumber also takes in a clock, so that its parts are not taken for quantities.
var markedNumber = regexp.MustCompile(`[\d:]*\d([.,]\d[\d:]*)+`)

// quantitiesOf locates the numbers of an interval that have a point or a comma, as in 1,5 hours.
func quantitiesOf(text []byte) [][]int {
	if !HasMark(text) {
		return nil
	}
	return slices.DeleteFunc(markedNumber.FindAllIndex(text, -1), func(at []int) bool { return bytes.IndexByte(text[at[0]:at[1]], ':') >= 0 })
}

// commaInSeconds is always a decimal mark.
var commaInSeconds = regexp.MustCompile(`(:\d\d),(\d)`)

func withPointInSeconds(text []byte) []byte {
	if bytes.IndexByte(text, ',') < 0 {
		return text
	}
	return commaInSeconds.ReplaceAll(text, []byte("$1.$2"))
}

// interval gives the numbers their canonical text, and leaves the units to the database.
func (s Style) interval(text []byte) (out []byte, err error) {
	done := 0
	for _, at := range quantitiesOf(text) {
		if out, err = s.appendNumber(append(out, text[done:at[0]]...), row.Decimal, text[at[0]:at[1]]); err != nil {
			return nil, err
		}
		done = at[1]
	}
	return withPointInSeconds(append(out, text[done:]...)), nil
}

// clock refuses a time of day that would lose its date or its offset, and keeps the
// session's zone from one that has none. The database knows more forms, such as 1305.
func (s Style) clock(text []byte, kind row.Kind) ([]byte, error) {
	var d DateTime
	c := cursor{rest: text}
	if c.clock(&d); !c.done() {
		var dated bool
		if d, dated = ScanDateTime(text); !dated {
			return text, nil
		}
		if !slices.Contains(placeholderDays, [3]int{d.Year, d.Month, d.Day}) {
			return nil, Invalid(text, "has a date, which a column for the time of day would lose")
		}
	}
	switch text = withPointInSeconds(text); {
	case kind == row.Clock && (d.Offset != 0 || d.ZoneName != ""):
		return nil, Invalid(text, "has a time zone, which a column without one would lose")
	case kind == row.Clock, d.HasZone:
		return text, nil
	case s.Zone != "" && s.Zone != "UTC":
		return nil, Invalid(text, "has neither an offset nor a date from which to find that of "+s.Zone)
	}
	return slices.Concat(text, []byte(" +00")), nil
}

// placeholderDays are what spreadsheets and drivers put before a bare time of day.
var placeholderDays = [][3]int{{1899, 12, 30}, {1899, 12, 31}, {1900, 1, 1}, {1970, 1, 1}}
