package manager

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
)

func TestASlowReadingOfTheCountsDoesNotUndoALaterOne(t *testing.T) {
	var st stats
	written := func(n int64) ([]ledger.Tally, error) {
		return []ledger.Tally{{Step: "other", Counts: tally.Counts{Written: n}}}, nil
	}
	_, _ = st.refreshTallies(func() ([]ledger.Tally, error) {
		_, _ = st.refreshTallies(func() ([]ledger.Tally, error) { return written(2) })
		return written(1)
	})
	assert.EqualValues(t, 2, st.counts("other").Written)
}
