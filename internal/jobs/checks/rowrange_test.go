package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangesIncludeBothEnds(t *testing.T) {
	last := int64(10)
	for text, ends := range map[string][2]int64{
		"7": {7, 7}, "5..12": {5, 12}, "..3": {0, 3}, "18..": {18, 20}, "90%..110%": {9, 11}, "100%": {10, 10}, "85.5% .. 15": {9, 15},
	} {
		r, err := parseRowRange(text)
		require.NoError(t, err)
		for rows := range int64(21) {
			assert.Equal(t, ends[0] <= rows && rows <= ends[1], r.holds(rows, &last), "%d in %s", rows, text)
		}
	}
}

func TestWithNoLastRunOnlyNumbersLimit(t *testing.T) {
	r, err := parseRowRange("5..110%")
	require.NoError(t, err)
	assert.False(t, r.holds(4, nil))
	assert.True(t, r.holds(1e9, nil))
}

func TestOnlyARangeFromNothingAllowsAnEmptyInput(t *testing.T) {
	for text, want := range map[string]bool{"0..": true, "..5": true, "0": true, "0%..": true, "1..": false, "90%..": false} {
		r, err := parseRowRange(text)
		require.NoError(t, err)
		assert.Equal(t, want, r.allowsNone(), text)
	}
	assert.False(t, rowRange{}.allowsNone())
}

func TestMalformedRanges(t *testing.T) {
	for _, text := range []string{"", "..", "-1..", "1,000..", "1.5", "1...5", "1..2..3", "%", "1e3", "110%..90%", "9999999999999999999"} {
		_, err := parseRowRange(text)
		assert.Error(t, err, text)
	}
}
