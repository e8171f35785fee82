package worker_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

const shortTimeout = 500 * time.Millisecond

func hang(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }

// takingAtMost is a writer that never finishes a larger batch.
func takingAtMost(items int) enginetest.Writer {
	return func(ctx context.Context, batch *chunk.Batch[int]) error {
		if len(batch.Items) > items {
			return hang(ctx)
		}
		return nil
	}
}

func TestSlowChunksAreCommittedInPartsWithoutUsingUpRetries(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		r := enginetest.New(t, url)
		_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(120), ChunkSize: 60, Writer: takingAtMost(14)}), tuning{ChunkTimeout: shortTimeout, RetryLimit: 1})
		require.NoError(t, err)
		r.RequireExact(120)
	})
}

func TestAChunkShrinksToFitTheServersStatementTimeout(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	_, err := r.Run(enginetest.Job(step{ChunkSize: 100, Writer: enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) (err error) {
		if len(batch.Items) > 25 {
			_, err = batch.Tx.ExecContext(ctx, `SET LOCAL statement_timeout = 10; SELECT pg_sleep(60)`)
		}
		return err
	})}), tuning{RetryLimit: -1})
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestAnExternalWritersChunkIsOnlyRepeatedWhole(t *testing.T) {
	r := newRig(t)
	var sizes recorder[int]
	job := enginetest.Job(step{Reader: enginetest.Numbers(8), Writer: sink.Call[int](func(ctx context.Context, batch *chunk.Batch[int]) error {
		if sizes.add(len(batch.Items)); len(batch.Items) > 4 {
			return hang(ctx)
		}
		return nil
	})})
	_, err := r.Run(job, tuning{ChunkTimeout: shortTimeout, RetryLimit: 1})
	require.ErrorContains(t, err, "lower ChunkSize")
	assert.Equal(t, []int{8, 8}, sizes.all())

	result, err := r.Run(job, tuning{ChunkSize: 4})
	require.NoError(t, err)
	assert.EqualValues(t, 8, result.Written)
}

// keyed emits the typed items 1 to 20, under keys.
type keyed struct{}

func (k keyed) Read(ctx context.Context, feed *chunk.Feed[int]) error {
	return k.ReadRange(ctx, chunk.Range{}, feed)
}

func (keyed) ReadRange(_ context.Context, keys chunk.Range, feed *chunk.Feed[int]) (err error) {
	for n := 1; n <= 20 && err == nil; n++ {
		if key := fmt.Sprintf("%02d", n); key > string(keys.After) && (keys.Before == nil || key < string(keys.Before)) {
			err = feed.Keyed([]byte(key), n)
		}
	}
	return err
}

// The restart finds the committed parts by their digests or keys.
func TestOnlyARecordThatDoesNotFitFailsAndARestartGoesOnFromIt(t *testing.T) {
	t.Parallel()
	emitting := func(emit func(*chunk.Feed[int], int) error) enginetest.Reader {
		return func(_ context.Context, feed *chunk.Feed[int]) error {
			err := feed.Header(chunk.Header{Bytes: []byte("n")})
			for n := 1; n <= 20 && err == nil; n++ {
				err = emit(feed, n)
			}
			return err
		}
	}
	for name, reader := range map[string]chunk.Reader[int]{
		"raw": emitting(func(feed *chunk.Feed[int], n int) error {
			return feed.Raw(chunk.Record{Bytes: []byte(strconv.Itoa(n))})
		}),
		"typed": emitting(func(feed *chunk.Feed[int], n int) error { return feed.Item(n) }),
		"keyed": keyed{},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var fixed atomic.Bool
			job := enginetest.Job(step{Reader: reader, Process: func(ctx context.Context, n int) (int, error) {
				if n == 14 && !fixed.Load() {
					return n, hang(ctx)
				}
				return n, nil
			}})
			_, err := r.Run(job, tuning{ChunkTimeout: shortTimeout, RetryLimit: 1, Window: 1})
			require.ErrorContains(t, err, "record 14: not finished within the chunk timeout of 500ms, even for this one record alone; raise Tuning.ChunkTimeout")
			r.RequireExact(13)
			fixed.Store(true)
			_, err = r.Run(job, tuning{})
			require.NoError(t, err)
			r.RequireExact(20)
		})
	}
}

func TestAnotherWorkerGoesOnFromTheLastPart(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{ChunkSize: 100, Writer: takingAtMost(99), ChunkHooks: tranche.ChunkHooks{
		After: func(ctx context.Context, c tranche.Chunk) {
			if c.Position == 0 {
				tranche.Stop(ctx)
			}
		},
	}})
	m := r.Launch(r.Config(job, tuning{ChunkTimeout: shortTimeout}))
	require.NoError(t, r.Serve(worker.Config{}, job).Wait())
	require.NotEmpty(t, r.Written())
	require.Less(t, len(r.Written()), 100)
	r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestAChunkWithinItsTimeoutIsNoStall(t *testing.T) {
	r := newRig(t)
	const stall = 3 * time.Second
	job := enginetest.Job(inProcessor(func(context.Context) error { time.Sleep(3 * stall / 2); return nil }))
	w := r.Serve(worker.Config{}, job)
	enginetest.Await(t, "it is ready", func() bool { return w.Stats().Ready })
	_, err := r.Launch(r.Config(job, tuning{StallTimeout: stall})).Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestAnOutageDoesNotShrinkChunks(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	r, proxy := enginetest.New(t, url), testbed.NewProxy(t, url)
	var sizes recorder[int]
	job := enginetest.Job(step{Reader: enginetest.Numbers(10), Process: func(_ context.Context, n int) (int, error) {
		if n == 1 && len(sizes.all()) == 1 {
			proxy.Break(testbed.Silence)
		}
		return n, nil
	}, ChunkHooks: tranche.ChunkHooks{Before: func(_ context.Context, c tranche.Chunk) error { sizes.add(c.Records); return nil }}})
	w := on(t, r, proxy.URL()).Serve(worker.Config{}, job)
	m := r.Launch(r.Config(job, tuning{ChunkTimeout: time.Second, RetryLimit: -1}))
	enginetest.Await(t, "the attempt has given up", func() bool {
		stats := w.Stats()
		return stats.HandedBack+stats.Retries+stats.Failed > 0
	})
	proxy.Restore()
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, []int{10}, slices.Compact(sizes.all()))
	r.RequireExact(10)
}

// on returns the rig with another address for its database.
func on(t *testing.T, r *enginetest.Rig, url string) *enginetest.Rig {
	repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() }) // a test may have broken its connections
	other := *r
	other.Repo, other.DB = repo, testbed.Open(t, url)
	return &other
}
