package tally

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Unbounded is the Count of a percentage.
const Unbounded = math.MaxInt64

// Limit is a skip limit: a count of records, or a percentage of those read.
type Limit struct {
	// Count is the most rejects that workers may commit. It is unbounded for a
	// percentage, which only the manager can judge.
	Count   int64
	Percent float64
}

// ParseLimit reads "10" or "0.5%". The empty string allows no rejects.
func ParseLimit(text string) (Limit, error) {
	if text == "" {
		return Limit{}, nil
	}
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		switch percent, err := strconv.ParseFloat(number, 64); {
		case err == nil && percent == 0:
			return Limit{}, nil
		case err == nil && percent > 0 && percent <= 100:
			return Limit{Count: Unbounded, Percent: percent}, nil
		}
	} else if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		return Limit{Count: count}, nil
	}
	return Limit{}, fmt.Errorf("the skip limit %q is neither a count like 10 nor a percentage like 0.5%%", text)
}

// Passed reports whether rejected records out of total are over the percentage.
func (l Limit) Passed(rejected, total int64) bool {
	const roundingSlack = 1e-9 // 7 of 1,000 is within 0.7%
	return l.Percent > 0 && float64(rejected)*100 > l.Percent*float64(total)*(1+roundingSlack)
}
