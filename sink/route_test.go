package sink_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

type routes = map[string]chunk.Writer[note]

func byText(writers routes) chunk.Writer[note] {
	return sink.Route(func(n note) string { return *n.Text }, writers)
}

func unchanged[T any](item T) (T, error) { return item, nil }

func TestRouteAndMapKeepEachItemsIdentity(t *testing.T) {
	var seen []string
	record := sink.Call[int](func(_ context.Context, batch *chunk.Batch[int]) error {
		for i, id := range batch.Items {
			if id == 0 {
				return chunk.RejectItem(i, errors.New("no id"))
			}
			seen = append(seen, fmt.Sprint(id, " ", batch.Position(i), " ", batch.Key(i)))
		}
		return nil
	})
	ids := sink.Map(func(n note) (int, error) {
		if n.ID < 0 {
			return 0, errors.New("negative")
		}
		return n.ID, nil
	}, record)
	writer := byText(routes{"a": ids, "b": ids, "idle": sink.Call[note](nil)})
	assert.Implements(t, (*chunk.External)(nil), writer)
	require.NoError(t, chunkstep.CheckWriter(writer))

	step := writertest.Start(t, writertest.Open(t, testbed.SQLite(t)), writer)
	require.NoError(t, step.Write(10, notes("b", "a", "b")...))
	assert.Equal(t, []string{"2 11 key-11", "1 10 key-10", "3 12 key-12"}, seen)

	for want, bad := range map[string]note{"no id": {0, new("b")}, "negative": {-1, new("b")}, `no writer for the key "c", only for ["a" "b" "idle"]`: {1, new("c")}} {
		err := step.Write(0, append(notes("a", "b", "a"), bad)...)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, 3, rejectedItem(t, err))
	}
}

// Each route's service has a verdict on every item, or stops at the first bad one, or names none.
func TestExternalRoutesSettleOnlyWhatIsWrittenOrRejected(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		keys := rapid.SliceOfN(rapid.IntRange(0, 2), 1, 10).Draw(r, "keys")
		bad := rapid.SliceOfN(rapid.Bool(), len(keys), len(keys)).Draw(r, "bad")
		manners := rapid.SliceOfN(rapid.SampledFrom([]string{"all", "first", "none"}), 3, 3).Draw(r, "manners")
		written := map[int]bool{}
		service := sink.Call[int](func(_ context.Context, batch *chunk.Batch[int]) (err error) {
			for i, item := range batch.Items {
				batch.Settled = i + 1
				switch manner := manners[keys[item]]; {
				case !bad[item]:
					written[item] = true
				case manner == "all":
					err = errors.Join(err, chunk.RejectItem(i, errors.New("bad")))
				case manner == "first":
					return chunk.RejectItem(i, errors.New("bad"))
				default:
					batch.Settled = i
					return chunk.Reject(errors.New("bad"))
				}
			}
			return err
		})
		writer := sink.Route(func(item int) int { return keys[item] }, map[int]chunk.Writer[int]{0: service, 1: sink.Map(unchanged[int], service), 2: service})
		batch := &chunk.Batch[int]{}
		for item := range keys {
			batch.Items = append(batch.Items, item)
		}
		err := writer.Write(jobctx.With(t.Context(), jobctx.Scope{StepWriter: reflect.TypeOf(writer)}), batch)
		require.Equal(r, slices.Contains(bad, true), err != nil)

		rejected := map[int]bool{}
		named, _ := errs.NamedRejections(err, len(keys))
		for _, rejection := range named {
			require.True(r, bad[rejection.Item])
			rejected[rejection.Item] = true
		}
		for item := range batch.Settled {
			require.NotEqual(r, written[item], rejected[item], "item %d", item)
		}
		if err != nil && !slices.Contains(manners, "first") && !slices.Contains(manners, "none") {
			require.Equal(r, len(keys), batch.Settled)
		}
	})
}

