package cell

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// cursor reads the parts of a date. After a mismatch it stays failed.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) need(ok bool) { c.failed = c.failed || !ok }
func (c *cursor) done() bool   { return !c.failed && len(c.rest) == 0 }

// take passes one byte if it is in set, and returns it, or else 0.
func (c *cursor) take(set string) byte {
	if len(c.rest) == 0 || strings.IndexByte(set, c.rest[0]) < 0 {
		return 0
	}
	taken := c.rest[0]
	c.rest = c.rest[1:]
	return taken
}

// takeWord passes word, in any case, if it is next.
func (c *cursor) takeWord(word string) bool {
	if len(c.rest) < len(word) || !bytes.EqualFold(c.rest[:len(word)], []byte(word)) {
		return false
	}
	c.rest = c.rest[len(word):]
	return true
}

func (c *cursor) spaces() {
	for len(c.rest) > 0 && !isDigit(c.rest[0]) {
		if c.take(" ") == 0 && !c.takeWord("\u00a0") && !c.takeWord("\u202f") {
			return
		}
	}
}

func (c *cursor) number(fewest, most int) (value int) {
	digits := min(countDigits(c.rest), most)
	c.need(digits >= fewest)
	for _, digit := range c.rest[:digits] {
		value = value*10 + int(digit-'0')
	}
	c.rest = c.rest[digits:]
	return value
}

func (c *cursor) atLetter() bool { return len(c.rest) > 0 && isLetter(c.rest[0]) }

func (c *cursor) monthName() int {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); c.takeWord(name) || month == time.September && c.takeWord("Sept") || c.takeWord(name[:3]) {
			return int(month)
		}
	}
	c.need(false)
	return 0
}

func (c *cursor) weekday() bool {
	for day := time.Sunday; c.atLetter() && day <= time.Saturday; day++ {
		if name := day.String(); c.takeWord(name) || c.takeWord(name[:3]) {
			return true
		}
	}
	return false
}

// gap passes what stands around a month's name.
func (c *cursor) gap() {
	c.take(",.-/")
	c.spaces()
}

func (c *cursor) ordinal() {
	_ = c.takeWord("st") || c.takeWord("nd") || c.takeWord("rd") || c.takeWord("th")
}

func (c *cursor) year(m *moment) {
	m.shortYear = countDigits(c.rest) == 2
	if m.shortYear {
		m.year = 2000 + c.number(2, 2)
	} else {
		m.year = c.number(4, 4)
	}
}

// scanMoment reads the common spellings. It does not check the ranges.
func scanMoment(text []byte) (m moment, ok bool) {
	c := cursor{rest: text}
	if c.weekday() {
		c.gap()
	}
	c.date(&m)
	if !c.failed && len(c.rest) > 0 {
		c.need(c.take("Tt ,") != 0)
		c.spaces()
		c.clock(&m)
	}
	return m, c.done()
}

func (c *cursor) date(m *moment) {
	switch countDigits(c.rest) {
	case 0: // Jan 31, 2024
		m.month = c.monthName()
		c.gap()
		m.day = c.number(1, 2)
		c.ordinal()
		c.need(countDigits(c.rest) == 0)
		c.gap()
		c.year(m)
	case 8: // 20240131, in years that 31012024 and 01312024 cannot be taken for
		m.year, m.month, m.day = c.number(4, 4), c.number(2, 2), c.number(2, 2)
		c.need(1900 <= m.year && m.year < 2100)
	case 4: // 2024-01-31, 2024/Jan/31
		m.year = c.number(4, 4)
		separator := c.take("-/.")
		if c.atLetter() {
			m.month = c.monthName()
		} else {
			m.month = c.number(1, 2)
		}
		c.need(separator != 0 && c.take("-/.") == separator)
		m.day = c.number(1, 2)
	default:
		c.dateEndingInYear(m)
	}
}

// dateEndingInYear reads 31/01/2024, 1/31/2024 and 31 Jan 2024.
func (c *cursor) dateEndingInYear(m *moment) {
	m.day = c.number(1, 2)
	c.ordinal()
	separator := c.take("-/.")
	c.spaces()
	if c.atLetter() {
		m.month = c.monthName()
		c.gap()
	} else {
		m.month, m.unordered = c.number(1, 2), true
		c.need(separator != 0 && c.take("-/.") == separator)
		c.spaces()
	}
	c.year(m)
}

