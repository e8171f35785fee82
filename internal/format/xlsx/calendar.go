package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

// A calendar is how a workbook counts days.
type calendar uint8

const (
	// from1900 has 1 for 1900-01-01, and 60 for a 29 February that never was.
	from1900 calendar = iota
	// from1899 agrees with that from March 1900, and has no false day.
	from1899
	from1904
)

const (
	day = 24 * 60 * 60 * 1000 // in milliseconds, which is as fine as a spreadsheet's times are
	// falseLeapDay is 1900-02-29.
	falseLeapDay = 60
)

var (
	epoch1899 = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	epoch1904 = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func calendarOf(properties element) calendar {
	switch {
	case properties.is("date1904"):
		return from1904
	case properties.attr("dateCompatibility") != "" && !properties.is("dateCompatibility"):
		return from1899
	}
	return from1900
}

// appendTime appends what a count of days means in a style, with any part that the style hides.
// It reports false for a number that is no date.
func (c calendar) appendTime(out []byte, serial float64, style numberStyle) (_ []byte, ok bool) {
	const maxDays = 3e6
	if math.Abs(serial) > maxDays {
		return out, false
	}
	count := int64(math.Round(serial * day))
	isFirstDay := c == from1900 && 0 <= count && count < day && (count > 0 || style != date)
	if style == duration || style == clock && count < (falseLeapDay+1)*day || isFirstDay {
		return appendDuration(out, count), true
	}
	epoch := epoch1899
	switch {
	case c == from1904:
		epoch = epoch1904
	case c == from1900 && count == 0:
		return append(out, "1900-01-00"...), true // as Excel shows it, and no column of dates takes it
	case c == from1900 && count/day == falseLeapDay:
		return append(out, "1900-02-29"...), true
	case c == from1900 && 0 < count && count < falseLeapDay*day:
		count += day
	}
	at, kind := time.UnixMilli(epoch.UnixMilli()+count).UTC(), row.Timestamp
	if style == instant {
		kind = row.Instant
	} else if style == date && count%day == 0 {
		kind = row.Date
	}
	return row.AppendTime(out, kind, at), 1 <= at.Year() && at.Year() <= 9999
}

// appendDuration appends milliseconds as in 36:05:59.25, which under a day is also a time of day.
func appendDuration(out []byte, count int64) []byte {
	if count < 0 {
		out, count = append(out, '-'), -count
	}
	out = fmt.Appendf(out, "%02d:%02d:%02d.%03d", count/3_600_000, count/60_000%60, count/1000%60, count%1000)
	return bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte{'.'})
}

// serialOf returns the days that stand for a time in every program, and reports false if none do exactly.
func serialOf(at time.Time) (serial float64, ok bool) {
	count := at.UnixMilli() - epoch1899.UnixMilli()
	return float64(count) / day, count >= (falseLeapDay+1)*day && at.UTC().Year() <= 9999 && at.Nanosecond()%1e6 == 0
}
