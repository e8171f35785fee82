package worker_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

// barrier returns a function whose first two callers wait for each other.
func barrier() func() {
	var arrived atomic.Int64
	var both sync.WaitGroup
	both.Add(2)
	return func() {
		if arrived.Add(1) <= 2 {
			both.Done()
			both.Wait()
		}
	}
}

func TestADeadlockBetweenAStepsChunksUsesNoRetry(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	testbed.Exec(t, r.DB, `CREATE TABLE totals (id int, n int); INSERT INTO totals VALUES (1, 0), (2, 0)`)
	meet := barrier()
	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(2), ChunkSize: 1, Writer: enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) error {
		for _, id := range []int{batch.Items[0], 3 - batch.Items[0]} {
			if _, err := batch.Tx.ExecContext(ctx, `UPDATE totals SET n = n + 1 WHERE id = $1`, id); err != nil {
				return err
			}
			meet()
		}
		return nil
	})}), tuning{RetryLimit: -1})
	require.NoError(t, err)
	r.RequireExact(2)
	assert.Equal(t, []int{2, 2}, testbed.Query[int](t, r.DB, `SELECT n FROM totals`))
	assert.Equal(t, 1, testbed.Get[int](t, r.DB, `SELECT rollback_count FROM batch_step_execution`))
}

func TestRepeatedKeysAreRejectedOnceEach(t *testing.T) {
	t.Parallel()
	const keys, repeats = 4900, 100
	var lines []string
	for i := range keys + repeats {
		lines = append(lines, strconv.Itoa(i%keys+1))
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	type row struct {
		N int `db:"n"`
	}
	for name, staged := range map[string]bool{"direct": false, "atomic": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := enginetest.New(t, testbed.Postgres(t))
			testbed.Exec(t, r.DB, `ALTER TABLE numbers ADD PRIMARY KEY (n)`)
			job := tranche.Job{Name: "load", Steps: func(tranche.Params) ([]tranche.Step, error) {
				return []tranche.Step{tranche.ChunkStep[int, row]{
					Name: "load", ChunkSize: 500, Reader: enginetest.Lines(lines...), Writer: sink.Table[row]{Name: "numbers", Atomic: staged},
					Process: func(_ context.Context, n int) (row, error) { return row{n}, nil },
				}}, nil
			}}
			r.Serve(worker.Config{}, job)
			result, err := r.Run(job, tuning{SkipLimit: "1000", RetryLimit: -1})
			require.NoError(t, err)
			assert.EqualValues(t, repeats, result.Rejected)
			assert.Len(t, r.Written(), keys)
		})
	}
}

func TestChunksWithRefusalsAloneStayParallel(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	testbed.Exec(t, r.DB, `ALTER TABLE numbers ADD CHECK (n % 10 <> 0)`)
	meet := barrier() // only a piece without the refused record gets that far
	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(20), Writer: enginetest.Writer(func(context.Context, *chunk.Batch[int]) error {
		meet()
		return nil
	})}), tuning{SkipLimit: "2", ChunkTimeout: time.Hour})
	require.NoError(t, err)
	r.RequireExact(20, 10, 20)
}

func TestAWaitForOtherTransactionsIsNotHeldAgainstAChunk(t *testing.T) {
	r := newRig(t)
	const timeout = 2 * time.Second
	// SQLite takes them one at a time, and together they outlast the timeout.
	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(4), ChunkSize: 1, Writer: enginetest.Writer(func(context.Context, *chunk.Batch[int]) error {
		time.Sleep(timeout / 3)
		return nil
	})}), tuning{ChunkTimeout: timeout, RetryLimit: -1})
	require.NoError(t, err)
	r.RequireExact(4)
}
