package parse

import (
	"bytes"
	"strings"
	"time"
)

// cursor reads the parts of a date. After a mismatch it stays failed.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) require(ok bool) { c.failed = c.failed || !ok }
func (c *cursor) done() bool      { return !c.failed && len(c.rest) == 0 }

// take skips one byte if it is in set, and returns it, or else 0.
func (c *cursor) take(set string) byte {
	if len(c.rest) == 0 || strings.IndexByte(set, c.rest[0]) < 0 {
		return 0
	}
	taken := c.rest[0]
	c.rest = c.rest[1:]
	return taken
}

// takeWord skips word, in any case, if it is next.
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

func (c *cursor) number(minDigits, maxDigits int) (value int) {
	digits := min(countDigits(c.rest), maxDigits)
	c.require(digits >= minDigits)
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
	c.require(false)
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

// separator skips what stands around a month's name.
func (c *cursor) separator() {
	c.take(",.-/")
	c.spaces()
}

func (c *cursor) ordinal() {
	_ = c.takeWord("st") || c.takeWord("nd") || c.takeWord("rd") || c.takeWord("th")
}

func (c *cursor) year(d *DateTime) {
	d.ShortYear = countDigits(c.rest) == 2
	if d.ShortYear {
		d.Year = 2000 + c.number(2, 2)
	} else {
		d.Year = c.number(4, 4)
	}
}

// ScanDateTime reads the common formats. It does not check the ranges.
func ScanDateTime(text []byte) (d DateTime, ok bool) {
	var c cursor
	c.rest, d.BC = bytes.CutSuffix(text, []byte(" BC"))
	if c.weekday() {
		c.separator()
	}
	c.date(&d)
	if c.clockIfAny(&d); d.BC {
		d.Year, d.Unusual = 1-d.Year, true
	}
	return d, c.done()
}

func (c *cursor) clockIfAny(d *DateTime) {
	if !c.failed && len(c.rest) > 0 {
		c.require(c.take("Tt ,") != 0)
		c.spaces()
		c.clock(d)
	}
}

func (c *cursor) date(d *DateTime) {
	switch countDigits(c.rest) {
	case 0: // Jan 31, 2024
		d.Month = c.monthName()
		c.separator()
		d.Day = c.number(1, 2)
		c.ordinal()
		c.require(countDigits(c.rest) == 0)
		if c.separator(); countDigits(c.rest) == 2 && bytes.HasPrefix(c.rest[2:], []byte{':'}) {
			c.clockAndYear(d)
		} else {
			c.year(d)
		}
	case 8: // 20240131, in years that 31012024 and 01312024 cannot be taken for
		d.Year, d.Month, d.Day = c.number(4, 4), c.number(2, 2), c.number(2, 2)
		c.require(1900 <= d.Year && d.Year < 2100)
	case 5, 6, 7: // 15000-12-31, as PostgreSQL writes it
		d.Year, d.Unusual = c.number(5, 7), true
		c.require(d.Year > 9999 && c.take("-") != 0)
		d.Month = c.number(2, 2)
		c.require(c.take("-") != 0)
		d.Day = c.number(2, 2)
	case 4: // 2024-01-31, 2024/Jan/31
		d.Year = c.number(4, 4)
		separator := c.take("-/.")
		if c.atLetter() {
			d.Month = c.monthName()
		} else {
			d.Month = c.number(1, 2)
		}
		c.require(separator != 0 && c.take("-/.") == separator)
		d.Day = c.number(1, 2)
	default:
		c.dateEndingInYear(d)
	}
}

// clockAndYear reads the end of Wed Jan 31 10:00:00 UTC 2024, as Unix and Java write it.
func (c *cursor) clockAndYear(d *DateTime) {
	last := max(bytes.LastIndexByte(c.rest, ' '), 0)
	clock := cursor{rest: c.rest[:last]}
	clock.clock(d)
	c.rest = c.rest[last:]
	c.require(clock.done() && c.take(" ") != 0)
	d.Year, d.Unusual = c.number(4, 4), true
}

// dateEndingInYear reads 31/01/2024, 1/31/2024 and 31 Jan 2024.
func (c *cursor) dateEndingInYear(d *DateTime) {
	d.Day = c.number(1, 2)
	c.ordinal()
	separator := c.take("-/.")
	c.spaces()
	if c.atLetter() {
		d.Month = c.monthName()
		c.separator()
	} else {
		d.Month, d.Unordered = c.number(1, 2), true
		c.require(separator != 0 && c.take("-/.") == separator)
		c.spaces()
	}
	c.year(d)
}

func (c *cursor) clock(d *DateTime) {
	d.HasClock, d.Hour = true, c.number(1, 2)
	d.Unusual = d.Unusual || d.Hour == 24
	c.require(c.take(":") != 0)
	d.Minute = c.number(2, 2)
	if c.take(":") != 0 {
		if d.Second = c.number(2, 2); c.take(".,") != 0 {
			c.fraction(d)
		}
	}
	if len(c.rest) == 0 {
		return
	}
	if c.spaces(); !bytes.HasPrefix(c.rest, []byte("America/")) {
		c.amPM(d)
	}
	if c.spaces(); len(c.rest) > 0 {
		c.zone(d)
	}
	// Go writes an abbreviation after the offset, or the offset again.
	if d.ZoneName == "" && c.take(" ") != 0 {
		if d.Unusual = true; c.atLetter() {
			name := strings.ToUpper(c.zoneName())
			c.require(name != "AM" && name != "PM" && name != "BC")
		} else {
			c.offset(new(DateTime))
		}
	}
}

func (c *cursor) fraction(d *DateTime) {
	digits := min(countDigits(c.rest), 9)
	d.Nanos = c.number(1, 9)
	for range 9 - digits {
		d.Nanos *= 10
	}
}

func (c *cursor) amPM(d *DateTime) bool {
	afternoon := c.takeWord("pm")
	if !afternoon && !c.takeWord("am") {
		return false
	}
	c.require(1 <= d.Hour && d.Hour <= 12)
	if d.Hour %= 12; afternoon {
		d.Hour += 12
	}
	return true
}
