package ledger

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func openedStep(t *testing.T, url string) Owner {
	l := Ledger{DB: testbed.Open(t, url)}
	require.NoError(t, migrate.Up(t.Context(), l.DB, false, migrate.Ledger))
	steps, err := l.Register(t.Context(), Launch{Instance: "instance"}, []Registration{{Name: "step"}})
	require.NoError(t, err)
	o := Owner{StepRef{l, steps[0].ID, 1}, time.Minute}
	_, err = o.Fence(t.Context())
	require.NoError(t, err)
	_, err = o.Update(t.Context(), func(_ context.Context, _ sqldb.Tx, s *Step) error { s.State = Open; return nil })
	require.NoError(t, err)
	return o
}

// commitChunk commits the ten records of chunk seq, calling any pause first.
func commitChunk(ctx context.Context, o Owner, seq int64, pause ...func()) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return o.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := o.Claim(ctx, tx, []Claim{{Seq: seq, Span: checkpoint.Span{Start: 10*seq - 10, Count: 10}, Counts: tally.Counts{Written: 10}}})
		for _, fn := range pause {
			fn()
		}
		return err
	})
}

func TestAChunkCommitsOnceAndOnlyInItsEpoch(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		ctx, o := t.Context(), openedStep(t, url)
		require.NoError(t, commitChunk(ctx, o, 1))
		require.NoError(t, commitChunk(ctx, o, 3))
		step, err := o.Update(ctx, Fold)
		require.NoError(t, err)
		assert.EqualValues(t, 10, step.Checkpoint.V.Watermark())
		assert.ErrorIs(t, commitChunk(ctx, o, 1), ErrCommitted, "by the watermark")
		assert.ErrorIs(t, commitChunk(ctx, o, 3), ErrCommitted, "by its row")

		require.NoError(t, o.Fail(ctx, 2, Failure{Message: "first"}))
		require.NoError(t, o.Fail(ctx, 2, Failure{Message: "second"}))
		survey, err := o.Audit(ctx, []int64{1, 2, 3})
		require.NoError(t, err)
		assert.Equal(t, []checkpoint.Span{{Start: 20, Count: 10}}, survey.Spans)
		assert.EqualError(t, survey.Incidents[0].Failure.V, "first")

		next := o
		next.Epoch++
		step, err = next.Fence(ctx)
		require.NoError(t, err)
		assert.Equal(t, []checkpoint.Span{{Start: 20, Count: 10}}, step.Checkpoint.V.Carried)
		assert.ErrorIs(t, commitChunk(ctx, o, 2), ErrFenced)
		assert.ErrorIs(t, commitChunk(ctx, next, 2), ErrFenced, "it is not open yet")
		_, err = o.Update(ctx, Fold)
		assert.ErrorIs(t, err, ErrFenced)
		tallies, err := o.Tallies(ctx, "instance")
		require.NoError(t, err)
		assert.Equal(t, []Tally{{"step", 1, tally.Counts{Written: 20}}}, tallies)
	})
}

func awaitLockWait(t *testing.T, db *sqldb.DB) {
	require.Eventually(t, func() bool {
		return testbed.Get[bool](t, db, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	}, time.Minute, 5*time.Millisecond)
}

// The repeat's insert waits for the checkpoint's delete, and then succeeds.
func TestARepeatThatRacesACheckpointIsRefused(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "repeatable read", "serializable"} {
		url := testbed.Postgres(t)
		admin := testbed.Open(t, url)
		name := testbed.Get[string](t, admin, `SELECT current_database()`)
		testbed.Exec(t, admin, `ALTER DATABASE `+name+` SET default_transaction_isolation = '`+isolation+`'`)
		o, repeat := openedStep(t, url), make(chan error, 1)
		require.NoError(t, commitChunk(t.Context(), o, 1))
		_, err := o.Update(t.Context(), func(ctx context.Context, tx sqldb.Tx, step *Step) error {
			err := errors.Join(Fold(ctx, tx, step), tx.Run(ctx, `SELECT 1`)) // which sends the queued delete
			go func() { repeat <- commitChunk(t.Context(), o, 1) }()
			awaitLockWait(t, admin)
			return err
		})
		require.NoError(t, err)
		assert.ErrorIs(t, <-repeat, ErrCommitted, isolation)
	}
}

func TestTheFenceWaitsForAChunkAndEvictsOneThatIsFrozen(t *testing.T) {
	t.Parallel()
	for _, frozen := range []bool{false, true} {
		o, fenced := openedStep(t, testbed.Postgres(t)), make(chan Step, 1)
		var step Step
		err := commitChunk(t.Context(), o, 1, func() {
			go func() {
				step, err := sqldb.RetryFor(t.Context(), time.Minute, o.Fence)
				assert.NoError(t, err)
				fenced <- step
			}()
			if frozen {
				step = <-fenced
			} else {
				require.Eventually(t, func() bool {
					return len(fenced) > 0 || testbed.Get[bool](t, o.DB, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
				}, time.Minute, 5*time.Millisecond)
			}
		})
		if frozen {
			require.Error(t, err)
		} else {
			step = <-fenced
		}
		// A busy machine may have the unfrozen chunk evicted too; it is never missed.
		assert.Equal(t, err == nil, step.Checkpoint.V.Watermark() == 10, err)
		assert.Zero(t, testbed.Get[int](t, o.DB, `SELECT count(*) FROM tranche_chunk`))
	}
}

func TestATakeOverEvictsAManagerThatFrozeBeforeItsCommit(t *testing.T) {
	t.Parallel()
	frozen := openedStep(t, testbed.Postgres(t))
	next := Owner{StepRef{frozen.Ledger, frozen.Step, frozen.Epoch + 1}, time.Minute}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := frozen.Update(ctx, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
		require.NoError(t, errors.Join(saveStep(ctx, tx, *step), tx.Run(ctx, `SELECT 1`))) // which sends the queued update
		_, err := next.Register(ctx, Launch{Instance: "instance"}, []Registration{{Name: "step"}, {Name: "step", Again: true}})
		require.NoError(t, err)
		_, err = sqldb.RetryFor(ctx, time.Minute, next.Fence)
		require.NoError(t, err)
		return nil
	})
	require.Error(t, err)
}
