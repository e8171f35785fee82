package manager_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker"
)

// ranges is a chunk.Partitioner. A name such as 1-20 stands for those numbers.
type ranges struct {
	names []string
	// before, if set, is called for each number, and may replace it.
	before func(ctx context.Context, n *int) error

	mu     sync.Mutex
	opened []string
	whole  atomic.Bool
}

func rangesOf(names string) *ranges { return &ranges{names: strings.Fields(names)} }

func (r *ranges) Partitions(context.Context) ([]string, error) { return r.names, nil }

func (r *ranges) ReadPartition(ctx context.Context, name string, feed *chunk.Feed[int]) error {
	r.mu.Lock()
	r.opened = append(r.opened, name)
	r.mu.Unlock()
	from, to, _ := strings.Cut(name, "-")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	for i := first; i <= last; i++ {
		n := i
		if r.before != nil {
			if err := r.before(ctx, &n); err != nil {
				return err
			}
		}
		if err := feed.Item(n); err != nil {
			return err
		}
	}
	return nil
}

func (r *ranges) Read(ctx context.Context, feed *chunk.Feed[int]) (err error) {
	r.whole.Store(true)
	for i := 0; i < len(r.names) && err == nil; i++ {
		err = r.ReadPartition(ctx, r.names[i], feed)
	}
	return err
}

// refusing is a writer for which n is a bad record.
func refusing(n int) enginetest.Writer {
	return func(_ context.Context, batch *chunk.Batch[int]) error {
		if i := slices.Index(batch.Items, n); i >= 0 {
			return chunk.RejectItem(i, errors.New("unlucky"))
		}
		return nil
	}
}

var onWorkers = manager.Tuning{WorkersRead: true}

func TestWorkersReadPartitionsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for _, asked := range []bool{false, true} {
		testbed.EachDatabase(t, func(t *testing.T, url string) {
			r, reader := enginetest.New(t, url), rangesOf("1-0 1-35 36-40 41-0 41-100 101-0")
			job := enginetest.Job(enginetest.Step{Reader: reader})
			r.Serve(worker.Config{}, job)
			m := r.Launch(r.Config(job, manager.Tuning{WorkersRead: asked}))
			_, err := m.Wait()
			require.NoError(t, err)
			r.RequireExact(100)
			assert.Equal(t, !asked, reader.whole.Load())
			assert.ElementsMatch(t, reader.names, reader.opened)
			assert.Equal(t, [2]int64{100, 100}, [2]int64{m.Progress().Steps[0].Done, m.Progress().Steps[0].Total})
			assert.Equal(t, 100, testbed.Get[int](t, r.DB, `SELECT max(watermark) FROM tranche_checkpoint`))
		})
	}
}

func TestARestartReadsOnlyUnfinishedPartitions(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r := enginetest.New(t, url)
		// With one record to a chunk, no transaction takes all that lie before the bad one.
		_, err := r.Run(enginetest.Job(enginetest.Step{Reader: rangesOf("1-5 6-260 261-270"), Writer: refusing(220), ChunkSize: 1}), onWorkers)
		require.ErrorContains(t, err, "partition 6-260 record 215: unlucky")

		for names, problem := range map[string]string{"0-0 1-5 6-260 261-270": "new ones may only follow", "1-5": "new ones may only follow", "1-5 6-260 261-270 1-5": "twice"} {
			_, err := r.Run(enginetest.Job(enginetest.Step{Reader: rangesOf(names)}), onWorkers)
			require.ErrorIs(t, err, manager.ErrRefused)
			require.ErrorContains(t, err, problem)
		}
		_, err = r.Run(enginetest.Job(enginetest.Step{}), onWorkers)
		require.ErrorContains(t, err, "no longer has partitions")

		changed := rangesOf("1-5 6-260 261-270")
		changed.before = func(_ context.Context, n *int) error { *n++; return nil }
		_, err = r.Run(enginetest.Job(enginetest.Step{Reader: changed}), onWorkers)
		require.ErrorContains(t, err, "are no longer what the reader gives")

		longer := rangesOf("1-5 6-260 261-270 271-300")
		_, err = r.Run(enginetest.Job(enginetest.Step{Reader: longer}), manager.Tuning{})
		require.NoError(t, err)
		r.RequireExact(300)
		assert.ElementsMatch(t, []string{"6-260", "271-300"}, longer.opened)
	})
}

func TestAStepThatBeganWithoutPartitionsGoesOnSo(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	_, err := r.Run(enginetest.Job(enginetest.Step{Reader: rangesOf("1-50 51-100"), Writer: refusing(55)}), manager.Tuning{Window: 1})
	require.Error(t, err)
	reader := rangesOf("1-50 51-100")
	_, err = r.Run(enginetest.Job(enginetest.Step{Reader: reader}), onWorkers)
	require.NoError(t, err)
	r.RequireExact(100)
	assert.True(t, reader.whole.Load())
}

