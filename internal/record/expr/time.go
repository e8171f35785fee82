package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A time's location says what it is, and lasts through calculations. An instant is in
// the zone that the user has named, or else in UTC. These two look like UTC too.
var (
	// noZone marks a date, or a time as some clock showed it.
	noZone = time.FixedZone("UTC", 0)
	// shiftedToUTC marks an instant that was written with another offset.
	shiftedToUTC = time.FixedZone("UTC", 0)
)

// An endless is the time that lies after all others, or if negative before them.
type endless struct{ sign int }

func (e endless) String() string {
	if e.sign < 0 {
		return "-infinity"
	}
	return "infinity"
}

// MarshalText is for JSON.
func (e endless) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

var endlessTimes = map[string]endless{"infinity": {1}, "-infinity": {-1}}

// A zone is that of the times which have none.
type zone struct {
	style    parse.Style
	location *time.Location
}

func zoneOf(style parse.Style) (zone, error) {
	location, err := style.Location()
	return zone{style, location}, err
}

// timeOf reads a value of a Date, Timestamp or Instant.
func timeOf(spec parse.Spec, text []byte) (any, error) {
	if e, ok := endlessTimes[string(text)]; ok {
		return e, nil
	}
	if spec.Kind != row.Instant {
		at, err := spec.Time(text)
		return at.In(noZone), err
	}
	z, err := zoneOf(spec.Style)
	if err != nil {
		return nil, err
	}
	at, err := spec.Style.Time(text)
	return z.place(at), err
}

// place gives an instant its location.
func (z zone) place(at time.Time) time.Time {
	if _, offset := at.Zone(); offset != 0 && z.style.Zone == "" {
		return at.In(shiftedToUTC)
	}
	return at.In(z.location)
}

// instant returns the moment that a time with no zone stands for, and any other value as it is.
func (z zone) instant(value any) any {
	if at, ok := value.(time.Time); ok && at.Location() == noZone && z.style.Zone != "" {
		// Package parse has the rule for times that a change of the clocks skips or repeats.
		if moment, err := (parse.Style{Zone: z.style.Zone}).Time(row.AppendTime(nil, row.Timestamp, at)); err == nil {
			return moment.In(z.location)
		}
	}
	return value
}

// alike makes instants of two times, if one of them is.
func (z zone) alike(a, b any) (x, y any) {
	if first, ok := a.(time.Time); ok {
		if second, ok := b.(time.Time); ok && first.Location() != second.Location() {
			return z.instant(a), z.instant(b)
		}
	}
	return a, b
}

// comparands is the function of that name, for times too.
func (z zone) comparands(a, b any) (x, y any) {
	first, firstIsEndless := a.(endless)
	second, secondIsEndless := b.(endless)
	if (firstIsEndless || secondIsEndless) && a != nil && b != nil {
		return first.sign, second.sign
	}
	return comparands(z.alike(a, b))
}

func (z zone) now(...any) (any, error) { return time.Now().In(z.location), nil }

// literal reads a time that the expression spells out, whatever the input's format.
func (z zone) literal(text string) (any, error) {
	style := parse.Style{Zone: z.style.Zone}
	return z.toTime(textStyle{given: style, inferred: z.style}, text)
}

// toTime is date: of a text alone, or with a layout of Go's and perhaps a zone.
func (z zone) toTime(v ...any) (any, error) {
	style, value := styled(v)
	text, isText := value.(string)
	switch {
	case !isText:
		return nil, fmt.Errorf("date needs text, not %v", value)
	case len(v) > 2:
		layout, _ := v[2].(string)
		return z.parseAsGo(len(v) > 3 || strings.Contains(layout, "07") || strings.Contains(layout, "MST"), v[1:]...)
	}
	at, err := read(style, []byte(text), func(s parse.Style) (any, error) {
		spec := parse.Spec{Kind: row.Timestamp, Style: s}
		if hasZone(s, []byte(text)) {
			spec.Kind = row.Instant
		}
		return timeOf(spec, []byte(text))
	})
	if err != nil {
		if at, goErr := z.parseAsGo(len(text) > len(time.TimeOnly), text); goErr == nil {
			return at, nil
		}
	}
	return at, err
}

func hasZone(style parse.Style, text []byte) bool {
	text = row.TrimSpace(text)
	d, ok := parse.ScanLayout(style.Layout, text)
	if !ok {
		d, _ = parse.ScanDateTime(text)
	}
	return d.HasZone
}

// parseAsGo calls the library's date.
func (z zone) parseAsGo(zoned bool, arguments ...any) (any, error) {
	value, err := callBuiltin("date", append([]any{z.locationFor(zoned)}, arguments...)...)
	at, ok := value.(time.Time)
	if !ok || err != nil || !zoned {
		return at, err
	}
	// Go takes an abbreviation that the location does not have for a zone at UTC's offset.
	if name, offset := at.Zone(); offset == 0 && name == at.Location().String() && name != "" && name != "UTC" && name != "GMT" {
		return nil, errs.Errorf("%q has the time zone %s, which is only an abbreviation; name its region with %s", arguments[0], name, errs.Timezone)
	}
	if len(arguments) > 2 { // the call has named its zone
		return at, nil
	}
	return z.place(at), nil
}

func (z zone) locationFor(zoned bool) *time.Location {
	if zoned {
		return z.location
	}
	return noZone
}

// checkFits refuses a time that a column of the kind would store as another.
func (z zone) checkFits(at time.Time, kind row.Kind) error {
	if at.Year() == 0 && kind.IsTime() { // Go's layouts give that year where the text has none
		return errors.New("the result has no year")
	}
	if _, offset := at.Zone(); z.style.Zone != "" || kind != row.Date && kind != row.Timestamp || offset == 0 && at.Location() != shiftedToUTC {
		return nil
	}
	if at.Location() == shiftedToUTC {
		return errs.Errorf("the result has a time zone, which a column without one would lose; to store it as the time in one zone, name that, as in %s", errs.Timezone.With("UTC"))
	}
	name := cmp.Or(at.Location().String(), at.Format("-07:00"))
	return errs.Errorf(`the result is in %s, which a column without a time zone would lose; to store the time there, end with .Format("2006-01-02 15:04:05.999999"), `+
		"or add %s if the input's times with no zone are there too", name, errs.Timezone.With(name))
}

// appendAsText leaves out the offset of an instant that is in UTC only because no zone is named.
func (z zone) appendAsText(text []byte, at time.Time) []byte {
	if z.style.Zone == "" && (at.Location() == z.location || at.Location() == shiftedToUTC) {
		at = at.In(noZone)
	}
	return appendTime(text, at)
}

// appendTime writes an instant with its offset.
func appendTime(text []byte, at time.Time) []byte {
	switch {
	case at.Location() == noZone:
		return row.AppendTime(text, row.Timestamp, at)
	case at.Year() < 1:
		return row.AppendTime(text, row.Instant, at)
	}
	if _, offset := at.Zone(); offset%60 != 0 { // a local mean time, whose seconds RFC 3339 lacks
		at = at.UTC()
	}
	return row.AppendZonedTime(text, at)
}
