package ledger

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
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

// commitPart commits the records of chunk seq's range from one key to another.
func commitPart(ctx context.Context, o Owner, seq int64, whole checkpoint.Span, from Mark, records int64, lastKey string) error {
	return o.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		span := checkpoint.Span{Start: from.Position, Count: records, Digest: checkpoint.Digest(lastKey[0]), LastKey: []byte(lastKey)}
		return o.Claim(ctx, tx, []Claim{{Seq: PartSeq(seq, whole, from.Position), Span: span, After: from.Key, Counts: tally.Counts{Written: records, Commits: 1}}})
	})
}

func TestAPartOfARangeMustFollowTheMarksKey(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		ctx, o, whole := t.Context(), openedStep(t, url), checkpoint.Span{Count: 100}
		require.NoError(t, commitPart(ctx, o, 1, whole, Mark{}, 2, "c"))
		for range 2 { // by its row, and then by the watermark
			mark, err := o.Reached(ctx, whole)
			require.NoError(t, err)
			assert.Equal(t, Mark{2, []byte("c")}, mark)
			mark, err = o.Reached(ctx, checkpoint.Span{Start: 2, Count: 100})
			require.NoError(t, err)
			assert.Equal(t, Mark{Position: 2}, mark, "the key of another partition")
			assert.ErrorIs(t, commitPart(ctx, o, 1, whole, Mark{2, []byte("b")}, 2, "d"), ErrGap, "another key")
			assert.ErrorIs(t, commitPart(ctx, o, 1, whole, Mark{3, []byte("c")}, 2, "d"), ErrGap, "another position")
			_, err = o.Update(ctx, Fold)
			require.NoError(t, err)
		}
		require.NoError(t, commitPart(ctx, o, 1, whole, Mark{2, []byte("c")}, 2, "e"))
	})
}

func TestACheckpointJoinsTheManyPartsOfAChunkBeyondTheWatermark(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		ctx, o, whole := t.Context(), openedStep(t, url), checkpoint.Span{Start: 10, Count: 20}
		marks, digest := []Mark{{Position: whole.Start}}, checkpoint.Digest(0)
		for i, key := range strings.Split("abcdefghij", "") {
			require.NoError(t, commitPart(ctx, o, 2, whole, marks[i], 2, key))
			marks, digest = append(marks, Mark{marks[i].Position + 2, []byte(key)}), digest.Join(checkpoint.Digest(key[0]), 2)
		}
		require.NoError(t, commitChunk(ctx, o, 4))
		_, err := o.Update(ctx, Fold)
		require.NoError(t, err)
		assert.Equal(t, []int{2, 4}, testbed.Query[int](t, o.DB, `SELECT seq FROM tranche_chunk ORDER BY seq`))

		assert.ErrorIs(t, commitPart(ctx, o, 2, whole, marks[0], 1, "a"), ErrCommitted)
		assert.ErrorIs(t, commitPart(ctx, o, 2, whole, marks[3], 1, "d"), ErrGap)
		assert.ErrorIs(t, commitPart(ctx, o, 2, whole, Mark{Position: marks[3].Position}, 1, "d"), ErrGap)
		rows, err := sqldb.View(ctx, o.DB, func(ctx context.Context, tx sqldb.Tx) ([]chunkRow, error) { return chunkRows(ctx, tx, o.Step) })
		require.NoError(t, err)
		assert.Equal(t, chunkRow{1, 2, checkpoint.Span{Start: 10, Count: 20, Digest: digest, LastKey: []byte("j")}, tally.Counts{Written: 20, Commits: 10}}, rows[0])
	})
}
