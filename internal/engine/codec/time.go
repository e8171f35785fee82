package codec

import (
	"reflect"
	"strings"
	"time"
)

// writeTime keeps the instant and the zone's name and offset, but not its rules.
// It writes RFC 3339, for people who read rejects, wherever that is exact.
func writeTime(s *stream, v reflect.Value) {
	const day = 24 * 60 * 60
	at, _ := reflect.TypeAssert[time.Time](v)
	zone, offset := at.Zone()
	switch year := at.Year(); {
	case year < 0 || year > 9999 || offset%60 != 0 || max(offset, -offset) >= day:
		s.put(array, 4)
		s.putInt(at.Unix())
		s.putInt(int64(at.Nanosecond()))
		s.putText(zone)
		s.putInt(int64(offset))
	case zone == "UTC":
		s.putText(at.Format(time.RFC3339Nano))
	default:
		s.putText(at.Format(time.RFC3339Nano) + " " + zone)
	}
}

func readTime(s *stream, v reflect.Value) {
	if len(s.data) > 0 && s.data[0]&^31 == array {
		s.expect(s.take(array) == 4)
		at := time.Unix(s.takeInt(), s.takeInt())
		v.Set(reflect.ValueOf(inZone(at, string(s.takeString(textString)), int(s.takeInt()))))
		return
	}
	text, zone, named := strings.Cut(string(s.takeString(textString)), " ")
	if !named {
		zone = "UTC"
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	s.fail(err)
	_, offset := at.Zone()
	v.Set(reflect.ValueOf(inZone(at, zone, offset)))
}

func inZone(at time.Time, zone string, offset int) time.Time {
	if zone == "UTC" && offset == 0 {
		return at.UTC()
	}
	return at.In(time.FixedZone(zone, offset))
}
