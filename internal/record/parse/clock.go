package parse

import (
	"regexp"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// clock refuses a time of day that would lose its date or its offset, and keeps the
// session's zone from one that has none.
func (s Style) clock(text []byte, kind row.Kind) ([]byte, error) {
	d, ok := scanClock(text)
	switch {
	case !ok && IsTimeWord(text):
		return text, nil
	case !ok:
		return nil, Invalid(text, "is not a time of day")
	case d.Year != 0 && !slices.Contains(placeholderDays, [3]int{d.Year, d.Month, d.Day}):
		return nil, Invalid(text, "has a date, which a column for the time of day would lose")
	case kind == row.Clock && (d.Offset != 0 || d.ZoneName != ""):
		return nil, Invalid(text, "has a time zone, which a column without one would lose")
	case kind == row.Clock, d.HasZone:
		return withPointInSeconds(text), nil
	case s.Zone != "" && s.Zone != "UTC":
		return nil, Invalid(text, "has neither an offset nor a date from which to find that of "+s.Zone)
	}
	return slices.Concat(withPointInSeconds(text), []byte(" +00")), nil
}

var (
	timeWord = regexp.MustCompile(`^[A-Za-z]+$`)
	// otherClock matches what the database takes besides 13:05, such as T130559 and 1 pm.
	otherClock = regexp.MustCompile(`^(?i)T?\d[\d:.]* ?([ap]m\b)? ?`)
	// placeholderDays are what spreadsheets and drivers put before a bare time of day.
	placeholderDays = [][3]int{{1899, 12, 30}, {1899, 12, 31}, {1900, 1, 1}, {1970, 1, 1}}
)

// IsTimeWord reports whether text is a word such as now, which only a database can read as a time.
func IsTimeWord(text []byte) bool { return timeWord.Match(text) }

// scanClock finds any date and zone around a time of day.
func scanClock(text []byte) (d DateTime, ok bool) {
	c := cursor{rest: text}
	if c.clock(&d); c.done() {
		return d, true
	}
	if d, ok = ScanDateTime(text); ok {
		return d, true
	}
	clock := otherClock.Find(text)
	if d, c = (DateTime{}), (cursor{rest: text[len(clock):]}); len(c.rest) > 0 {
		c.zone(&d)
	}
	return d, clock != nil && c.done()
}