func (c *cursor) clock(m *moment) {
	m.timed, m.hour = true, c.number(1, 2)
	c.need(c.take(":") != 0)
	m.minute = c.number(2, 2)
	if c.take(":") != 0 {
		if m.second = c.number(2, 2); c.take(".,") != 0 {
			c.fraction(m)
		}
	}
	if len(c.rest) == 0 {
		return
	}
	c.spaces()
	c.halfDay(m)
	if c.spaces(); len(c.rest) > 0 {
		c.zone(m)
	}
}

func (c *cursor) fraction(m *moment) {
	digits := min(countDigits(c.rest), 9)
	m.nanos = c.number(1, 9)
	for range 9 - digits {
		m.nanos *= 10
	}
}

func (c *cursor) halfDay(m *moment) bool {
	afternoon := c.takeWord("pm")
	if !afternoon && !c.takeWord("am") {
		return false
	}
	c.need(1 <= m.hour && m.hour <= 12)
	if m.hour %= 12; afternoon {
		m.hour += 12
	}
	return true
}

func (c *cursor) zone(m *moment) {
	m.zoned = true
	named := c.takeWord("Z") || c.takeWord("UTC") || c.takeWord("GMT")
	sign := c.take("+-")
	if sign == 0 {
		c.need(named)
		return
	}
	hours, minutes := c.number(2, 2), 0
	if c.take(":") != 0 || countDigits(c.rest) > 0 {
		minutes = c.number(2, 2)
	}
	c.need(hours < 16 && minutes < 60)
	if m.offset = hours*3600 + minutes*60; sign == '-' {
		m.offset = -m.offset
	}
}

// parseLayout checks a date format and returns the style that it implies, so
// that %d/%m/%Y also settles 01.02.2024 and 01/02/2024 13:05.
func parseLayout(format string) (Style, error) {
	if format == "" {
		return Style{}, nil
	}
	layout := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%-", "%", "%e", "%d", "%B", "%b", "%A", "%a").Replace(format)
	var seen []byte
	for i := 0; i < len(layout); i++ {
		if layout[i] != '%' {
			continue
		}
		if i++; i == len(layout) || strings.IndexByte("YymbdaHIMSfpz%", layout[i]) < 0 {
			return Style{}, fmt.Errorf("the date format %q has a directive other than %s", format, "%Y %y %m %b %B %d %e %a %A %H %I %M %S %f %p %z %F %T")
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

// scanLayout reads text by a layout from parseLayout.
func scanLayout(layout string, text []byte) (m moment, ok bool) {
	c := cursor{rest: text, failed: layout == ""}
	for i := 0; i < len(layout) && !c.failed; i++ {
		if layout[i] != '%' || i+1 == len(layout) {
			c.need(c.take(layout[i:i+1]) != 0)
			continue
		}
		// Numbers that touch each other need all their digits.
		fewest := 1
		if i >= 2 && layout[i-2] == '%' && layout[i-1] != 'b' || i+3 < len(layout) && layout[i+2] == '%' && layout[i+3] != 'b' {
			fewest = 2
		}
		i++
		c.directive(layout[i], fewest, &m)
	}
	return m, c.done()
}

func (c *cursor) directive(letter byte, fewest int, m *moment) {
	switch letter {
	case 'Y':
		m.year = c.number(4, 4)
	case 'y': // 69 to 99 are in the 1900s, as POSIX has it
		m.year = 1969 + (c.number(2, 2)+31)%100
	case 'm':
		m.month = c.number(fewest, 2)
	case 'b':
		m.month = c.monthName()
	case 'd':
		c.spaces()
		m.day = c.number(fewest, 2)
	case 'a':
		c.need(c.weekday())
	case 'H', 'I':
		m.timed, m.hour = true, c.number(fewest, 2)
	case 'M':
		m.minute = c.number(2, 2)
	case 'S':
		m.second = c.number(2, 2)
	case 'f':
		c.fraction(m)
	case 'p':
		c.need(c.halfDay(m))
	case 'z':
		c.zone(m)
	default:
		c.need(c.take("%") != 0)
	}
}
