package manager_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

type logWatcher func(line string)

func (w logWatcher) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
}

// A second pipe into one table has other records than the first, so "already
// complete", which --if-complete ok turns into success, would lose them.
func TestANewInstanceThatMetARunningOneIsNotCalledComplete(t *testing.T) {
	t.Parallel()
	r, job := enginetest.New(t, testbed.SQLite(t)), enginetest.Job(step{})
	_, err := r.Run(job, tuning{})
	require.NoError(t, err)
	setStatus := func(status string) { testbed.Exec(t, r.DB, `UPDATE batch_job_execution SET status = $1`, status) }
	setStatus("STARTED")
	testbed.Exec(t, r.DB, `UPDATE tranche_execution SET lease_until = $1`, time.Now().Add(time.Hour).UnixMilli())

	waiting, config := make(chan struct{}), r.Config(job, tuning{})
	config.Again = true
	config.Logger = slog.New(slog.NewTextHandler(logWatcher(func(line string) {
		if strings.Contains(line, "holds the lease") {
			close(waiting)
		}
	}), nil))
	second := r.Launch(config)
	enginetest.Receive(t, waiting)
	setStatus("COMPLETED")

	_, err = second.Wait()
	require.ErrorIs(t, err, manager.ErrRunning)
	require.NotErrorIs(t, err, manager.ErrComplete)
	r.RequireExact(100)
}
