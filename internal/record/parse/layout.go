package parse

import (
	"bytes"
	"fmt"
	"strings"
)

// parseLayout checks a date format and returns the style that it implies, so
// that %d/%m/%Y also settles 01.02.2024 and 01/02/2024 13:05.
func parseLayout(format string) (Style, error) {
	if format == "" || isEpoch(format) {
		return Style{Layout: format}, nil
	}
	layout := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%-", "%", "%e", "%d", "%B", "%b", "%A", "%a").Replace(format)
	var seen []byte
	for i := 0; i < len(layout); i++ {
		if layout[i] != '%' {
			continue
		}
		if i++; i == len(layout) || strings.IndexByte("YymbdaHIMSfpz%", layout[i]) < 0 {
			return Style{}, fmt.Errorf("the date format %q has a directive other than %s", format, "%Y %y %m %b %B %d %e %a %A %H %I %M %S %f %p %z %F %T, and is not just %s or %Q")
		}
		seen = append(seen, layout[i])
	}
	year, month, day := bytes.IndexAny(seen, "Yy"), bytes.IndexAny(seen, "mb"), bytes.IndexByte(seen, 'd')
	style := Style{Layout: layout}
	switch {
	case year < 0 || month < 0 || day < 0:
		return Style{}, fmt.Errorf("the date format %q needs a year, a month and a day, as in %s", format, "%d/%m/%Y")
	case bytes.ContainsRune(seen, 'I') && bytes.IndexByte(seen, 'p') < bytes.IndexByte(seen, 'I'):
		return Style{}, fmt.Errorf("the date format %q needs %s", format, "%p after %I")
	case year < max(day, month) || seen[month] == 'b':
	case day < month:
		style.Order = DayFirst
	default:
		style.Order = MonthFirst
	}
	return style, nil
}

// ScanLayout reads text by a [Style]'s Layout. If that has no time of day, one in
// a common format may follow. It does not check the ranges.
func ScanLayout(layout string, text []byte) (d DateTime, ok bool) {
	if isEpoch(layout) {
		return scanEpoch(layout, text)
	}
	c := cursor{rest: text, failed: layout == ""}
	for i := 0; i < len(layout) && !c.failed; i++ {
		if layout[i] != '%' || i+1 == len(layout) {
			c.require(c.take(layout[i:i+1]) != 0)
			continue
		}
		// Numbers that touch each other need all their digits.
		minDigits := 1
		if i >= 2 && layout[i-2] == '%' && layout[i-1] != 'b' || i+3 < len(layout) && layout[i+2] == '%' && layout[i+3] != 'b' {
			minDigits = 2
		}
		i++
		c.directive(layout[i], minDigits, &d)
	}
	if !d.HasClock && !d.HasZone {
		c.clockIfAny(&d)
	}
	return d, c.done()
}

func (c *cursor) directive(letter byte, minDigits int, d *DateTime) {
	switch letter {
	case 'Y':
		d.Year = c.number(4, 4)
	case 'y': // 69 to 99 are in the 1900s, as POSIX has it
		d.Year = 1969 + (c.number(2, 2)+31)%100
	case 'm':
		d.Month = c.number(minDigits, 2)
	case 'b':
		d.Month = c.monthName()
	case 'd':
		c.spaces()
		d.Day = c.number(minDigits, 2)
	case 'a':
		c.require(c.weekday())
	case 'H', 'I':
		d.HasClock, d.Hour = true, c.number(minDigits, 2)
	case 'M':
		d.Minute = c.number(2, 2)
	case 'S':
		d.Second = c.number(2, 2)
	case 'f':
		c.fraction(d)
	case 'p':
		c.require(c.amPM(d))
	case 'z':
		c.zone(d)
	default:
		c.require(c.take("%") != 0)
	}
}
