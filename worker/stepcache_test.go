package worker

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
)

func TestACloserThatBlocksHoldsNothingUpAndHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inUse <-chan struct{}
		s := &step{spec: ledger.StepSpec{ChunkTimeout: time.Minute}, log: slog.New(slog.DiscardHandler)}
		s.epoch, s.end = context.WithCancel(t.Context())
		s.Chunked = &chunkstep.Step{Open: func(ctx context.Context) (func(), error) {
			inUse = ctx.Done()
			return func() { <-t.Context().Done() }, nil
		}}
		var cache stepCache
		_, done, err := cache.use(t.Context(), stepKey{}, func(ctx context.Context) (*step, error) { return s, s.open(ctx) })
		require.NoError(t, err)
		done()

		began := time.Now()
		wait := cache.closeIdle(0)
		assert.Zero(t, time.Since(began), "its caller also extends the acknowledgements")
		wait()
		<-inUse
		assert.InDelta(t, 60, time.Since(began).Seconds(), 1)
	})
}
