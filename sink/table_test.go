package sink_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
)

func TestATruncateWithOnlyRejectsFinishesNoWriter(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		r, path := enginetest.New(t, url), filepath.Join(t.TempDir(), "t.csv")
		testbed.Exec(t, r.DB, `CREATE TABLE t (id integer CHECK (id > 0), up integer); INSERT INTO t VALUES (9, 9)`)
		run := func(nodes ...treeNode) error {
			writer := sink.All[treeNode]{sink.File[treeNode]{Path: path}, sink.Table[treeNode]{Name: "t", Mode: sink.Truncate, Atomic: true}}
			step := tranche.ChunkStep[treeNode, treeNode]{Name: "load", Reader: treeNodes(nodes), Writer: writer, SkipLimit: "100"}
			_, err := r.Run(tranche.Job{Name: "t", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}, manager.Tuning{})
			return err
		}
		for range 2 {
			require.ErrorContains(t, run(treeNode{-1, 0}, treeNode{-2, 0}), "2 of 2 records were rejected")
			assert.Equal(t, []int{9}, testbed.Query[int](t, r.DB, `SELECT id FROM t`))
			assert.NoFileExists(t, path)
		}
		require.NoError(t, run(treeNode{1, 0}, treeNode{2, 0}))
		assert.Equal(t, []int{1, 2}, testbed.Query[int](t, r.DB, `SELECT id FROM t ORDER BY id`))
		assert.Equal(t, "id,up\n1,0\n2,0\n", readFile(t, path))
		assert.Len(t, filesIn(t, filepath.Dir(path)), 1)
	})
}

func TestTableWarnsOfASequenceThatItLeavesBehind(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE TABLE t (id serial PRIMARY KEY, up integer)`)
	step := writertest.Start[treeNode](t, db, sink.Table[treeNode]{Name: "t"})
	require.NoError(t, step.Write(0, treeNode{1, 0}))
	require.NoError(t, step.Finish())
	testbed.Exec(t, db, regexp.MustCompile(`SELECT setval.*;`).FindString(step.Log.String())+`INSERT INTO t DEFAULT VALUES`)
	assert.Equal(t, []int{1, 2}, testbed.Query[int](t, db, `SELECT id FROM t ORDER BY id`))
}
