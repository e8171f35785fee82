package row_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/record/row"
)

func TestMatchAndFind(t *testing.T) {
	long := strings.Repeat("x", 63)
	columns := []string{"customer_id", "Straße", "ａ１", "caf\u00e9", "#", "a b", "a_b", "名前", long, ""}
	for name, want := range map[string]struct{ match, find int }{
		" Customer-ID ": {0, 0},
		"CAFE\u0301":    {3, 3},
		"#":             {4, 4},
		"a_b":           {6, 6},
		"名 前":           {7, 7},
		"AB":            {-1, -1},
		"cafe":          {-1, -1},
		"?":             {-1, -1},

		// Where the two differ.
		"STRASSE":  {-1, 1},
		"A1":       {-1, 2},
		" # ":      {-1, 4},
		long + "y": {8, -1},
		"":         {-1, 9},
	} {
		assert.Equal(t, want.match, row.Match(row.Exactly([]string{name}), row.Exactly(columns))[0], "Match %q", name)
		assert.Equal(t, want.find, row.Find(columns, name), "Find %q", name)
	}
}

func TestMatchPairsExactNamesFirst(t *testing.T) {
	assert.Equal(t, []int{-1, 0}, row.Match(row.Exactly([]string{"ID", "id"}), row.Exactly([]string{"id"})))
}