func TestAPartitionIsLeftToAWorkerThatReachesIt(t *testing.T) {
	t.Parallel()
	r, blind := enginetest.New(t, testbed.Postgres(t)), rangesOf("1-50 51-100")
	blind.before = func(context.Context, *int) error { return fmt.Errorf("no such share: %w", fs.ErrNotExist) }
	job := enginetest.Job(enginetest.Step{Reader: rangesOf("1-50 51-100")})
	w := r.Serve(worker.Config{}, enginetest.Job(enginetest.Step{Reader: blind}))
	m := r.Launch(r.Config(job, onWorkers))
	enginetest.Await(t, "it hands one back", func() bool { return w.Stats().HandedBack > 0 })
	r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestAPartitionThatHangsIsReadAgainFromItsCommittedRecords(t *testing.T) {
	t.Parallel()
	r, reader := enginetest.New(t, testbed.Postgres(t)), rangesOf("1-30000")
	var hung atomic.Bool
	reader.before = func(ctx context.Context, n *int) error {
		if *n == 25_000 && !hung.Swap(true) {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	_, err := r.Run(enginetest.Job(enginetest.Step{Reader: reader, ChunkSize: 1000}), manager.Tuning{WorkersRead: true, ChunkTimeout: 2 * time.Second})
	require.NoError(t, err)
	r.RequireExact(30_000)
	assert.Len(t, reader.opened, 2)
}

type row struct{ N int }

// files is a chunk.Partitioner whose partitions are CSV files.
type files struct{ source.CSV[row] }

func (f files) Partitions(context.Context) ([]string, error) { return filepath.Glob(f.Path) }

func (f files) ReadPartition(ctx context.Context, name string, feed *chunk.Feed[row]) error {
	f.Path = name
	return f.Read(ctx, feed)
}

func TestAPartitionMayBeAFileThatIsMended(t *testing.T) {
	t.Parallel()
	r, folder := enginetest.New(t, testbed.Postgres(t)), t.TempDir()
	run := func(middle string) error {
		for name, text := range map[string]string{"a.csv": "n\n", "b.csv": middle, "c.csv": "x;n\na;4\nb;5\n"} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		}
		_, err := r.Run(tranche.Job{Name: "count", Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[row, int]{
				Name: "copy", Reader: files{source.CSV[row]{Path: filepath.Join(folder, "*.csv")}}, Writer: enginetest.Writer(nil), ChunkSize: 1,
				Process: func(_ context.Context, in row) (int, error) { return in.N, nil },
			}}, nil
		}}, manager.Tuning{WorkersRead: true, Window: 1})
		return err
	}
	require.ErrorContains(t, run("n,m\n1,7\ntwo,8\n3,9\n"), "b.csv line 3")
	require.ErrorContains(t, run("m,n\n1,7\n2,8\n3,9\n"), "are no longer what the reader gives")
	require.NoError(t, run("n,m\n1,7\n2,8\n3,9\n"))
	r.RequireExact(5)
}

func TestAnEmptyRangeBindsARestartToNothing(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.SQLite(t))
	table := func(rows ...int) enginetest.Range { return func(context.Context) ([]int, error) { return rows, nil } }
	_, err := r.Run(enginetest.Job(enginetest.Step{Reader: table(), Writer: unfinished{}}), onWorkers)
	require.ErrorContains(t, err, "not yet")
	_, err = r.Run(enginetest.Job(enginetest.Step{Reader: table(1, 2)}), onWorkers)
	require.NoError(t, err)
	r.RequireExact(2)
}

type unfinished struct{ enginetest.Writer }

func (unfinished) Finish(context.Context, *chunk.Control) error { return errors.New("not yet") }

func TestAnItemsKeyOutlastsARestart(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.SQLite(t))
	var keys sync.Map
	noting := func(bad int) enginetest.Writer {
		return func(ctx context.Context, batch *chunk.Batch[int]) error {
			for i, n := range batch.Items {
				first, _ := keys.LoadOrStore(n, batch.Key(i))
				assert.Equal(t, first, batch.Key(i), n)
			}
			return refusing(bad)(ctx, batch)
		}
	}
	_, err := r.Run(enginetest.Job(enginetest.Step{Reader: rangesOf("1-5 6-260"), Writer: noting(220), ChunkSize: 1}), onWorkers)
	require.Error(t, err)
	_, err = r.Run(enginetest.Job(enginetest.Step{Reader: rangesOf("1-5 6-260"), Writer: noting(0)}), onWorkers)
	require.NoError(t, err)
}
