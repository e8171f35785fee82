package checks

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// A rowRange is the value of --expect-rows. Both ends are in it, and the zero value holds any count.
type rowRange struct {
	text     string
	min, max limit
}

// A limit is one end of a range, which is open if it has no value.
type limit struct {
	// value is exact, as 110% of 10 is not 11 in floating point.
	value   *big.Rat
	percent bool
}

var limitPattern = regexp.MustCompile(`^(\d{1,18}|\d{1,9}(\.\d{1,9})?%|)$`)

func parseRowRange(text string) (rowRange, error) {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	low, high = strings.TrimSpace(low), strings.TrimSpace(high)
	if !limitPattern.MatchString(low) || !limitPattern.MatchString(high) || low+high == "" {
		return rowRange{}, fmt.Errorf("--expect-rows %q is not like 100, 1000.., ..5000, 10..20 or 90%%..110%%", text)
	}
	r := rowRange{strings.TrimSpace(text), limitOf(low), limitOf(high)}
	if low != "" && high != "" && r.min.percent == r.max.percent && r.min.value.Cmp(r.max.value) > 0 {
		return rowRange{}, fmt.Errorf("--expect-rows %s allows no count at all; put the smaller number first", r)
	}
	return r, nil
}

func limitOf(text string) limit {
	number, percent := strings.CutSuffix(text, "%")
	value, _ := new(big.Rat).SetString(number) // nil for an open end
	return limit{value, percent}
}

func (r rowRange) String() string   { return r.text }
func (r rowRange) isSet() bool      { return r.text != "" }
func (r rowRange) isRelative() bool { return r.min.percent || r.max.percent }

// holds reports whether rows is in the range. last is the count of the last run, or nil
// if there is none, in which case a percentage is no limit.
func (r rowRange) holds(rows int64, last *int64) bool {
	count, low, high := big.NewRat(rows, 1), r.min.rows(last), r.max.rows(last)
	return (low == nil || low.Cmp(count) <= 0) && (high == nil || high.Cmp(count) >= 0)
}

// judge fails unless the range holds the rows written.
func (r rowRange) judge(rows int64, last *int64) error {
	if r.holds(rows, last) {
		return nil
	}
	expected := r.text
	if last != nil {
		expected += " of the last run's " + humanize.Comma(*last)
	}
	return &failure{error: fmt.Errorf("the input gave %s, and --expect-rows is %s", countRows(rows), expected), flag: ExpectRows, ofRows: true}
}

// allowsNone reports whether the user has said that the input may be empty. A percentage
// that passes for want of a last run does not say so.
func (r rowRange) allowsNone() bool {
	return r.isSet() && (r.min.value == nil || r.min.value.Sign() == 0)
}

func (l limit) rows(last *int64) *big.Rat {
	switch {
	case !l.percent:
		return l.value
	case last == nil:
		return nil
	}
	return new(big.Rat).Mul(l.value, big.NewRat(*last, 100))
}
