package parse

import (
	"bytes"
	"time"
)

// epochUnits has the layouts of numbers that count from 1970.
var epochUnits = map[string]struct {
	name      string
	perSecond int64
}{"%s": {"seconds", 1}, "%Q": {"milliseconds", 1000}}

func isEpoch(layout string) bool { return layout == "%s" || layout == "%Q" }

// epochLayoutOf returns the layout by which a number is a time between 1973 and
// 2286, or "". Nothing else tells such a time from a count or an id.
func epochLayoutOf(text []byte) string {
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	if countDigits(whole) < len(whole) || countDigits(fraction) < len(fraction) || bytes.HasPrefix(whole, []byte{'0'}) {
		return ""
	}
	switch len(whole) {
	case 9, 10:
		return "%s"
	case 12, 13:
		return "%Q"
	}
	return ""
}

// scanEpoch reads a number, perhaps negative or with a fraction, as a time in UTC.
func scanEpoch(layout string, text []byte) (DateTime, bool) {
	var fraction DateTime
	c, sign, perSecond := cursor{rest: text}, int64(1), epochUnits[layout].perSecond
	if c.take("-") != 0 {
		sign = -1
	}
	units := int64(c.number(1, 15))
	if c.take(".") != 0 {
		c.fraction(&fraction)
	}
	at := time.Unix(sign*(units/perSecond), sign*(units%perSecond*1e9+int64(fraction.Nanos))/perSecond).UTC()
	return DateTime{
		Year: at.Year(), Month: int(at.Month()), Day: at.Day(), Hour: at.Hour(), Minute: at.Minute(), Second: at.Second(), Nanos: at.Nanosecond(),
		HasClock: true, HasZone: true, Epoch: true, Unusual: epochLayoutOf(text) != layout,
	}, c.done() && at.Year() >= 1 && at.Year() <= 9999
}
