package tally

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseLimit(t *testing.T) {
	for text, want := range map[string]Limit{"": {}, "0": {}, "0%": {}, "10": {Count: 10}, "0.5%": {Unbounded, 0.5}, "100%": {Unbounded, 100}} {
		limit, err := ParseLimit(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, limit, text)
	}
	for _, text := range []string{"-1", "1.5", "ten", "%", "101%", "-1%", "NaN%", "Inf%", "99999999999999999999"} {
		_, err := ParseLimit(text)
		assert.ErrorContains(t, err, text)
	}
}

func TestAPercentageAllowsItsExactShare(t *testing.T) {
	for perMille := int64(1); perMille < 1000; perMille++ {
		limit := Limit{Percent: float64(perMille) / 10}
		assert.False(t, limit.Passed(perMille, 1000), limit)
		assert.True(t, limit.Passed(perMille*100_000+1, 100_000_000), limit)
	}
	assert.False(t, Limit{Count: 1}.Passed(5, 5))
}
