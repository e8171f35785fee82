package sink_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/enginetest"
	"github.com/tranche/tranche/internal/testbed"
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

func TestAllNeverSkipsAChildThatComesBeforeItsParent(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r, err := loadTree(t, url, sink.All[treeNode]{sink.Table[treeNode]{Name: "other"}, sink.Table[treeNode]{Name: "tree"}})
		require.ErrorContains(t, err, "give the table a step of its own")
		require.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_rejects`))
	})
}
