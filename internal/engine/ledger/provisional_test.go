package ledger

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAFenceTakesBackOnlyTheProvisionalChunksThatNoCheckpointHasPassed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		commit := func(seqs ...int64) {
			for _, seq := range seqs {
				span := checkpoint.Span{Start: 10*seq - 10, Count: 10}
				require.NoError(t, commitClaims(t.Context(), o, Claim{Seq: seq, Span: span, Counts: tally.Counts{Written: 9, WriteSkips: 1, Commits: 1}}))
				reject(t, o, span.Start, span.Start+1)
				testbed.Exec(t, o.DB, `INSERT INTO tranche_part VALUES ($1, $2, 'staged')`, o.Step, span.Start+1)
			}
		}
		commit(4)
		o = restarted(t, o)
		mustUpdate(t, o, func(_ context.Context, _ sqldb.Tx, step *Step) error { step.Spec.V.Provisional = true; return nil })
		commit(1)
		before := mustUpdate(t, o, Fold).Checkpoint.V
		commit(2, 3, 5, 7)

		for range 2 {
			assert.Equal(t, before, mustFence(t, o).Checkpoint.V)
			assert.Equal(t, []int{1, 31}, testbed.Query[int](t, o.DB, `SELECT position FROM tranche_part ORDER BY 1`))
			assert.Equal(t, []int{0, 30}, testbed.Query[int](t, o.DB, `SELECT position FROM tranche_reject ORDER BY 1`))
			assert.Equal(t, 2, testbed.Get[int](t, o.DB, `SELECT rejected FROM tranche_reject_total`))
			tallies, err := o.Tallies(t.Context(), "instance")
			require.NoError(t, err)
			assert.ElementsMatch(t, []Tally{
				{"step", 1, tally.Counts{Written: 9, WriteSkips: 1, Commits: 1}},
				{"step", 2, tally.Counts{Written: 9, WriteSkips: 1, Commits: 1, Rollbacks: 4}},
			}, tallies)
		}
	})
}
