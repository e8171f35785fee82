package worker_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

func numbers(rows ...int) enginetest.Range {
	return func(context.Context) ([]int, error) { return rows, nil }
}

func TestARivalsCommitHasTheRestOfARangeReadAgain(t *testing.T) {
	r := newRig(t)
	rival := once(func(ctx context.Context) error { // it has found no row 3
		return r.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			ref := ledger.StepRef{Ledger: ledger.Ledger{DB: r.DB}, Epoch: 1}
			if err := tx.GetContext(ctx, &ref.Step, `SELECT step_id FROM tranche_step`); err != nil {
				return err
			}
			return ref.Claim(ctx, tx, []ledger.Claim{{Seq: 1, Span: checkpoint.Span{Count: 3, LastKey: []byte{4}}}})
		})
	})
	hooks := tranche.ChunkHooks{Before: func(ctx context.Context, _ tranche.Chunk) error { return rival(ctx) }}
	_, err := r.Run(enginetest.Job(step{Reader: numbers(1, 2, 3, 4, 5, 6), ChunkHooks: hooks}), tuning{})
	require.NoError(t, err)
	assert.Equal(t, []int{5, 6}, r.Written())
}

func TestARangeThatCannotBeReadIsRetriedWithNoRecords(t *testing.T) {
	r := newRig(t)
	var retried recorder[int]
	busy := once(func(context.Context) error { return chunk.Retry(errors.New("busy")) })
	_, err := r.Run(enginetest.Job(step{
		Reader:     enginetest.Range(func(ctx context.Context) ([]int, error) { return []int{1, 2}, busy(ctx) }),
		ChunkHooks: tranche.ChunkHooks{OnRetry: func(_ context.Context, c tranche.Chunk, _ error) { retried.add(c.Records) }},
	}), tuning{})
	require.NoError(t, err)
	r.RequireExact(2)
	assert.Equal(t, []int{0}, retried.all())
}

// pair is a chunk.Partitioner with a record in each of two partitions.
type pair struct{ enginetest.Reader }

func (pair) Partitions(context.Context) ([]string, error) { return []string{"a", "bb"}, nil }

func (pair) ReadPartition(_ context.Context, name string, feed *chunk.Feed[int]) error {
	return feed.Item(len(name))
}

func TestAPausedPartitionKeepsItsSlot(t *testing.T) {
	r := newRig(t)
	var tried recorder[int]
	job := enginetest.Job(step{Reader: pair{}, Process: func(_ context.Context, n int) (int, error) {
		if tried.add(n) == 1 {
			return n, chunk.Retry(errors.New("busy"))
		}
		return n, nil
	}})
	m := r.Launch(r.Config(job, tuning{WorkersRead: true}))
	m.AwaitInFlight(t, 2)
	r.Serve(worker.Config{Concurrency: 1}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1, 2}, tried.all())
}

func TestNoMessageShowsAPositionOfAPartition(t *testing.T) {
	r := newPartsRig(t)
	testbed.Exec(t, r.DB, partsTable+`SELECT setval('parts_n_seq', 2147483646)`)
	for i, c := range []struct {
		writer chunk.Writer[part]
		want   string
	}{
		{sink.SQL[part]{Statement: `INSERT INTO parts (id, found) SELECT id, 'x' FROM generate_series(1, 2) id WHERE :id = 2`}, `partition bb record 1: sink.SQL: `},
		{sink.Table[part]{Name: "parts", Atomic: true}, `partition bb record 1: .* \(Failing row contains \(2, 1, 2, bad, 0, \[2,3\)\)\)`},
	} {
		_, err := r.Run(tranche.Job{Name: fmt.Sprint("parts", i), Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[int, part]{
				Name: "load", Reader: pair{}, Writer: c.writer,
				Process: func(_ context.Context, n int) (part, error) { return faultyPart(n, n-1), nil },
			}}, nil
		}}, tuning{WorkersRead: true})
		require.Error(t, err)
		assert.Regexp(t, c.want, err.Error())
		assert.NotContains(t, err.Error(), "6871947673")
	}
}

func TestTheRecordsOfARangeAreNotSoughtByPosition(t *testing.T) {
	r := newRig(t)
	_, err := r.Run(enginetest.Job(step{Reader: numbers(1, 2), Writer: unfinishable{}}), tuning{})
	require.ErrorContains(t, err, "not now")
	_, err = r.Run(enginetest.Job(step{}), tuning{})
	assert.ErrorContains(t, err, "the reader no longer reads by key")
}

type unfinishable struct{ enginetest.Writer }

func (unfinishable) Finish(context.Context, *chunk.Control) error { return errors.New("not now") }

// sectioned is a chunk.Partitioner whose records mean their header's length.
type sectioned struct{ enginetest.Reader }

func (sectioned) Partitions(context.Context) ([]string, error) { return []string{"all"}, nil }

func (sectioned) ReadPartition(_ context.Context, _ string, feed *chunk.Feed[int]) (err error) {
	for _, header := range []string{"a", "bb", "ccc"} {
		err = errors.Join(err, feed.Header(chunk.Header{Bytes: []byte(header)}), feed.Raw(chunk.Record{}))
	}
	return err
}

func (sectioned) Decode(_ context.Context, h chunk.Header) (func([]byte) (int, error), error) {
	return func([]byte) (int, error) { return len(h.Bytes), nil }, nil
}

func TestEachRecordOfAPartitionHasItsOwnHeader(t *testing.T) {
	r := newRig(t)
	_, err := r.Run(enginetest.Job(step{Reader: sectioned{}}), tuning{WorkersRead: true})
	require.NoError(t, err)
	r.RequireExact(3)
}
