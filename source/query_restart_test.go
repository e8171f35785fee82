package source_test

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker"
)

// runUpTo runs a job that fails at the number bad, one record at a time.
func runUpTo(rig *enginetest.Rig, reader chunk.Reader[int], bad int) error {
	_, err := rig.Run(enginetest.Job(enginetest.Step{Reader: reader, Process: func(_ context.Context, n int) (int, error) {
		if n == bad {
			return 0, errors.New("unlucky")
		}
		return n, nil
	}}), manager.Tuning{ChunkSize: 1, Window: 1, SkipLimit: "1"})
	return err
}

func TestQueryKeepsItsKeyOnceRecordsAreCommitted(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig := enginetest.New(t, url)
		testbed.Exec(t, rig.DB, numbers)
		by := func(key string) source.Query[int] {
			return source.Query[int]{SQL: "SELECT n, " + map[string]string{"up": "n AS up", "down": "6 - n AS down"}[key] + " FROM t", Key: []string{key}}
		}
		require.ErrorContains(t, runUpTo(rig, by("down"), 5), "unlucky")
		require.Empty(t, rig.Written())
		require.ErrorContains(t, runUpTo(rig, by("up"), 3), "unlucky")

		err := runUpTo(rig, by("down"), 0)
		require.ErrorIs(t, err, manager.ErrRefused)
		require.ErrorContains(t, err, "was (up) when records were committed, and is now (down). 2 records are in. Undo the change")

		require.NoError(t, runUpTo(rig, by("up"), 0))
		rig.RequireExact(5)
	})
}

func TestQueryCannotResumeRecordsThatHadNoKeys(t *testing.T) {
	rig := enginetest.New(t, testbed.SQLite(t))
	testbed.Exec(t, rig.DB, numbers)
	require.ErrorContains(t, runUpTo(rig, enginetest.Numbers(5), 3), "unlucky")

	err := runUpTo(rig, source.Query[int]{Table: "t"}, 0)
	require.ErrorIs(t, err, manager.ErrRefused)
	require.ErrorContains(t, err, "now reads by key")
	require.Equal(t, []int{1, 2}, rig.Written())
}

// rawQuery emits its numbers raw, but for 2, which it cannot read.
type rawQuery struct {
	enginetest.Reader
	query source.Query[int]
}

func (r rawQuery) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[int]) error {
	return r.query.ReadRange(ctx, keys, &chunk.Feed[int]{Keyed: func(key []byte, n int) error {
		record := chunk.Record{Bytes: []byte(strconv.Itoa(n)), Key: key}
		if n == 2 {
			return feed.Reject(record, errors.New("unreadable"))
		}
		return feed.Raw(record)
	}})
}

func TestARangeReaderMayEmitRawAndRejectedRecords(t *testing.T) {
	rig, reader := enginetest.New(t, testbed.SQLite(t)), rawQuery{query: source.Query[int]{Table: "t"}}
	testbed.Exec(t, rig.DB, numbers)
	require.ErrorContains(t, runUpTo(rig, reader, 3), "unlucky")
	require.NoError(t, runUpTo(rig, reader, 0))
	rig.RequireExact(5, 2)
}

func TestAnotherWorkerGoesOnWithARangeFromItsLastCommittedKey(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig, held := enginetest.New(t, url), make(chan struct{})
		testbed.Exec(t, rig.DB, `CREATE TABLE t (n int PRIMARY KEY);
			WITH RECURSIVE s(i) AS (SELECT 2 UNION ALL SELECT i + 2 FROM s WHERE i < 200) INSERT INTO t SELECT i FROM s`)
		hangingAt := func(stop int) tranche.Job {
			return enginetest.Job(enginetest.Step{Reader: source.Query[int]{Table: "t"}, Process: func(ctx context.Context, n int) (int, error) {
				if n == stop {
					held <- struct{}{}
					<-ctx.Done()
				}
				return n, ctx.Err()
			}})
		}
		m := rig.Launch(rig.Config(hangingAt(0), manager.Tuning{WorkersRead: true, Window: 1}))
		// The one range begins at 70. The second worker, being new, commits a chunk's worth of it first.
		for _, stop := range []int{70, 150} {
			w := rig.Serve(worker.Config{}, hangingAt(stop))
			enginetest.Receive(t, held)
			w.Cancel()
			require.NoError(t, w.Wait())
		}
		testbed.Exec(t, rig.DB, `DELETE FROM t WHERE n = 150; INSERT INTO t VALUES (71), (73), (151), (201)`)
		rig.Serve(worker.Config{}, hangingAt(0))
		_, err := m.Wait()
		require.NoError(t, err)
		require.Equal(t, testbed.Query[int](t, rig.DB, `SELECT n FROM t WHERE n NOT IN (71, 73) ORDER BY n`), rig.Written())
	})
}

func TestAWorkerWithAnotherSourceReadsNoRange(t *testing.T) {
	const fill = `CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 100)`
	rig, staging := enginetest.New(t, testbed.Postgres(t)), testbed.Open(t, testbed.Postgres(t))
	testbed.Exec(t, rig.DB, fill)
	testbed.Exec(t, staging, fill)
	reading := func(db *sqldb.DB, most int) tranche.Job {
		return enginetest.Job(enginetest.Step{Reader: source.Query[int]{DB: db.Pool().DB, SQL: "SELECT n FROM t WHERE n <= $1", Args: []any{most}, Key: []string{"n"}}})
	}
	m := rig.Launch(rig.Config(reading(rig.DB, 100), manager.Tuning{WorkersRead: true}))
	m.AwaitInFlight(t, 4+1)
	// As in another process, the workers must not find the manager's session.
	testbed.Exec(t, rig.DB, `UPDATE tranche_step SET context = replace(context, '".ranges":{"id":"', '".ranges":{"id":"other')`)
	for _, other := range []tranche.Job{reading(staging, 100), reading(rig.DB, 50)} {
		w := rig.Serve(worker.Config{}, other)
		enginetest.Await(t, "it hands the range back", func() bool { return w.Stats().HandedBack > 0 })
		w.Cancel()
		require.NoError(t, w.Wait())
	}
	rig.Serve(worker.Config{}, reading(rig.DB, 100))
	_, err := m.Wait()
	require.NoError(t, err)
	rig.RequireExact(100)
}