func TestARouteMayGetNoItems(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE idle (id int, text text); INSERT INTO idle VALUES (1, 'old')`)
		folder := t.TempDir()
		step := writertest.Start(t, db, byText(routes{
			"a": sink.Table[note]{Name: "a"},
			"b": sink.All[note]{textOfNotes(filepath.Join(folder, "b")), byText(routes{"b": sink.Table[note]{Name: "b"}, "c": textOfNotes(filepath.Join(folder, "c"))})},
			"i": sink.Table[note]{Name: "idle", Mode: sink.Truncate},
		}))
		require.NoError(t, step.Write(0, notes("b", "a", "b")...))
		require.NoError(t, step.Launch(), "a table that is empty has not been emptied")

		testbed.Exec(t, db, `DELETE FROM a`)
		require.ErrorContains(t, step.Launch(), "table a has been emptied")
		testbed.Exec(t, db, `INSERT INTO a VALUES (2, 'a')`)
		require.NoError(t, step.Launch())
		require.NoError(t, step.Finish())

		for table, want := range map[string][]int{"a": {2}, "b": {1, 3}, "idle": nil} {
			assert.ElementsMatch(t, want, testbed.Query[int](t, db, `SELECT id FROM `+table), table)
		}
		assert.Equal(t, "[2 4]bb[2 4]", readFile(t, filepath.Join(folder, "b")))
		assert.Equal(t, "[0 0][0 0]", readFile(t, filepath.Join(folder, "c")))
	})
}

func TestARoutedTableKnowsItsOwnRows(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t))
	step := writertest.Start(t, db, byText(routes{"a": sink.Table[note]{Name: "a"}, "b": sink.Table[note]{Name: "b"}}))
	require.NoError(t, step.Write(0, notes("a", "b", "a")...))
	require.NoError(t, step.Checkpoint(3))
	require.NoError(t, step.Write(4, notes("a")...))
	testbed.Exec(t, db, `ALTER TABLE a ALTER id TYPE numeric`)
	step.Control.Moves = []chunk.Move{{From: 4, To: 5, Count: 1}}
	require.NoError(t, step.Launch())

	testbed.Exec(t, db, `TRUNCATE a`)
	require.NoError(t, step.Write(3, notes("b", "a")...))
	assert.ErrorContains(t, step.Finish(), "table a has been truncated: it has 1 of the 4 rows")
	assert.Zero(t, testbed.Get[int](t, db, `SELECT count(*) FROM tranche_part`))
}

func TestRouteAndMapRefuse(t *testing.T) {
	db := writertest.Open(t, testbed.SQLite(t))
	table, file := sink.Table[note]{Name: "t"}, textOfNotes(filepath.Join(t.TempDir(), "a"))
	for want, writer := range map[string]chunk.Writer[note]{
		"at least one writer":           byText(nil),
		`the writer of "a": it is nil`:  byText(routes{"a": nil}),
		"works outside the transaction": byText(routes{"a": table, "b": sink.Call[note](nil)}),
		"two writers have the file":     byText(routes{"a": file, "b": byText(routes{"b": file})}),
		"two writers have the table":    byText(routes{"a": table, "b": sink.Table[note]{Name: "t", Mode: sink.Truncate, Atomic: true}}),
		"a, and one would replace":      sink.All[note]{file, sink.Map(unchanged[note], file)},
		"the table t, and one would":    sink.All[note]{sink.Table[note]{Name: "t", Mode: sink.Truncate, Atomic: true}, byText(routes{"a": table})},
		"its writer: it is nil":         sink.Map[note, note](unchanged, nil),
		"the function for its":          sink.Map[note](nil, table),
		"give it a step of its own":     sink.All[note]{table, sink.Map(unchanged[note], sink.Call[note](nil))},
	} {
		err := writertest.New(t, db, writer).Launch()
		assert.ErrorIs(t, err, errs.ErrUsage, want)
		assert.ErrorContains(t, err, want)
	}

	writertest.Start[note](t, db, sink.All[note]{sink.Table[note]{Name: "t", Mode: sink.Truncate}, table})

	step := writertest.Start(t, db, byText(routes{"b": file}))
	step.Writer = byText(routes{"a": table, "b": table, "c": file})
	assert.ErrorContains(t, step.Write(0, notes("a")...), "the manager has the keys")
	require.NoError(t, step.Launch())
	require.NoError(t, step.Write(0, notes("a", "b")...))
	step.Writer = byText(routes{"a": table, "b": table, "bb": file})
	assert.ErrorContains(t, step.Launch(), `the keys have changed from ["a" "b" "c"] to ["a" "b" "bb"]`)
}

// A probe is a user's writer that notes what a table inside it would be told.
type probe struct{ inside, shared *bool }

func (p probe) Check(ctx context.Context, _ *chunk.Control) error {
	*p.inside = jobctx.InsideUserWriter(ctx)
	return nil
}

func (p probe) Write(ctx context.Context, _ *chunk.Batch[note]) error {
	*p.shared = jobctx.MayHaveOtherWriters(ctx)
	return nil
}

// A table inside a user's writer may not leave records out or start over, as that writer would keep them.
func TestAUsersWriterIsSeenThroughTheOthers(t *testing.T) {
	db, p := writertest.Open(t, testbed.SQLite(t)), probe{new(bool), new(bool)}
	for name, writer := range map[string]chunk.Writer[note]{
		"Map": sink.Map(unchanged[note], p), "All": sink.All[note]{p}, "Route": byText(routes{"a": p}),
		"nested": byText(routes{"a": sink.Map(unchanged[note], sink.All[note]{p})}),
	} {
		*p.inside, *p.shared = false, false
		require.NoError(t, writertest.Start(t, db, writer).Write(0, notes("a")...))
		assert.True(t, *p.inside && *p.shared, name)
	}
	require.NoError(t, writertest.Start(t, db, sink.Map(unchanged[note], sink.Func[note](p.Write))).Write(0, notes("a")...))
	assert.False(t, *p.shared)
}
