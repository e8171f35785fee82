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

func TestTheNextChunkSaysNothingOfThisOne(t *testing.T) {
	s := Audit{Spans: []checkpoint.Span{{Start: 10, Count: 10}}}
	assert.Zero(t, s.Reached(checkpoint.Span{Count: 10}))
}

func TestAnAuditThatRacesACheckpointFindsTheChunk(t *testing.T) {
	t.Parallel()
	o, found := openedStep(t, testbed.Postgres(t)), make(chan Audit, 1)
	require.NoError(t, commitChunk(t.Context(), o, 1))
	mustUpdate(t, o, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
		err := errors.Join(Fold(ctx, tx, step), tx.Run(ctx, `LOCK tranche_chunk`))
		go func() {
			survey, err := o.Audit(t.Context(), []int64{1})
			assert.NoError(t, err)
			found <- survey
		}()
		awaitLockWait(t, o.DB)
		return err
	})
	assert.EqualValues(t, 10, (<-found).Reached(checkpoint.Span{Count: 10}))
}

func TestIncidentsCountDeathsAndKeepFailuresWithinAnEpoch(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, earlier Owner) {
		ctx, o := t.Context(), restarted(t, earlier)
		require.NoError(t, errors.Join(
			o.BeginAttempt(ctx, 1), o.BeginAttempt(ctx, 1),
			o.BeginAttempt(ctx, 2), o.EndAttempt(ctx, 2),
			o.Fail(ctx, 3, Failure{Message: "broken"}), o.EndAttempt(ctx, 3),
			earlier.Fail(ctx, 4, Failure{Message: "late"}),
		))
		survey, err := o.Audit(ctx, []int64{1, 2, 3, 4})
		require.NoError(t, err)
		assert.Equal(t, []Incident{{Seq: 1, Attempts: 2}, {Seq: 3, Failure: sqldb.JSON[*Failure]{V: &Failure{Message: "broken"}}}}, survey.Incidents)
	})
}
