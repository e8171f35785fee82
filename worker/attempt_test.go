package worker_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

func TestAllOfAnAttemptHasADeadline(t *testing.T) {
	eachPlace(t, func(t *testing.T, place func(action) step) {
		_, err := newRig(t).Run(enginetest.Job(place(func(ctx context.Context) error {
			if deadline, has := ctx.Deadline(); !has || time.Until(deadline) > 2*time.Minute {
				return errors.New("unbounded")
			}
			return nil
		})), tuning{ChunkTimeout: time.Minute})
		require.NoError(t, err)
	})
}

func TestTheTimeoutsOfOneRecordUseUpRetries(t *testing.T) {
	slowOnce := once(hang)
	_, err := newRig(t).Run(enginetest.Job(step{Reader: enginetest.Numbers(1), Process: func(ctx context.Context, n int) (int, error) {
		return n, slowOnce(ctx)
	}}), tuning{ChunkTimeout: shortTimeout, RetryLimit: -1})
	require.ErrorContains(t, err, "even for this one record alone")
}

func TestAPlainErrorRejectsNoRecord(t *testing.T) {
	r := newRig(t)
	_, err := r.Run(enginetest.Job(inProcessor(func(context.Context) error { return errors.New("broken") })), tuning{SkipLimit: "1"})
	require.ErrorContains(t, err, "line 45: broken")
	assert.Empty(t, rejects(t, r))
}

func TestARejectionWithATransientCauseIsRetried(t *testing.T) {
	r := newRig(t)
	_, err := r.Run(enginetest.Job(inProcessor(once(func(context.Context) error { return chunk.Reject(chunk.Retry(errors.New("busy"))) }))), tuning{SkipLimit: "1"})
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestAChunkThatIsWrittenThriceCountsEachRejectOnce(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		testbed.Exec(t, r.DB, `DROP TABLE numbers; CREATE TABLE known (n bigint PRIMARY KEY); INSERT INTO known VALUES (1), (2), (4);
			CREATE TABLE numbers (n bigint CHECK (n <> 2) REFERENCES known DEFERRABLE INITIALLY DEFERRED)`)
		_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(4)}), tuning{SkipLimit: "2"})
		require.NoError(t, err)
		r.RequireExact(4, 2, 3)
		assert.Equal(t, []reject{{2, "write", "2"}, {3, "write", "3"}}, rejects(t, r))
	})
}

func TestAChunkThatAloneIsOverTheSkipLimitIsNotDelivered(t *testing.T) {
	var received recorder[int]
	_, err := newRig(t).Run(enginetest.Job(step{Reader: enginetest.Lines("1", "x"), Writer: receiver(&received)}), tuning{})
	require.ErrorContains(t, err, "allow rejects with SkipLimit")
	assert.Empty(t, received.all())
}

func TestEqualRecordsHaveTheirOwnKeysAndKeepThemOverARestart(t *testing.T) {
	r := newRig(t)
	var keys recorder[string]
	failOnce := once(func(context.Context) error { return errors.New("broken") })
	job := enginetest.Job(step{Reader: enginetest.Lines("7", "7"), Writer: sink.Call[int](func(ctx context.Context, batch *chunk.Batch[int]) error {
		for i := range batch.Items {
			keys.add(batch.Key(i))
		}
		return failOnce(ctx)
	})})
	_, err := r.Run(job, tuning{})
	require.ErrorContains(t, err, "broken")
	_, err = r.Run(job, tuning{})
	require.NoError(t, err)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(keys.all()))), 2)
}

// headed emits 1 to 100, each as the header of an empty record.
type headed struct{}

func (headed) Read(_ context.Context, feed *chunk.Feed[int]) (err error) {
	for n := 1; n <= 100 && err == nil; n++ {
		err = errors.Join(feed.Header(chunk.Header{Bytes: []byte(strconv.Itoa(n))}), feed.Raw(chunk.Record{Bytes: []byte(" ")}))
	}
	return err
}

func (headed) Decode(_ context.Context, h chunk.Header) (func([]byte) (int, error), error) {
	n, err := strconv.Atoi(string(h.Bytes))
	return func([]byte) (int, error) { return n, nil }, err
}

func TestChunksThatShareATransactionKeepTheirOwnHeaders(t *testing.T) {
	r := newRig(t)
	var shared atomic.Bool
	job := enginetest.Job(step{Reader: headed{}, Writer: enginetest.Writer(func(_ context.Context, batch *chunk.Batch[int]) error {
		shared.CompareAndSwap(false, len(batch.Items) > 1)
		return nil
	})})
	m := r.Launch(r.Config(job, tuning{}))
	m.AwaitInFlight(t, 100)
	r.Serve(worker.Config{Concurrency: 1}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	require.True(t, shared.Load(), "no transaction was shared")
	r.RequireExact(100)
}
