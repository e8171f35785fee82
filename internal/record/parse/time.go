package parse

import (
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// DateOrder says what 01/02/2024 means. If it is empty, such a date is refused.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "day first"
	MonthFirst DateOrder = "month first"
)

// A DateTime is the parts of a date's text, which need not be in range.
type DateTime struct {
	Year, Month, Day            int
	Hour, Minute, Second, Nanos int
	Offset                      int // seconds east of UTC
	HasClock, HasZone           bool
	// Unordered says that Day and Month are merely the first and second number.
	Unordered bool
	// ShortYear says that the year had two digits, so its century is a guess.
	ShortYear bool
	// BC says that Year counts back from 0, which is 1 BC.
	BC bool
	// ZoneName is a region or an abbreviation that stands in place of an Offset.
	ZoneName string
	// Epoch says that the text was a number which counts from 1970.
	Epoch bool
	// Unusual says that the text is no sign of a column of dates, though it fits one.
	Unusual bool
}

// HasTimeOfDay reports whether the time is past midnight.
func (d DateTime) HasTimeOfDay() bool { return d.Hour+d.Minute+d.Second+d.Nanos > 0 }

// Swapped exchanges the day and the month.
func (d DateTime) Swapped() DateTime {
	d.Day, d.Month = d.Month, d.Day
	return d
}

// Valid reports whether every part is in range.
func (d DateTime) Valid() bool {
	isEndOfDay := d.Unusual && d.Hour == 24 && d.Minute+d.Second+d.Nanos == 0
	return d.BC == (d.Year < 1) && validDay(d.Year, d.Month, d.Day) && (d.Hour < 24 || isEndOfDay) && d.Minute < 60 && d.Second < 60
}

func validDay(year, month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return day <= 29
	}
	return day <= daysInMonth[month-1]
}

var daysInMonth = [12]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (d DateTime) time() time.Time {
	return time.Date(d.Year, time.Month(d.Month), d.Day, d.Hour, d.Minute, d.Second-d.Offset, d.Nanos, time.UTC)
}

// isCanonicalDate reports whether text is a Date's canonical text.
func isCanonicalDate(text []byte) bool {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return false
	}
	century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	return century > 0 && year >= 0 && validDay(century*100+year, month, day)
}

// isCanonicalTimestamp reports whether text is a Timestamp's canonical text, in whole seconds.
func isCanonicalTimestamp(text []byte) bool {
	return len(text) == len(time.DateTime) && text[10] == ' ' && text[13] == ':' && text[16] == ':' &&
		uint(twoDigits(text[11:])) < 24 && uint(twoDigits(text[14:])) < 60 && uint(twoDigits(text[17:])) < 60 && isCanonicalDate(text[:10])
}

// twoDigits reads two digits, or returns -1.
func twoDigits(text []byte) int {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func (s Style) appendTime(line []byte, kind row.Kind, text []byte) ([]byte, error) {
	if s.Layout == "" && (kind == row.Date && isCanonicalDate(text) || kind == row.Timestamp && isCanonicalTimestamp(text)) ||
		string(text) == "infinity" || string(text) == "-infinity" {
		return append(line, text...), nil
	}
	d, err := s.parseTime(text)
	if err != nil {
		return nil, err
	}
	at, err := s.timeAs(kind, d)
	switch {
	case err != nil:
		return nil, err
	case kind == row.Date && !at.Equal(at.Truncate(24*time.Hour)), kind == row.Date && s.Zone == "" && d.HasTimeOfDay():
		return nil, Invalid(text, "has a time of day, which a date column would lose")
	case kind == row.Timestamp && d.Offset != 0 && s.Zone == "":
		return nil, Invalidf(text, "has a time zone, which a column without one would lose; to store it as the time in one zone, name that, as in %s", errs.Timezone.With("UTC"))
	}
	// PostgreSQL keeps microseconds, and SQLite must agree with it.
	return row.AppendTime(line, kind, at.Round(time.Microsecond)), nil
}

// timeAs returns the instant for an Instant, and for the other kinds the wall clock, as if in UTC.
func (s Style) timeAs(kind row.Kind, d DateTime) (time.Time, error) {
	switch {
	case kind == row.Instant:
		return s.moment(d)
	case kind == row.Date && (s.Zone == "" || !d.Epoch && !d.HasTimeOfDay()):
		d.Offset, d.HasZone = 0, false
	}
	return s.wallClock(d)
}

// Time reads a value of the spec's kind. A Date or Timestamp is a wall clock, as if in UTC.
func (s Spec) Time(text []byte) (time.Time, error) {
	if at, ok := s.CanonicalTime(text); ok {
		return at, nil
	}
	d, err := s.parseTime(row.TrimSpace(text))
	if err != nil {
		return time.Time{}, err
	}
	return s.timeAs(s.Kind, d)
}

// Time reads a date or a timestamp, in its own zone or else in the style's.
func (s Style) Time(text []byte) (time.Time, error) {
	if at, ok := s.CanonicalTime(text); ok {
		return at, nil
	}
	d, err := s.parseTime(row.TrimSpace(text))
	if err != nil {
		return time.Time{}, err
	}
	if d.Offset != 0 {
		return d.time().In(time.FixedZone("", d.Offset)), nil
	}
	return s.moment(d)
}

// CanonicalTime is Time for a Date's or a Timestamp's canonical text only.
func (s *Style) CanonicalTime(text []byte) (at time.Time, ok bool) {
	var hour, minute, second int
	switch {
	case s.Layout != "", s.Zone != "":
		return at, false
	case isCanonicalTimestamp(text):
		hour, minute, second = twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	case !isCanonicalDate(text):
		return at, false
	}
	return time.Date(twoDigits(text)*100+twoDigits(text[2:]), time.Month(twoDigits(text[5:])), twoDigits(text[8:]), hour, minute, second, 0, time.UTC), true
}

func (s Style) parseTime(text []byte) (d DateTime, err error) {
	d, ok := ScanLayout(s.Layout, text)
	if !ok || s.LayoutLast {
		if common, fits := ScanDateTime(text); !ok || fits && !common.ShortYear && (common.Valid() || common.Unordered) {
			d, ok = common, fits
		}
	}
	switch {
	case !ok:
		return d, s.notADate(text)
	case d.ShortYear:
		return d, Invalidf(text, "has a two-digit year, so it needs a format; %w", DateAdvice(text, s.Order))
	case d.Unordered:
		d, err = s.Order.resolve(d, text)
	case !d.Valid():
		return d, Invalid(text, "is not a date")
	}
	if err == nil && d.ZoneName != "" {
		return s.withOffset(d, text)
	}
	return d, err
}

func (o DateOrder) resolve(d DateTime, text []byte) (DateTime, error) {
	dayFits, monthFits := d.Valid(), d.Swapped().Valid()
	switch {
	case !dayFits && !monthFits:
		return d, Invalid(text, "is not a date")
	case dayFits && (o == DayFirst || d.Day == d.Month || o == "" && !monthFits):
		return d, nil
	case monthFits && (o == MonthFirst || o == "" && !dayFits):
		return d.Swapped(), nil
	case o == "":
		return d, Invalidf(text, "may have the day or the month first; %w", DateAdvice(text, ""))
	}
	return d, Invalidf(text, "is not a date with the %s, as the column's are; see %s", o, errs.DateFormat)
}
