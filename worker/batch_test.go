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
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"

	"github.com/tranche/tranche"
)

type (
	results   = []chunk.Result[int]
	batchFunc = func(context.Context, []int) (results, error)
)

var errBusy, errUnwelcome = errors.New("busy"), errors.New("unwelcome")

// judging is a batch processor that notes its calls, and passes each number on with its verdict.
func judging(calls *recorder[[]int], verdict func(n int) error) batchFunc {
	return func(_ context.Context, numbers []int) (all results, _ error) {
		calls.add(numbers)
		for _, n := range numbers {
			all = append(all, chunk.Result[int]{Item: n, Err: verdict(n)})
		}
		return all, nil
	}
}

func sizesOf(calls [][]int) (sizes []int) {
	for _, call := range calls {
		sizes = append(sizes, len(call))
	}
	return sizes
}

func TestABatchIsProcessedOnceWhateverIsRejected(t *testing.T) {
	r := newRig(t)
	testbed.Exec(t, r.DB, `DROP TABLE numbers; CREATE TABLE numbers (n bigint CHECK (n % 100 <> 70))`)
	var calls recorder[[]int]
	result, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(500), ChunkSize: 100, SkipLimit: "10", ProcessBatch: judging(&calls, func(n int) error {
		return map[int]error{20: chunk.Reject(errUnwelcome), 30: chunk.ErrFilter}[n%100]
	})}), tuning{})
	require.NoError(t, err)
	assert.Equal(t, []int{100, 100, 100, 100, 100}, sizesOf(calls.all()))
	assert.Equal(t, []int64{485, 5, 10}, []int64{result.Written, result.Filtered, result.Rejected})
	r.RequireExact(500, 20, 30, 70, 120, 130, 170, 220, 230, 270, 320, 330, 370, 420, 430, 470)
}

func TestOnlyTheRecordsThatAskAreProcessedAgain(t *testing.T) {
	r := newRig(t)
	var calls recorder[[]int]
	var waits recorder[time.Duration]
	judge := judging(&calls, func(n int) error {
		if len(calls.all()) > 1 {
			return nil
		}
		return map[int]error{3: chunk.Retry(errBusy), 4: chunk.Reject(errUnwelcome), 5: chunk.RetryAfter(time.Millisecond, errBusy)}[n]
	})
	_, err := r.Run(enginetest.Job(step{
		Reader: enginetest.Lines("1", "two", "3", "4", "5", "6", "seven"), ChunkSize: 6, SkipLimit: "3",
		ProcessBatch: func(ctx context.Context, numbers []int) (results, error) {
			all, _ := judge(ctx, slices.Clone(numbers))
			if clear(numbers); len(calls.all()) == 2 {
				return nil, chunk.Retry(errBusy)
			}
			return all, nil
		},
		ChunkHooks: tranche.ChunkHooks{OnRetry: func(_ context.Context, _ tranche.Chunk, cause error) {
			asked, _ := errors.AsType[*errs.Transient](cause)
			waits.add(asked.Wait)
		}},
	}), tuning{})
	require.NoError(t, err)
	assert.Equal(t, [][]int{{1, 3, 4, 5, 6}, {3, 5}, {3, 5}}, calls.all())
	assert.Equal(t, []time.Duration{time.Millisecond, 0}, waits.all())
	assert.Equal(t, []reject{{2, "read", "two"}, {4, "process", "4"}, {7, "read", "seven"}}, rejects(t, r))
	r.RequireExact(7, 2, 4, 7)
}

// A busyParser asks for a retry of the first record that it is given.
type busyParser struct {
	enginetest.Reader
	asked *atomic.Bool
}

func (p busyParser) Decode(context.Context, chunk.Header) (func([]byte) (int, error), error) {
	return func(raw []byte) (int, error) {
		if !p.asked.Swap(true) {
			return 0, chunk.Retry(errBusy)
		}
		return strconv.Atoi(string(raw))
	}, nil
}

func TestAParserThatAsksIsCalledAgainForABatch(t *testing.T) {
	r := newRig(t)
	var calls recorder[[]int]
	reader := busyParser{enginetest.Numbers(3), new(atomic.Bool)}
	_, err := r.Run(enginetest.Job(step{Reader: reader, ProcessBatch: judging(&calls, func(int) error { return nil })}), tuning{RetryLimit: 1})
	require.NoError(t, err)
	assert.Equal(t, [][]int{{2, 3}, {1}}, calls.all())
	r.RequireExact(3)
}

func TestABatchThatFailsRejectsNothing(t *testing.T) {
	r := newRig(t)
	returning := func(all results, err error) batchFunc {
		return func(context.Context, []int) (results, error) { return all, err }
	}
	for want, process := range map[string]batchFunc{
		"lines 1 to 2: ProcessBatch returned 1 results for 2 records": returning(results{{Item: 1}}, nil),
		"lines 1 to 2: ProcessBatch returned 3 results for 2 records": returning(make(results, 3), nil),
		"lines 1 to 2: ProcessBatch: unwelcome; its own error cannot": returning(nil, chunk.Reject(errUnwelcome)),
		"lines 1 to 2: ProcessBatch: record filtered; its own error":  returning(nil, chunk.ErrFilter),
		"lines 1 to 2: unwelcome":                                     returning(make(results, 2), errUnwelcome),
		"line 2: unwelcome":                                           returning(results{{Item: 1}, {Err: errUnwelcome}}, nil),
		"line 2: busy (attempt 1,":                                    returning(results{{Item: 1}, {Err: chunk.Retry(errBusy)}}, nil),
		"lines 1 to 2: panic: oh":                                     func(context.Context, []int) (results, error) { panic("oh") },
	} {
		_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(2), SkipLimit: "9", ProcessBatch: process}), tuning{RetryLimit: -1})
		require.ErrorContains(t, err, want)
	}
	assert.Empty(t, r.Written())
	assert.Empty(t, rejects(t, r))
}

func TestASlowBatchIsCommittedInPartsAndItsLateVerdictsAreDropped(t *testing.T) {
	r := newRig(t)
	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(4), SkipLimit: "4", ProcessBatch: func(ctx context.Context, numbers []int) (results, error) {
		if len(numbers) == 4 {
			<-ctx.Done()
		}
		return judging(new(recorder[[]int]), func(int) error { return chunk.Reject(ctx.Err()) })(ctx, numbers)
	}}), tuning{ChunkTimeout: shortTimeout})
	require.NoError(t, err)
	r.RequireExact(4)
}

type onePartition struct{ enginetest.Reader }

func (onePartition) Partitions(context.Context) ([]string, error) { return []string{"all"}, nil }

func (p onePartition) ReadPartition(ctx context.Context, _ string, feed *chunk.Feed[int]) error {
	return p.Read(ctx, feed)
}

func TestABatchFromAPartitionKeepsToTheChunkSize(t *testing.T) {
	r := newRig(t)
	var calls recorder[[]int]
	_, err := r.Run(enginetest.Job(step{Reader: onePartition{enginetest.Numbers(45)}, ProcessBatch: judging(&calls, func(int) error { return nil })}), tuning{WorkersRead: true})
	require.NoError(t, err)
	assert.Equal(t, []int{10, 10, 10, 10, 5}, sizesOf(calls.all()))
	r.RequireExact(45)
}
