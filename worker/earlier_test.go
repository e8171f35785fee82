package worker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

func TestAWriterLearnsOfEarlierAttempts(t *testing.T) {
	told := make(chan bool, 3)
	jobThat := func(end func(context.Context) error) step {
		return step{Reader: enginetest.Numbers(1), Writer: sink.Func[int](func(ctx context.Context, _ *chunk.Batch[int]) error {
			told <- !jobctx.From(ctx).EarlierAttempt.IsZero()
			return end(ctx)
		})}
	}
	hangs := enginetest.Job(jobThat(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }))
	fails := enginetest.Job(jobThat(func(context.Context) error { return errors.New("broken") }))
	works := enginetest.Job(jobThat(func(context.Context) error { return nil }))

	r := newRig(t)
	first := r.Serve(worker.Config{}, hangs)
	m := r.Launch(r.Config(hangs, tuning{}))
	assert.False(t, enginetest.Receive(t, told), "on the first delivery")
	first.Cancel()
	require.NoError(t, first.Wait())

	second := r.Serve(worker.Config{}, fails)
	assert.True(t, enginetest.Receive(t, told), "after another worker")
	_, err := m.Wait()
	require.ErrorContains(t, err, "broken")
	second.Cancel()
	require.NoError(t, second.Wait())

	_, err = r.Run(works, tuning{})
	require.NoError(t, err)
	assert.True(t, enginetest.Receive(t, told), "after a restart")
}
