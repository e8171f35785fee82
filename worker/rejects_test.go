package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/worker"
)

type reject struct {
	Line   int    `db:"line"`
	Phase  string `db:"phase"`
	Record string `db:"record"`
}

func rejects(t *testing.T, r *enginetest.Rig) []reject {
	return testbed.Query[reject](t, r.DB, `SELECT line, phase, record FROM tranche_reject ORDER BY line`)
}

func TestRejectsKeepTheirPhaseLineAndBytes(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		testbed.Exec(t, r.DB, `DROP TABLE numbers; CREATE TABLE numbers (n bigint CHECK (n <> 5))`)
		result, err := r.Run(enginetest.Job(step{
			Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
				return errors.Join(
					enginetest.Lines("1", "\x00\xff'", " 3", "4", "5 ", "", "7")(ctx, feed),
					feed.Reject(chunk.Record{Line: 8, Bytes: []byte(`"open`)}, errors.New("unclosed\x00quote")),
					feed.Reject(chunk.Record{Line: 9}, errors.New("nothing there")),
				)
			}),
			Process: func(_ context.Context, n int) (int, error) {
				return n, map[int]error{3: chunk.Reject(errors.New("three")), 4: chunk.ErrFilter}[n]
			},
		}), tuning{SkipLimit: "6"})
		require.NoError(t, err)
		assert.Equal(t, []int64{9, 2, 1, 6}, []int64{result.Read, result.Written, result.Filtered, result.Rejected})
		assert.Equal(t, []reject{
			{2, "read", "\x00\xff'"}, {3, "process", " 3"}, {5, "write", "5 "}, {6, "read", ""}, {8, "read", `"open`}, {9, "read", ""},
		}, rejects(t, r))
		assert.Equal(t, "4 1 1", testbed.Get[string](t, r.DB, `SELECT read_skip_count || ' ' || process_skip_count || ' ' || write_skip_count FROM batch_step_execution`))
		r.RequireExact(9, 2, 3, 4, 5, 6, 8, 9)
	})
}

func TestBadRecordsAreSingledOut(t *testing.T) {
	t.Parallel()
	bad := []int{1, 17, 18, 50, 51, 100}
	for name, blame := range map[string]func(culprit int, err error) error{
		"unnamed":      func(_ int, err error) error { return chunk.Reject(err) },
		"named":        chunk.RejectItem,
		"misnamed":     func(i int, err error) error { return chunk.RejectItem(i+1, err) },
		"out of range": func(_ int, err error) error { return chunk.RejectItem(1<<40, err) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			_, err := r.Run(enginetest.Job(step{ChunkSize: 50, Writer: enginetest.Writer(func(_ context.Context, batch *chunk.Batch[int]) error {
				if i := slices.IndexFunc(batch.Items, func(n int) bool { return slices.Contains(bad, n) }); i >= 0 {
					return blame(i, errors.New("unwelcome"))
				}
				return nil
			})}), tuning{SkipLimit: "6"})
			require.NoError(t, err)
			r.RequireExact(100, bad...)
			assert.Equal(t, bad, testbed.Query[int](t, r.DB, `SELECT line FROM tranche_reject ORDER BY line`))
		})
	}
}

func TestAConstraintThatWaitsForCommitRejectsOneRecord(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		testbed.Exec(t, r.DB, `DROP TABLE numbers; CREATE TABLE known (n bigint PRIMARY KEY); INSERT INTO known VALUES (1), (2), (4);
			CREATE TABLE numbers (n bigint REFERENCES known DEFERRABLE INITIALLY DEFERRED)`)
		_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(4)}), tuning{SkipLimit: "1"})
		require.NoError(t, err)
		r.RequireExact(4, 3)
		assert.Equal(t, []reject{{3, "write", "3"}}, rejects(t, r))
	})
}

func TestTheSkipLimitHoldsOverChunksAndExecutions(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		job := enginetest.Job(step{Process: func(_ context.Context, n int) (int, error) {
			if n%10 == 5 {
				return 0, chunk.Reject(errors.New("ends in five"))
			}
			return n, nil
		}})
		for _, limit := range []int{0, 1, 4} {
			_, err := r.Run(job, tuning{SkipLimit: fmt.Sprint(limit)})
			require.ErrorContains(t, err, "ends in five")
			require.ErrorContains(t, err, "allow rejects with SkipLimit")
			assert.Len(t, rejects(t, r), limit)
		}
		_, err := r.Run(job, tuning{SkipLimit: "10"})
		require.NoError(t, err)
		r.RequireExact(100, 5, 15, 25, 35, 45, 55, 65, 75, 85, 95)
		assert.Len(t, rejects(t, r), 10)
	})
}

// runWaiting runs a job whose 100 chunks of one record all wait for one slot.
func runWaiting(t *testing.T, r *enginetest.Rig, writer enginetest.Writer) error {
	job := enginetest.Job(step{ChunkSize: 1, Writer: writer})
	m := r.Launch(r.Config(job, tuning{ShutdownTimeout: enginetest.Timeout}))
	m.AwaitInFlight(t, 100)
	w := r.Serve(worker.Config{Concurrency: 1}, job)
	_, err := m.Wait()
	w.Stop()
	require.NoError(t, w.Wait())
	return err
}

func TestWaitingChunksShareATransactionAndGoSinglyAfterAnError(t *testing.T) {
	r := newRig(t)
	var batches recorder[[]int]
	var doomed int
	err := runWaiting(t, r, func(_ context.Context, batch *chunk.Batch[int]) error {
		if batches.add(batch.Items); doomed == 0 && len(batch.Items) > 1 {
			doomed = batch.Items[1]
		}
		if slices.Contains(batch.Items, doomed) {
			return errors.New("doomed")
		}
		return nil
	})
	all := batches.all()
	shared := slices.IndexFunc(all, func(items []int) bool { return len(items) > 1 })
	require.GreaterOrEqual(t, shared, 0, "no transaction was shared")
	require.ErrorContains(t, err, fmt.Sprintf("line %d: doomed", doomed))
	assert.IsIncreasing(t, all[shared])
	for i, n := range all[shared] {
		assert.Equal(t, []int{n}, all[shared+1+i])
	}
	assert.Equal(t, 99, testbed.Get[int](t, r.DB, `SELECT commit_count FROM batch_step_execution`))
	_, err = r.Run(enginetest.Job(step{}), tuning{})
	require.NoError(t, err)
	r.RequireExact(100)
}
