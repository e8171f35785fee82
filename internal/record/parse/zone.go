package parse

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a worker in a bare container must know the manager's zones

	"github.com/tranche/tranche/internal/errs"
)

// locations holds only zones that exist, which bounds it.
var locations sync.Map

var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)

// locationOf takes a name like Europe/Berlin, or an offset like +01:00.
func locationOf(name string) (*time.Location, error) {
	if known, ok := locations.Load(name); ok {
		return known.(*time.Location), nil //nolint:forcetypeassert // nothing else is stored
	}
	var location *time.Location
	var d DateTime
	c := cursor{rest: []byte(name)}
	if c.offset(&d); c.done() {
		location = time.FixedZone(name, d.Offset)
	} else if name != "Local" && zoneName.MatchString(name) { // which would differ between machines
		location, _ = time.LoadLocation(name)
	}
	if location == nil {
		return nil, fmt.Errorf("the time zone %q is not a name like Europe/Berlin or UTC, or an offset like +01:00", name)
	}
	locations.Store(name, location)
	return location, nil
}

// Location returns the zone of times that have none.
func (s Style) Location() (*time.Location, error) {
	if s.Zone == "" {
		return time.UTC, nil
	}
	return locationOf(s.Zone)
}

// readings returns the moments at which a zone's clocks showed d, the latest first.
// If they skipped it, it is read as if they had not yet changed. Both choices are
// PostgreSQL's.
func (d DateTime) readings(location *time.Location) (moments []time.Time) {
	d.Offset = 0
	wall := d.time()
	var at time.Time
	for _, shift := range []time.Duration{24 * time.Hour, 0, -24 * time.Hour} {
		_, offset := wall.Add(shift).In(location).Zone()
		at = wall.Add(-time.Duration(offset) * time.Second).In(location)
		if _, actual := at.Zone(); actual == offset {
			moments = append(moments, at)
		}
	}
	if moments == nil {
		return []time.Time{at}
	}
	return moments
}

// withOffset replaces a zone's name by its offset. An abbreviation stands for
// several zones, so it counts only if it is the style's own.
func (s Style) withOffset(d DateTime, text []byte) (DateTime, error) {
	name, isRegion := s.Zone, strings.Contains(d.ZoneName, "/")
	switch {
	case isRegion:
		name = d.ZoneName
	case name == "":
		return d, Invalidf(text, "has the time zone %s, which is only an abbreviation; name its region, as in %s", d.ZoneName, errs.Timezone.With("Europe/Berlin"))
	}
	location, err := locationOf(name)
	if err != nil {
		return d, err
	}
	wall := d.time()
	for _, at := range d.readings(location) {
		if abbreviation, _ := at.Zone(); isRegion || strings.EqualFold(abbreviation, d.ZoneName) {
			d.Offset = int(wall.Unix() - at.Unix())
			return d, nil
		}
	}
	return d, Invalidf(text, "has the time zone %s, which %s was not in at that time; see %s", d.ZoneName, name, errs.Timezone)
}

// moment returns the instant that d stands for.
func (s Style) moment(d DateTime) (time.Time, error) {
	if d.HasZone || s.Zone == "" {
		return d.time(), nil
	}
	location, err := s.Location()
	if err != nil {
		return time.Time{}, err
	}
	return d.readings(location)[0], nil
}

// wallClock returns, as if in UTC, what the clocks of the style's zone showed at d.
func (s Style) wallClock(d DateTime) (time.Time, error) {
	if !d.HasZone || s.Zone == "" {
		return d.time(), nil
	}
	location, err := s.Location()
	if err != nil {
		return time.Time{}, err
	}
	_, offset := d.time().In(location).Zone()
	return d.time().Add(time.Duration(offset) * time.Second), nil
}

// zone reads what may follow a time of day.
func (c *cursor) zone(d *DateTime) {
	d.HasZone = true
	switch universal := c.takeWord("UTC") || c.takeWord("GMT") || c.takeWord("Z"); {
	case !universal && c.atLetter():
		d.ZoneName, d.Unusual = c.zoneName(), true
	case !universal || len(c.rest) > 0 && strings.IndexByte("+-", c.rest[0]) >= 0:
		c.offset(d)
	}
}

// offset reads +1, +01, +0100 or +01:00, and the seconds that old local times have.
func (c *cursor) offset(d *DateTime) {
	sign := c.take("+-")
	d.Unusual = d.Unusual || countDigits(c.rest) == 1
	hours, minutes, seconds := c.number(1, 2), 0, 0
	if c.take(":") != 0 || countDigits(c.rest) > 0 {
		if minutes = c.number(2, 2); c.take(":") != 0 {
			seconds, d.Unusual = c.number(2, 2), true
		}
	}
	c.require(sign != 0 && hours < 16 && minutes < 60 && seconds < 60)
	if d.Offset = hours*3600 + minutes*60 + seconds; sign == '-' {
		d.Offset = -d.Offset
	}
}

var zoneInText = regexp.MustCompile(`^([A-Z][A-Za-z]+(/[\w+-]+)+|[A-Za-z]{2,5})`)

func (c *cursor) zoneName() string {
	name := zoneInText.Find(c.rest)
	c.require(name != nil)
	c.rest = c.rest[len(name):]
	return string(name)
}
