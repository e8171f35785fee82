package worker_test

import (
	"bytes"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
	"github.com/tranche/tranche/worker"
)

// copyOf returns the address of a copy of the rig's database.
func copyOf(t *testing.T, r *enginetest.Rig, url string) string {
	if !testbed.IsPostgres(r.DB) {
		path := testbed.SQLite(t)
		_, err := r.DB.Pool().ExecContext(t.Context(), `VACUUM INTO $1`, path)
		require.NoError(t, err)
		return path
	}
	bin, err := server.PostgresBin()
	require.NoError(t, err)
	dump, err := exec.CommandContext(t.Context(), filepath.Join(bin, "pg_dump"), url).Output()
	require.NoError(t, err)
	clone := testbed.Postgres(t)
	restore := exec.CommandContext(t.Context(), filepath.Join(bin, "psql"), "-X", "-v", "ON_ERROR_STOP=1", clone)
	restore.Stdin = bytes.NewReader(dump)
	require.NoError(t, restore.Run())
	return clone
}

// logged collects a logger's lines.
type logged struct{ recorder[string] }

func (l *logged) Write(line []byte) (int, error) { l.add(string(line)); return len(line), nil }

func (l *logged) await(t *testing.T, text string) {
	t.Helper()
	enginetest.Await(t, "the log says "+text, func() bool { return strings.Contains(strings.Join(l.all(), ""), text) })
}

func TestAWorkerOnACopyHandsChunksBackUntilTheManagerMovesThere(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		r, job := enginetest.New(t, url), enginetest.Job(step{})
		var log logged
		r.Log = slog.New(slog.NewTextHandler(&log, nil))
		m := r.Launch(r.Config(job, tuning{Lease: 2 * shortTimeout}))
		m.AwaitInFlight(t, 10)
		clone := on(t, r, copyOf(t, r, url))
		clone.Log = slog.New(slog.DiscardHandler)
		clone.Serve(worker.Config{}, job)
		log.await(t, "is a copy of the database that the step was opened in")
		assert.Empty(t, clone.Written())

		m.Cancel()
		_, err := clone.Launch(clone.Config(job, tuning{})).Wait()
		require.NoError(t, err)
		clone.RequireExact(100)
		assert.Empty(t, r.Written())
	})
}
