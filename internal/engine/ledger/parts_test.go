package ledger

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestPartsOfAChunkNeverOverlap(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		ctx, o, whole := t.Context(), openedStep(t, url), checkpoint.Span{Count: 10}
		commit := func(from, to int64) error {
			return o.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
				return o.Claim(ctx, tx, []Claim{{Seq: PartSeq(1, whole, from), Span: checkpoint.Span{Start: from, Count: to - from}}})
			})
		}
		reached := func() int64 {
			survey, err := o.Audit(ctx, []int64{1})
			require.NoError(t, err)
			return survey.Reached(whole)
		}
		require.NoError(t, commitChunk(ctx, o, 2))
		assert.Zero(t, reached())
		require.NoError(t, commit(0, 2))
		require.NoError(t, commit(2, 5))
		for range 2 { // by their rows, and then by the watermark
			assert.EqualValues(t, 5, reached())
			assert.ErrorIs(t, commit(0, 10), ErrCommitted, "a late copy of the whole")
			assert.ErrorIs(t, commit(2, 10), ErrCommitted, "a longer rival")
			assert.ErrorIs(t, commit(6, 10), ErrGap)
			_, err := o.Update(ctx, Fold)
			require.NoError(t, err)
		}
		require.NoError(t, commit(5, 10))
		assert.EqualValues(t, 10, reached())
	})
}
