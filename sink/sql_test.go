package sink_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

func rejectedItem(t *testing.T, err error) int {
	t.Helper()
	rejection, ok := errors.AsType[*errs.Rejection](err)
	require.True(t, ok, "not a rejection: %v", err)
	return rejection.Item
}

func TestTableMatchesFieldsToColumns(t *testing.T) {
	type customer struct {
		CustomerID int
		FullName   string `db:"name"`
		Twice      int
	}
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE t (name text, "Customer Id" int, twice int GENERATED ALWAYS AS ("Customer Id" * 2) STORED)`)
		require.NoError(t, writertest.Start[customer](t, db, sink.Table[customer]{Name: "t"}).Write(0, customer{4, "a", 0}))
		assert.Equal(t, "a8", testbed.Get[string](t, db, `SELECT name || twice FROM t`))
		assert.ErrorContains(t, writertest.New[note](t, db, sink.Table[note]{Name: "t"}).Launch(), `no column "id" for field ID`)
		assert.ErrorIs(t, writertest.New[note](t, db, sink.Table[note]{}).Launch(), errs.ErrUsage)
	})
}

func TestSQL(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE t (id int, text text CHECK (text <> 'bad:x')); INSERT INTO t VALUES (1, ''), (2, '')`)
		step := writertest.Start[note](t, db, sink.SQL[note]{Statement: `UPDATE t SET text = :text || ':x' WHERE id = :ID`, MustAffect: true})
		assert.Equal(t, 1, rejectedItem(t, step.Write(0, notes("a", "bad")...)))
		assert.Equal(t, 2, rejectedItem(t, step.Write(0, notes("a", "b", "no row")...)))
		require.NoError(t, step.Write(0, notes("'; --", "b")...))
		assert.Equal(t, []string{"'; --:x", "b:x"}, testbed.Query[string](t, db, `SELECT text FROM t ORDER BY id`))

		assert.ErrorContains(t, writertest.New[note](t, db, sink.SQL[note]{Statement: `SELECT :nope`}).Launch(), "no field for :nope; it has id, text")
	})
}

func TestAllKeepsItsWritersApart(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE last (id int, text text CHECK (text <> 'bad'))`)
		folder, key := t.TempDir(), []string{"id"}
		step := writertest.Start[note](t, db, sink.All[note]{
			sink.Table[note]{Name: "a", Mode: sink.Upsert, Key: key},
			sink.File[note]{Path: filepath.Join(folder, "a.csv")},
			sink.All[note]{sink.Table[note]{Name: "b", Mode: sink.Upsert, Key: key}, sink.File[note]{Path: filepath.Join(folder, "b.jsonl")}},
			sink.Table[note]{Name: "last", Atomic: true},
		})
		rejectedItem(t, step.Write(0, notes("x", "bad")...))
		require.NoError(t, step.Write(0, notes("a")...))
		require.NoError(t, step.Launch())
		require.NoError(t, step.Finish())

		assert.Equal(t, []string{"a", "a", "a"}, testbed.Query[string](t, db, `SELECT text FROM a UNION ALL SELECT text FROM b UNION ALL SELECT text FROM last`))
		assert.Equal(t, "id,The Text\n1,a\n", readFile(t, filepath.Join(folder, "a.csv")))
		assert.JSONEq(t, `{"id":1,"text":"a"}`, readFile(t, filepath.Join(folder, "b.jsonl")))
		assert.Empty(t, writertest.Helpers(t, db))
	})
}

func TestAllRefusesWhatWouldRepeatItems(t *testing.T) {
	db, folder := writertest.Open(t, testbed.SQLite(t)), t.TempDir()
	table := sink.Table[note]{Name: "a"}
	call := sink.Call[note](func(context.Context, *chunk.Batch[note]) error { return nil })
	assert.ErrorContains(t, writertest.New[note](t, db, sink.All[note]{table, call}).Launch(), "outside the transaction")

	step := writertest.Start[note](t, db, sink.All[note]{table, sink.File[note]{Path: filepath.Join(folder, "a.csv")}})
	require.NoError(t, step.Write(0, notes("a")...))
	require.NoError(t, os.Remove(filesIn(t, folder)[0]))
	assert.ErrorContains(t, step.Launch(), "would repeat 1 records")
}

func TestAllGivesEachWriterTheItemsInInputOrder(t *testing.T) {
	var seen [][]int
	reversing := sink.Func[int](func(_ context.Context, batch *chunk.Batch[int]) error {
		seen = append(seen, slices.Clone(batch.Items))
		slices.Reverse(batch.Items)
		batch.Items = batch.Items[:1]
		return nil
	})
	require.NoError(t, sink.All[int]{reversing, reversing}.Write(t.Context(), &chunk.Batch[int]{Items: []int{1, 2, 3}}))
	assert.Equal(t, [][]int{{1, 2, 3}, {1, 2, 3}}, seen)
}
