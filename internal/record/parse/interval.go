package parse

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// markedNumber also takes in a clock, so that its parts are not taken for quantities.
var markedNumber = regexp.MustCompile(`([\d:]*\d|^|\s)([.,]\d[\d:]*)+`)

// quantitiesOf locates the numbers of an interval that have a point or a comma, as in 1,5 hours.
func quantitiesOf(text []byte) [][]int {
	if !HasMark(text) || isISODuration(text) {
		return nil
	}
	return slices.DeleteFunc(markedNumber.FindAllIndex(text, -1), func(at []int) bool { return bytes.IndexByte(text[at[0]:at[1]], ':') >= 0 })
}

// isISODuration reports whether text is like PT1.5S, in which either mark is a decimal one.
func isISODuration(text []byte) bool { return bytes.HasPrefix(row.TrimSpace(text), []byte{'P'}) }

// daysAndClock is how .NET writes a day or more, which the database takes for a fraction of days.
var daysAndClock = regexp.MustCompile(`^(-?)(\d+)\.(\d\d:\d\d:\d\d)`)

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
	if !HasMark(text) {
		return text, nil
	}
	if isISODuration(text) {
		return bytes.ReplaceAll(text, []byte{','}, []byte{'.'}), nil
	}
	text = daysAndClock.ReplaceAll(text, []byte("$1$2 days $1$3"))
	done := 0
	for _, at := range quantitiesOf(text) {
		number := row.TrimSpace(text[at[0]:at[1]])
		if out, err = s.appendNumber(append(out, text[done:at[1]-len(number)]...), row.Decimal, number); err != nil {
			return nil, err
		}
		done = at[1]
	}
	return withPointInSeconds(append(out, text[done:]...)), nil
}
