package table_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func eachUpsert(t *testing.T, test func(t *testing.T, url string, w table.Writer)) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		for _, atomic := range []bool{false, true} {
			t.Run(fmt.Sprint("atomic=", atomic), func(t *testing.T) { test(t, url, writer(table.Upsert, atomic, "id", "v")) })
		}
	})
}

// Batches that interleave, share keys and run at once must not deadlock either:
// nothing here retries.
func TestLastRecordWinsAmongWorkers(t *testing.T) {
	eachUpsert(t, func(t *testing.T, url string, w table.Writer) {
		db := writertest.Open(t, url, keyed)
		step := start(t, db, w)
		random, want := rand.New(rand.NewPCG(1, 2)), map[int]string{}
		rows, positions := make([][]string, 24), make([][]int64, 24)
		for position := range int64(2400) {
			id, batch := random.IntN(150), random.IntN(len(rows))
			want[id] = fmt.Sprintf("%d|%d", id, position)
			rows[batch], positions[batch] = append(rows[batch], want[id]), append(positions[batch], position)
		}
		var group errgroup.Group
		group.SetLimit(6)
		for b := range rows {
			group.Go(func() error {
				return step.WriteAt(func(i int) int64 { return positions[b][i] }, lines(rows[b]...), nil)
			})
		}
		require.NoError(t, group.Wait())
		require.NoError(t, step.Finish())
		assert.ElementsMatch(t, slices.Collect(maps.Values(want)), contents(t, db))
	})
}

func TestEarlierBatchThatWaitsForALaterOneLoses(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), keyed)
	step := start(t, db, writer(table.Upsert, false, "id", "v"))
	var earlier errgroup.Group
	require.NoError(t, step.WriteAt(func(int) int64 { return 5 }, lines("2|later"), func() {
		earlier.Go(func() error { return step.Write(0, lines("1|earlier", "2|earlier")...) })
		require.Eventually(t, func() bool {
			return testbed.Get[bool](t, db, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid')`)
		}, time.Minute, 5*time.Millisecond)
	}))
	require.NoError(t, earlier.Wait())
	assert.Equal(t, []string{"1|earlier", "2|later"}, contents(t, db))
}

func TestLastItemOfARecordWins(t *testing.T) {
	eachUpsert(t, func(t *testing.T, url string, w table.Writer) {
		db := writertest.Open(t, url, keyed)
		step := start(t, db, w)
		require.NoError(t, step.WriteAt(func(int) int64 { return 0 }, lines("1|c", "1|a", "1|b"), nil))
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|b"}, contents(t, db))
	})
}

func TestKeysAreComparedAsTheTableDoes(t *testing.T) {
	eachUpsert(t, func(t *testing.T, url string, w table.Writer) {
		db := writertest.Open(t, url, `DROP TABLE IF EXISTS t`)
		testbed.Exec(t, db, testbed.Pick(db, `
			CREATE COLLATION IF NOT EXISTS nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);`, ``)+
			`CREATE TABLE t (id text COLLATE nocase, n numeric, v text, PRIMARY KEY (n, id))`)
		step := start(t, db, writer(w.Mode, w.Atomic, "id", "n", "v"))
		require.NoError(t, step.Write(1, lines("a|1.0|last")...))
		require.NoError(t, step.Write(0, lines("A|1.00|first")...))
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"last"}, testbed.Query[string](t, db, `SELECT v FROM t`))
	})
}

func TestPositionsFollowAnEditedInput(t *testing.T) {
	eachUpsert(t, func(t *testing.T, url string, w table.Writer) {
		db := writertest.Open(t, url, keyed)
		step := start(t, db, w)
		require.NoError(t, step.Write(2, lines("1|wins")...))
		require.NoError(t, step.Write(20, lines("2|loses")...))

		step.Control.Moves = []chunk.Move{{From: 2, To: 6, Count: 1}, {From: 20, To: 10, Count: 1}}
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(5, lines("1|loses")...))
		require.NoError(t, step.Write(11, lines("2|wins")...))
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|wins", "2|wins"}, contents(t, db))
	})
}

func TestUpsertIntoPartitionsWithAnIdentityKey(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `
		CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v text, kept text) PARTITION BY HASH (id);
		CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO t (v, kept) VALUES ('old', 'kept')`)
	require.NoError(t, start(t, db, writer(table.Upsert, false, "id", "v")).Write(0, lines("1|new", "3|added")...))
	assert.Equal(t, []string{"1newkept", "3added"}, testbed.Query[string](t, db, `SELECT concat(id, v, kept) FROM t ORDER BY id`))
}

func TestASupersededRecordIsStillChecked(t *testing.T) {
	eachUpsert(t, func(t *testing.T, url string, w table.Writer) {
		step := start(t, writertest.Open(t, url, `DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v text CHECK (v <> 'bad'))`), w)
		require.NoError(t, step.Write(1, lines("1|good")...))
		assert.ErrorContains(t, step.Write(0, lines("1|bad")...), "constraint")
	})
}
