package row

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// AppendFloat appends the shortest text for f that reads back the same. A
// whole number has no exponent, so that an integer column takes it.
func AppendFloat(line []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(line, "Infinity"...)
	case math.IsInf(f, -1):
		return append(line, "-Infinity"...)
	case size >= 1e-4 && size < 1e21:
		return strconv.AppendFloat(line, f, 'f', -1, bits)
	default:
		return strconv.AppendFloat(line, f, 'g', -1, bits)
	}
}

const utcOffset = "+00:00"

// AppendTime appends at as a Date, Timestamp or Instant, in UTC.
func AppendTime(line []byte, kind Kind, at time.Time) []byte {
	at = at.UTC()
	year, month, day := at.Date()
	if kind == Date && 1000 <= year && year <= 9999 {
		return append(line, byte('0'+year/1000), byte('0'+year/100%10), byte('0'+year/10%10), byte('0'+year%10), '-',
			byte('0'+month/10), byte('0'+month%10), '-', byte('0'+day/10), byte('0'+day%10))
	}
	if year < 1 { // the year before 1 is 1 BC
		const leapYear = 2000
		rest := AppendTime(nil, kind, at.AddDate(leapYear-year, 0, 0))[len("2000"):]
		return fmt.Appendf(line, "%04d%s BC", 1-year, rest)
	}
	start := len(line)
	line = AppendZonedTime(line, at)
	switch kind {
	case Date:
		return line[:start+bytes.IndexByte(line[start:], ' ')]
	case Instant:
		return line
	default:
		return line[:len(line)-len(utcOffset)]
	}
}

// AppendZonedTime appends at as an Instant with its own offset.
func AppendZonedTime(line []byte, at time.Time) []byte {
	// RFC 3339 is the one layout that package time formats quickly.
	start := len(line)
	line = at.AppendFormat(line, time.RFC3339Nano)
	line[start+bytes.IndexByte(line[start:], 'T')] = ' '
	if last := len(line) - 1; line[last] == 'Z' {
		return append(line[:last], utcOffset...)
	}
	return line
}

// ParseTime reads an ISO date as a database gives it, with or without a time and
// an offset.
func ParseTime(text string) (time.Time, bool) {
	if len(text) <= len(time.DateOnly) {
		at, err := time.Parse(time.DateOnly, text)
		return at, err == nil
	}
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range [...]string{
		time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateTime + "Z0700", time.DateTime + "Z07:00:00",
		"2006-01-02 15:04", "2006-01-02 15:04Z07:00",
	} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
