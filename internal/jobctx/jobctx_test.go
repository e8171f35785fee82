package jobctx_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobctx"
)

func inStep(t *testing.T, stored jobctx.Stored) (context.Context, *jobctx.Values) {
	values := jobctx.NewValues(stored)
	return jobctx.WithValues(t.Context(), values), values
}

func assertValue[T any](t *testing.T, ctx context.Context, name string, want T) {
	t.Helper()
	got, found := jobctx.Get[T](ctx, name)
	assert.True(t, found, name)
	assert.Equal(t, want, got, name)
}

func TestOutsideAJob(t *testing.T) {
	_, found := jobctx.Get[int](t.Context(), "n")
	assert.False(t, found)
	assert.ErrorContains(t, jobctx.Set(t.Context(), "n", 1), "not that of a running step")
	assert.False(t, jobctx.Logger(t.Context()).Enabled(t.Context(), slog.LevelError))
}

func TestWithValuesKeepsTheRest(t *testing.T) {
	logger, stopped := slog.New(slog.DiscardHandler), false
	outer := jobctx.With(t.Context(), jobctx.Scope{Logger: logger, Stop: func() { stopped = true }})
	inner := jobctx.WithValues(outer, jobctx.NewValues(jobctx.Stored{}))
	jobctx.From(inner).Stop()
	assert.True(t, stopped)
	assert.Same(t, logger, jobctx.Logger(inner))
	assert.Nil(t, jobctx.From(outer).Values)
}

func TestOwnValuesShadowInheritedOnesAndAloneArePassedOn(t *testing.T) {
	start := jobctx.Stored{Inherited: jobctx.Entries{"a": []byte("1"), "b": []byte("2")}, Own: jobctx.Entries{}}
	ctx, values := inStep(t, start)
	assertValue(t, ctx, "a", 1)
	require.NoError(t, jobctx.Set(ctx, "a", int64(math.MaxInt64)))
	require.NoError(t, jobctx.Set(ctx, ".private", "x"))
	assertValue(t, ctx, "a", math.MaxInt)

	assert.Equal(t, jobctx.Entries{"a": []byte("9223372036854775807")}, values.Stored().Shared())
	assert.Empty(t, start.Own, "a retried transaction starts from the same entries")

	encoded, err := json.Marshal(values.Stored())
	require.NoError(t, err)
	var loaded jobctx.Stored
	require.NoError(t, json.Unmarshal(encoded, &loaded))
	restarted, _ := inStep(t, loaded)
	assertValue(t, restarted, "a", int64(math.MaxInt64))
	assertValue(t, restarted, "b", 2)
	assertValue(t, restarted, ".private", "x")
}

func TestValueOfAnotherTypeIsNotFound(t *testing.T) {
	ctx, _ := inStep(t, jobctx.Stored{})
	require.NoError(t, jobctx.Set(ctx, "n", []int{1, 300}))
	assertValue(t, ctx, "n", []int{1, 300})
	half, found := jobctx.Get[[]int8](ctx, "n")
	assert.False(t, found)
	assert.Nil(t, half)
}

func TestRefusedSetChangesNothing(t *testing.T) {
	ctx, values := inStep(t, jobctx.Stored{})
	big := strings.Repeat("x", 600<<10)
	require.NoError(t, jobctx.Set(ctx, "a", big))
	require.NoError(t, jobctx.Set(ctx, "a", big), "a replaced value does not count")
	before := values.Stored()

	assert.ErrorContains(t, jobctx.Set(ctx, "b", big), "1 MiB")
	assert.ErrorContains(t, jobctx.Set(ctx, "a", math.NaN()), `value "a"`)
	values.Seal()
	assert.ErrorContains(t, jobctx.Set(ctx, "a", 1), "would not be stored")
	assert.Equal(t, before, values.Stored())
}

func TestConcurrentReadersNeverCacheAStaleValue(t *testing.T) {
	ctx, _ := inStep(t, jobctx.Stored{})
	var readers sync.WaitGroup
	defer readers.Wait()
	for n := range 200 {
		readers.Go(func() { jobctx.Get[int](ctx, "n") })
		require.NoError(t, jobctx.Set(ctx, "n", n))
		assertValue(t, ctx, "n", n)
	}
}
