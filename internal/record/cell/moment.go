package cell

import (
	"bytes"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

// Order says what 01/02/2024 means. If it is empty, such a date is refused.
type Order string

// The orders.
const (
	DayFirst   Order = "day first"
	MonthFirst Order = "month first"
)

// moment is the parts of a date's text.
type moment struct {
	year, month, day            int
	hour, minute, second, nanos int
	offset                      int // seconds east of UTC
	timed, zoned                bool
	// unordered says that day and month are merely the first and second number.
	unordered bool
	shortYear bool
}

func (m moment) swapped() moment {
	m.day, m.month = m.month, m.day
	return m
}

func (m moment) valid() bool {
	return m.year >= 1 && validDay(m.year, m.month, m.day) && m.hour < 24 && m.minute < 60 && m.second < 60
}

func validDay(year, month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return day <= 29
	}
	return day <= int("\x1f\x1c\x1f\x1e\x1f\x1e\x1f\x1f\x1e\x1f\x1e\x1f"[month-1])
}

func (m moment) time() time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second-m.offset, m.nanos, time.UTC)
}

// isPlainDate reports whether text is already a Date's spelling.
func isPlainDate(text []byte) bool {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return false
	}
	century, year, month, day := pair(text), pair(text[2:]), pair(text[5:]), pair(text[8:])
	return century > 0 && year >= 0 && validDay(century*100+year, month, day)
}

// isPlainTimestamp reports whether text is a Timestamp's spelling, in seconds.
func isPlainTimestamp(text []byte) bool {
	return len(text) == len(time.DateTime) && text[10] == ' ' && text[13] == ':' && text[16] == ':' &&
		uint(pair(text[11:])) < 24 && uint(pair(text[14:])) < 60 && uint(pair(text[17:])) < 60 && isPlainDate(text[:10])
}

// pair reads two digits, or returns -1.
func pair(text []byte) int {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func (s Style) appendMoment(line []byte, kind row.Kind, text []byte) ([]byte, error) {
	if s.Layout == "" && (kind == row.Date && isPlainDate(text) || kind == row.Timestamp && isPlainTimestamp(text)) ||
		string(text) == "infinity" || string(text) == "-infinity" {
		return append(line, text...), nil
	}
	m, err := s.parseMoment(text)
	switch {
	case err != nil:
		return nil, err
	case kind == row.Date && m.hour+m.minute+m.second+m.nanos > 0:
		return nil, Invalid(text, "has a time of day, which a date column would lose")
	case kind == row.Date:
		m.offset = 0
	case kind == row.Timestamp && m.offset != 0:
		return nil, Invalid(text, "has a time zone, which a column without one would lose")
	}
	// PostgreSQL keeps microseconds, and SQLite must agree with it.
	at := m.time().Round(time.Microsecond)
	if at.Year() < 1 || at.Year() > 9999 {
		return nil, Invalid(text, "is outside the years 1 to 9999")
	}
	return AppendTime(line, kind, at), nil
}

// AppendTime appends at as a Date, Timestamp or Instant, in UTC.
func AppendTime(line []byte, kind row.Kind, at time.Time) []byte {
	// RFC 3339 is the one layout that package time formats quickly.
	start := len(line)
	line = at.UTC().AppendFormat(line, time.RFC3339Nano)
	clock := start + bytes.IndexByte(line[start:], 'T')
	if kind == row.Date {
		return line[:clock]
	}
	line[clock], line = ' ', line[:len(line)-1]
	if kind == row.Instant {
		line = append(line, "+00:00"...)
	}
	return line
}

// Time reads a date or a timestamp. One with no zone is taken to be in UTC.
func (s Style) Time(text []byte) (time.Time, error) {
	if at, ok := s.PlainTime(text); ok {
		return at, nil
	}
	m, err := s.parseMoment(trim(text))
	if err != nil {
		return time.Time{}, err
	}
	if m.offset != 0 {
		return m.time().In(time.FixedZone("", m.offset)), nil
	}
	return m.time(), nil
}

// PlainTime is Time for text that is already a Date's or a Timestamp's spelling.
func (s *Style) PlainTime(text []byte) (at time.Time, ok bool) {
	var hour, minute, second int
	switch {
	case s.Layout != "":
		return at, false
	case isPlainTimestamp(text):
		hour, minute, second = pair(text[11:]), pair(text[14:]), pair(text[17:])
	case !isPlainDate(text):
		return at, false
	}
	return time.Date(pair(text)*100+pair(text[2:]), time.Month(pair(text[5:])), pair(text[8:]), hour, minute, second, 0, time.UTC), true
}

const (
	orderAdvice     = "say which with --date-format %d/%m/%Y or --date-format %m/%d/%Y"
	shortYearAdvice = "has a two-digit year; say how to read it with --date-format, as in %d/%m/%y"
)

func (s Style) parseMoment(text []byte) (moment, error) {
	m, ok := scanLayout(s.Layout, text)
	if !ok {
		m, ok = scanMoment(text)
	}
	switch {
	case !ok && s.Layout != "":
		return m, Invalid(text, "is not a date like "+s.Layout)
	case !ok:
		return m, Invalid(text, "is not a date")
	case m.shortYear:
		return m, Invalid(text, shortYearAdvice)
	case m.unordered:
		return s.Order.resolve(m, text)
	case !m.valid():
		return m, Invalid(text, "is not a date")
	}
	return m, nil
}

func (o Order) resolve(m moment, text []byte) (moment, error) {
	dayFits, monthFits := m.valid(), m.swapped().valid()
	switch {
	case !dayFits && !monthFits:
		return m, Invalid(text, "is not a date")
	case dayFits && (o == DayFirst || m.day == m.month || o == "" && !monthFits):
		return m, nil
	case monthFits && (o == MonthFirst || o == "" && !dayFits):
		return m.swapped(), nil
	case o == "":
		return m, Invalid(text, "may have the day or the month first; "+orderAdvice)
	}
	return m, Invalid(text, "is not a date with the "+string(o)+", as the column's are; see --date-format")
}
