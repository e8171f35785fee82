package sink_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
)

type treeNode struct{ ID, Up int }

type treeNodes []treeNode

func (nodes treeNodes) Read(_ context.Context, feed *chunk.Feed[treeNode]) (err error) {
	for i := 0; i < len(nodes) && err == nil; i++ {
		err = feed.Item(nodes[i])
	}
	return err
}

func loadTree(t *testing.T, url string, writer chunk.Writer[treeNode]) (*enginetest.Rig, error) {
	r := enginetest.New(t, url)
	testbed.Exec(t, r.DB, `CREATE TABLE tree (id integer PRIMARY KEY, up integer REFERENCES tree)`)
	step := tranche.ChunkStep[treeNode, treeNode]{Name: "load", Reader: treeNodes{{3, 2}, {7, 9}, {2, 1}, {1, 1}}, Writer: writer, ChunkSize: 1}
	job := tranche.Job{Name: "tree", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
	_, err := r.Run(job, manager.Tuning{SkipLimit: "4"})
	return r, err
}

func TestTableTakesChildrenBeforeTheirParents(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r, err := loadTree(t, url, sink.Table[treeNode]{Name: "tree"})
		require.NoError(t, err)
		require.Equal(t, []int{1, 2, 3}, testbed.Query[int](t, r.DB, `SELECT id FROM tree ORDER BY 1`))
		require.JSONEq(t, `{"ID": 7, "Up": 9}`, testbed.Get[string](t, r.DB, `SELECT record_text FROM tranche_rejects WHERE line = 2`))
	})
}

// wrappedTree could write each node somewhere else too.
type wrappedTree struct{ sink.Table[treeNode] }

func TestBesideAnotherWriterAChildBeforeItsParentIsNeverSkipped(t *testing.T) {
	tree := sink.Table[treeNode]{Name: "tree"}
	for _, writer := range []chunk.Writer[treeNode]{sink.All[treeNode]{sink.Table[treeNode]{Name: "other"}, tree}, wrappedTree{tree}} {
		testbed.EachDatabase(t, func(t *testing.T, url string) {
			r, err := loadTree(t, url, writer)
			require.ErrorContains(t, err, "make the table the only writer of a step")
			require.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_rejects`))
		})
	}
}

func TestAWrappedTableIsNotStartedOverAfterACrash(t *testing.T) {
	r := enginetest.New(t, testbed.Postgres(t))
	testbed.Exec(t, r.DB, `CREATE UNLOGGED TABLE tree (id integer, up integer CHECK (up < 9))`)
	step := tranche.ChunkStep[treeNode, treeNode]{Name: "load", Reader: treeNodes{{1, 1}, {7, 9}}, Writer: wrappedTree{sink.Table[treeNode]{Name: "tree"}}, ChunkSize: 1}
	job := tranche.Job{Name: "tree", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
	_, err := r.Run(job, manager.Tuning{})
	require.ErrorContains(t, err, "check constraint")

	testbed.Exec(t, r.DB, `TRUNCATE tree, tranche_crash_marker`) // as a crash does
	_, err = r.Run(job, manager.Tuning{SkipLimit: "1"})
	require.ErrorIs(t, err, manager.ErrRefused)
	require.ErrorContains(t, err, "starting over could repeat")
}
