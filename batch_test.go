package tranche_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/tranchetest"
)

func TestProcessBatchSurvivesCrashes(t *testing.T) {
	t.Parallel()
	tranchetest.Crash(t, tranchetest.Config{Job: jobOf(tranche.ChunkStep[int, note]{
		Name: "a", Reader: upTo(20), Writer: sink.Table[note]{Name: "note"}, SkipLimit: "2",
		ProcessBatch: func(_ context.Context, numbers []int) (results []chunk.Result[note], _ error) {
			for _, n := range numbers {
				results = append(results, chunk.Result[note]{Item: note{fmt.Sprint(n)}, Err: map[int]error{3: chunk.ErrFilter, 7: chunk.Reject(errBroken)}[n%10]})
			}
			return results, nil
		},
	})})
}

func TestSecretsAreMaskedInEachVerdictOfABatch(t *testing.T) {
	t.Parallel()
	leak := errors.New("the token hunter2 is wrong")
	job := jobOf(tranche.ChunkStep[int, int]{
		Name: "a", Reader: upTo(3), SkipLimit: "3",
		ProcessBatch: func(ctx context.Context, _ []int) ([]chunk.Result[int], error) {
			if tranche.Current(ctx).ID == 1 {
				return nil, leak
			}
			return []chunk.Result[int]{{Err: chunk.Reject(leak)}, {}, {}}, nil
		},
		Writer: sink.Call[int](func(_ context.Context, batch *chunk.Batch[int]) error {
			batch.Settled = 2
			return errors.Join(chunk.RejectItem(0, leak), chunk.RejectItem(1, fmt.Errorf("also %w", leak)))
		}),
	})
	job.Params = []tranche.Param{{Name: "token", Role: tranche.Secret}}
	r := rig{Rig: tranchetest.New(t, tranchetest.Config{Job: job, Params: map[string]string{"token": "hunter2"}}), t: t}
	const masked = "the token xxxxx is wrong"
	r.fails(masked)
	r.completes()
	assert.Equal(t, []string{masked, masked, "also " + masked}, r.query(`SELECT reason FROM tranche_reject ORDER BY line`))
}
