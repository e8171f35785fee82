package ledger

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func writtenSoFar(t *testing.T, o Owner) (written int64) {
	tallies, err := o.Tallies(t.Context(), "instance")
	require.NoError(t, err)
	for _, tally := range tallies {
		written += tally.Written
	}
	return written
}

func TestADoneStepStaysDoneAndRunsAgainOnlyInANewRow(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		enrol := func(again bool) Step {
			steps, err := o.Register(t.Context(), Launch{Instance: "instance"}, []Registration{{"step", again}})
			require.NoError(t, err)
			require.Len(t, steps, 1)
			return steps[0]
		}
		completed := func() []string {
			names, err := o.Completed(t.Context(), "instance")
			require.NoError(t, err)
			return names
		}
		assert.Equal(t, o.Step, enrol(true).ID, "a half-done step is resumed")
		assert.Empty(t, completed())

		mustUpdate(t, o, setState(Done))
		assert.Equal(t, Done, mustUpdate(t, o, setState(Open)).State)
		assert.Equal(t, Done, mustFence(t, o).State)
		assert.Equal(t, o.Step, enrol(false).ID)
		assert.Equal(t, Closed, enrol(true).State)
		assert.Equal(t, []string{"step"}, completed())
	})
}

func TestAnOwnerChangesNoStepThatItHasNotFenced(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		o.Epoch++
		_, err := o.Update(t.Context(), setState(Done))
		assert.ErrorContains(t, err, "the ledger has been put back")

		add := func(ctx context.Context, tx sqldb.Tx) error { return AddSection(ctx, tx, o.Step, chunk.Header{}) }
		assert.ErrorContains(t, o.WhileOwning(t.Context(), add), "the ledger has been put back")
		o.Epoch -= 2
		assert.ErrorIs(t, o.WhileOwning(t.Context(), add), ErrFenced)
		stored, err := o.Sections(t.Context())
		require.NoError(t, err)
		assert.Empty(t, stored)
	})
}

func TestARetiredManagerCannotOpenItsStepAgain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		_, err := o.Retire(t.Context())
		require.NoError(t, err)
		_, err = o.Update(t.Context(), setState(Open))
		assert.ErrorIs(t, err, ErrFenced)
		assert.NoError(t, commitChunk(t.Context(), restarted(t, o), 1))
	})
}

func TestAChunkIsCountedOnceBeforeAndAfterItIsFolded(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		require.NoError(t, errors.Join(commitChunk(t.Context(), o, 1), commitChunk(t.Context(), o, 3)))
		assert.EqualValues(t, 20, writtenSoFar(t, o))
		mustFence(t, o)
		assert.EqualValues(t, 20, writtenSoFar(t, o))
		assert.Zero(t, testbed.Get[int](t, o.DB, `SELECT count(*) FROM tranche_chunk`))
	})
}

// A checkpoint that has timed out may still be running when the next begins.
func TestCheckpointsAtOnceCountAChunkOnce(t *testing.T) {
	t.Parallel()
	o, second := openedStep(t, testbed.Postgres(t)), make(chan error, 1)
	require.NoError(t, commitChunk(t.Context(), o, 1))
	mustUpdate(t, o, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
		err := Fold(ctx, tx, step)
		go func() {
			_, err := o.Update(t.Context(), Fold)
			second <- err
		}()
		awaitLockWait(t, o.DB)
		return err
	})
	require.NoError(t, <-second)
	assert.EqualValues(t, 10, writtenSoFar(t, o))
}

func TestACheckpointKeepsTheLargeChunksThatAreOpen(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		mustUpdate(t, o, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
			return errors.Join(StoreLargeChunk(ctx, tx, step, 0, []byte("first")), StoreLargeChunk(ctx, tx, step, 10, []byte("second")))
		})
		require.NoError(t, commitChunk(t.Context(), o, 1))
		mustUpdate(t, o, Fold)
		assert.Equal(t, []string{"second"}, testbed.Query[string](t, o.DB, `SELECT body FROM tranche_parcel`))
	})
}

func TestAnOwnersWaitForALockIsBounded(t *testing.T) {
	t.Parallel()
	o := openedStep(t, testbed.Postgres(t))
	freezeAfter(t, o.DB, func(tx sqldb.Tx) error { return tx.Run(t.Context(), `LOCK tranche_chunk`) })
	o.LockWait = time.Millisecond
	_, err := o.Update(t.Context(), Fold)
	assert.True(t, lockTimedOut(err), err)
}

func TestAFenceThatIsHeldUpEndsTheTransactionInItsWay(t *testing.T) {
	t.Parallel()
	o := openedStep(t, testbed.Postgres(t))
	alive := freezeAfter(t, o.DB, claimUntil(t, o, 1, time.Hour))
	_, err := o.Fence(t.Context())
	require.True(t, lockTimedOut(err), err)
	assert.False(t, alive())
}

func TestEvictionSparesLaterEpochsAndCopiesOfTheDatabase(t *testing.T) {
	t.Parallel()
	earlier := openedStep(t, testbed.Postgres(t))
	later := restarted(t, earlier)
	freezeAfter(t, later.DB, claimUntil(t, later, 1, time.Hour))
	freezeAfter(t, testbed.Open(t, testbed.Postgres(t)), func(tx sqldb.Tx) error {
		return tx.Run(t.Context(), earlier.DB.Dialect.BeginManager(earlier.tag(), time.Minute))
	})
	ended, err := earlier.Evict(t.Context(), 0)
	require.NoError(t, err)
	assert.Zero(t, ended)
}
