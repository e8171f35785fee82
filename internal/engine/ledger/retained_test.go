package ledger_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func TestRetainedChunksFollowWhatWasCommitted(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		step := &ledger.Step{ID: ledger.NewID(), Epoch: 1}
		step.Checkpoint.V = checkpoint.Checkpoint{Prefix: checkpoint.Span{Count: 14}, Carried: []checkpoint.Span{{Start: 30, Count: 10}}}
		require.NoError(t, writertest.Open(t, url).Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			for i, name := range []string{"whole", "in part", "lost", "moved"} {
				require.NoError(t, ledger.RetainChunk(ctx, tx, step, int64(i), ledger.NoSection, checkpoint.Span{Start: 10 * int64(i), Count: 10}, []byte(name)))
			}
			require.NoError(t, ledger.TrimRetained(ctx, tx, step, []chunk.Move{{From: 30, To: 28, Count: 10}}))
			for position, want := range map[int64]string{9: "whole", 13: "in part", 14: "", 20: "", 28: "moved", 37: "moved", 38: ""} {
				found, err := ledger.FindRetained(ctx, tx, step.ID, position)
				if want == "" {
					require.ErrorIs(t, err, ledger.ErrNotStored, position)
				} else {
					require.NoError(t, err)
					require.Equal(t, want, string(found.Message))
				}
			}
			return nil
		}))
	})
}
