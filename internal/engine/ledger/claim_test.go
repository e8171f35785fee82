package ledger

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// onEachDatabase runs test with the owner of a step that is open to epoch 1.
func onEachDatabase(t *testing.T, test func(*testing.T, Owner)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) { test(t, openedStep(t, url)) })
}

func mustUpdate(t *testing.T, o Owner, change Change) Step {
	t.Helper()
	step, err := o.Update(t.Context(), change)
	require.NoError(t, err)
	return step
}

func mustFence(t *testing.T, o Owner) Step {
	t.Helper()
	step, err := o.Fence(t.Context())
	require.NoError(t, err)
	return step
}

func setState(state State) Change {
	return func(_ context.Context, _ sqldb.Tx, step *Step) error { step.State = state; return nil }
}

// restarted takes the step over, and opens it to the next epoch.
func restarted(t *testing.T, o Owner) Owner {
	o.Epoch++
	mustFence(t, o)
	mustUpdate(t, o, setState(Open))
	return o
}

func commitClaims(ctx context.Context, o Owner, claims ...Claim) error {
	return o.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return o.Claim(ctx, tx, claims) })
}

func TestAnOpenStepRefusesEveryOtherEpoch(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, earlier Owner) {
		ctx, current := t.Context(), restarted(t, earlier)
		later := current
		later.Epoch++
		require.NoError(t, commitChunk(ctx, current, 1))
		for _, other := range []Owner{earlier, later} {
			assert.ErrorIs(t, commitChunk(ctx, other, 1), ErrFenced)
			assert.ErrorIs(t, other.CheckOpen(ctx), ErrFenced)
			_, err := other.Audit(ctx, []int64{1})
			assert.ErrorIs(t, err, ErrFenced)
		}
	})
}

func TestOneCommittedChunkRefusesAllThatShareItsTransaction(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		require.NoError(t, commitChunk(t.Context(), o, 2))
		err := commitClaims(t.Context(), o, Claim{Seq: 1, Span: checkpoint.Span{Count: 10}}, Claim{Seq: 2, Span: checkpoint.Span{Start: 10, Count: 10}})
		assert.ErrorIs(t, err, ErrCommitted)
		assert.NoError(t, commitChunk(t.Context(), o, 1))
	})
}

func TestAFirstPartShutsOutItsWholeChunkAndTheReverse(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		firstPart := func(seq int64) error {
			whole := checkpoint.Span{Start: 10*seq - 10, Count: 10}
			return commitClaims(t.Context(), o, Claim{Seq: PartSeq(seq, whole, whole.Start), Span: checkpoint.Span{Start: whole.Start, Count: 3}})
		}
		require.NoError(t, firstPart(1))
		assert.ErrorIs(t, commitChunk(t.Context(), o, 1), ErrCommitted)
		require.NoError(t, commitChunk(t.Context(), o, 2))
		assert.ErrorIs(t, firstPart(2), ErrCommitted)
	})
}

func TestAClaimBoundsItsOwnWaitsButNotTheWriters(t *testing.T) {
	t.Parallel()
	o := openedStep(t, testbed.Postgres(t))
	testbed.Exec(t, o.DB, `ALTER TABLE tranche_chunk ADD lock_timeout text DEFAULT current_setting('lock_timeout')`)
	var afterwards string
	require.NoError(t, o.DB.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		return errors.Join(o.Claim(ctx, tx, []Claim{{Seq: 1, Span: checkpoint.Span{Count: 1}}}), tx.GetContext(ctx, &afterwards, `SHOW lock_timeout`))
	}))
	assert.Equal(t, claimWait.String(), testbed.Get[string](t, o.DB, `SELECT lock_timeout FROM tranche_chunk`))
	assert.Equal(t, testbed.Get[string](t, o.DB, `SHOW lock_timeout`), afterwards)
}
