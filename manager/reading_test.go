package manager_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// Empty lines stand for any long read that yields no record, such as inferring types.
func TestReadingIsProgressAndAStopEndsIt(t *testing.T) {
	t.Parallel()
	const stallTimeout = 2 * time.Second
	r, pipe := enginetest.New(t, testbed.SQLite(t)), filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	type pair struct{ A, B string }
	m := r.Launch(r.Config(tranche.Job{Name: "blank", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[pair, pair]{
			Name: "read", Reader: source.CSV[pair]{Path: pipe}, Writer: sink.Func[pair](func(context.Context, *chunk.Batch[pair]) error { return nil }),
		}}, nil
	}}, tuning{StallTimeout: stallTimeout}))

	producer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer producer.Close()
	_, err = producer.WriteString("a,b\n")
	defer time.AfterFunc(2*stallTimeout, m.Stop).Stop()
	for blank := strings.Repeat("\n", 16<<10); err == nil; time.Sleep(10 * time.Millisecond) {
		_, err = producer.WriteString(blank)
	}
	_, err = m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
}
