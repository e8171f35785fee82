package parquet

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

const secondsPerDay = 24 * 60 * 60

var dateScalar = newScalar(row.Date, "date", func(out, v []byte) []byte {
	if text, isInfinite := infinityOf(signed(v), math.MaxInt32); isInfinite {
		return append(out, text...)
	}
	return row.AppendTime(out, row.Date, time.Unix(signed(v)*secondsPerDay, 0))
})

// infinityOf reads the extremes that DuckDB writes for infinity.
func infinityOf(n, most int64) (text string, isInfinite bool) {
	if n == -most {
		return "-infinity", true
	}
	return "infinity", n == most
}

func timestampScalar(unit time.Duration, isInstant bool) scalar {
	kind, perSecond := row.Timestamp, int64(time.Second/unit)
	if isInstant {
		kind = row.Instant
	}
	s := newScalar(kind, string(kind), func(out, v []byte) []byte {
		n := signed(v)
		if text, isInfinite := infinityOf(n, math.MaxInt64); isInfinite {
			return append(out, text...)
		}
		return row.AppendTime(out, kind, time.Unix(n/perSecond, n%perSecond*int64(unit)))
	})
	if unit < time.Microsecond {
		s.hasNanos = hasNanos
	}
	return s
}

func hasNanos(value []byte) bool {
	nanos := signed(value[:min(len(value), 8)])
	_, isInfinite := infinityOf(nanos, math.MaxInt64)
	return nanos%1000 != 0 && !isInfinite
}

// int96Scalar is the timestamp of Impala and Spark: nanoseconds, and then a Julian day.
var int96Scalar = scalar{
	Column: row.Column{Kind: row.Timestamp, Type: "timestamp"}, hasNanos: hasNanos,
	appendText: func(out, v []byte) []byte {
		const julianEpoch = 2440588
		return row.AppendTime(out, row.Timestamp, time.Unix((signed(v[8:])-julianEpoch)*secondsPerDay, signed(v[:8])))
	},
}

// clockScalar ignores whether times are said to be in UTC, as Arrow has long said so of all.
func clockScalar(unit time.Duration) scalar {
	s := newScalar(row.Other, "time", func(out, v []byte) []byte { return appendClock(out, signed(v), unit) })
	if s.Structure = (&row.Structure{Kind: row.Clock}); unit < time.Microsecond {
		s.hasNanos = hasNanos
	}
	return s
}

func appendClock(out []byte, count int64, unit time.Duration) []byte {
	perSecond := int64(time.Second / unit)
	seconds := count / perSecond
	out = fmt.Appendf(out, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if nanos := count % perSecond * int64(unit); nanos != 0 {
		return bytes.TrimRight(fmt.Appendf(out, ".%09d", nanos), "0")
	}
	return out
}

var intervalScalar = scalar{
	Column: row.Column{Kind: row.Other, Type: "interval", Structure: &row.Structure{Kind: row.Interval}},
	appendText: func(out, v []byte) []byte {
		return appendClock(fmt.Appendf(out, "%d mons %d days ", unsigned(v[:4]), unsigned(v[4:8])), int64(unsigned(v[8:])), time.Millisecond)
	},
}
