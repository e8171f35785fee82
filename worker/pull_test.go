package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/engine/wire"
)

func TestOnlyFirstDeliveriesOfOneStepAndEpochShareATransaction(t *testing.T) {
	of := func(step string, epoch, seq int64, deliveries uint64) *delivery {
		return &delivery{Chunk: wire.Chunk{Head: wire.Head{ID: wire.ID{Step: step, Epoch: epoch, Seq: seq}}}, deliveries: deliveries}
	}
	var seqs [][]int64
	batch := []*delivery{of("a", 1, 2, 1), of("a", 1, 1, 1), of("a", 2, 3, 1), of("b", 2, 4, 1), of("b", 2, 5, 2)}
	for i, group := range groups(batch, func(*delivery) int { return len(batch) }) {
		seqs = append(seqs, nil)
		for _, d := range group {
			seqs[i] = append(seqs[i], d.Seq)
		}
	}
	assert.Equal(t, [][]int64{{1, 2}, {3}, {4}, {5}}, seqs)
}

func TestAttemptsThatGetNowhereAreNoActivity(t *testing.T) {
	var s step
	assert.Equal(t, wire.Working, s.activity())
	s.blocked.Store(true)
	assert.Empty(t, s.activity())
}
