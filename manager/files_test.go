package manager_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker"
)

// paddedNumbers writes JSON Lines of 1 to 500, about 100 to a split.
func paddedNumbers(t *testing.T) string {
	var text []byte
	for n := 1; n <= 500; n++ {
		text = fmt.Appendf(text, "%d%s\n", n, strings.Repeat(" ", 10_000))
	}
	path := filepath.Join(t.TempDir(), "numbers.jsonl")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestAFileThatChangesUnderItsPartitionsFailsTheStep(t *testing.T) {
	t.Parallel()
	for problem, change := range map[string]func(path string) error{
		"numbers.jsonl: it has changed since the job started": func(path string) error { return os.Truncate(path, 0) },
		"numbers.jsonl: no such file":                         os.Remove,
	} {
		r, path := enginetest.New(t, testbed.Postgres(t)), paddedNumbers(t)
		published := make(chan struct{})
		release := sync.OnceFunc(func() { close(published) })
		defer release()
		job := enginetest.Job(enginetest.Step{
			Reader: source.JSON[int]{Path: path}, ChunkSize: 1000,
			Writer: enginetest.Writer(func(context.Context, *chunk.Batch[int]) error { <-published; return nil }),
		})
		w := r.Serve(worker.Config{Concurrency: 1}, job)
		enginetest.Await(t, "the worker is ready", func() bool { return w.Stats().Ready })
		m := r.Launch(r.Config(job, manager.Tuning{WorkersRead: true}))
		enginetest.Await(t, "all is published", func() bool {
			steps := m.Progress().Steps
			return len(steps) > 0 && steps[0].InFlight >= 6
		})
		require.NoError(t, change(path))
		release()
		_, err := m.Wait()
		require.ErrorContains(t, err, problem)
		require.NotContains(t, err.Error(), "no progress")
	}
}
