package file

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/partstore"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func startInMemory(t *testing.T, url string) (step *writertest.Step[row.Line], path string) {
	path = filepath.Join(t.TempDir(), "out.csv")
	columns := func(context.Context, *chunk.Control, *sqldb.Table) ([]row.Column, error) {
		return []row.Column{{Name: "v"}}, nil
	}
	step = writertest.Start[row.Line](t, writertest.Open(t, url), Writer{Path: path, Columns: columns})
	step.Parts = &partstore.Store{}
	return step, path
}

func TestTheLedgerDecidesWhichPartsInMemoryCount(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		step, path := startInMemory(t, url)
		require.NoError(t, step.WriteAt(func(i int) int64 { return 3 * int64(i) }, []row.Line{row.Line("a"), row.Line("d")}, nil))
		require.NoError(t, step.Write(1, row.Line("b")))
		require.Error(t, step.Write(1, row.Line("a rival's")))
		for room := 64 << 20; room > 0; room /= 2 {
			step.Parts.Put("another step", 0, make([]byte, room))
		}
		require.NoError(t, step.Write(2, row.Line("c")))
		assert.Equal(t, []int{2}, testbed.Query[int](t, step.DB, `SELECT position FROM tranche_part WHERE length(body) < 10`), "it has no room")

		require.NoError(t, step.Checkpoint(3))
		step.Parts.Release(step.Control.StepID, 3)
		require.NoError(t, step.Finish())
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "v\na\nb\nc\nd\n", string(content))
		step.Parts.Release(step.Control.StepID, 4)
		assert.Zero(t, step.Parts.Size(step.Control.StepID))
	})
}

// The first release's fence keeps the chunks whose parts were in memory.
func TestNoReleaseLeavesOutAPartThatIsGone(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		step, path := startInMemory(t, url)
		require.NoError(t, step.Write(0, row.Line("a")))
		_, err := s2.Decode(nil, testbed.Get[[]byte](t, step.DB, `SELECT body FROM tranche_part`))
		require.Error(t, err)

		step.Parts = &partstore.Store{}
		require.ErrorIs(t, step.Finish(), errPartLost)
		assert.NoFileExists(t, path)
		require.NoError(t, step.Launch())
		assert.Zero(t, step.Control.Committed, "it starts over")
	})
}
