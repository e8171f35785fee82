package restart_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/restart"
)

func TestWatchersResumeWhatHasDiedOnceAndNothingElse(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig, job := failed(t, url)
		for _, day := range []string{"2026-02-02", "2026-02-03", "2026-02-04"} {
			config := rig.Config(job, manager.Tuning{})
			config.Params = map[string]string{"day": day}
			_, err := rig.Launch(config).Wait()
			require.ErrorContains(t, err, "fifty")
		}
		// Execution 1 has failed, and 2 was stopped. The managers of 3 and 4 have just died, the first while stopping.
		testbed.Exec(t, rig.DB, `
			UPDATE batch_job_execution SET status = CASE job_execution_id WHEN 2 THEN 'STOPPED' WHEN 3 THEN 'STOPPING' ELSE 'STARTED' END WHERE job_execution_id > 1;
			UPDATE tranche_execution SET lease_until = `+rig.DB.Dialect.UnixMillis()+` + 300 WHERE job_execution_id > 2`)

		other := enginetest.Job(enginetest.Step{})
		other.Name, other.Params = "other", []tranche.Param{{Name: "token", Role: tranche.Secret}}
		base := rig.Config(tranche.Job{}, manager.Tuning{})
		base.Params = map[string]string{"fixed": "true", "token": "for the other job"}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var watchers sync.WaitGroup
		for range 3 {
			watchers.Go(func() { assert.NoError(t, restart.Watch(ctx, base, []tranche.Job{other, job})) })
		}
		enginetest.Await(t, "it is complete", func() bool { e, _ := rig.Repo.Execution(ctx, 5); return e.Status == "COMPLETED" && e.Written == 100 })
		cancel()
		watchers.Wait()
		assert.Equal(t, []string{"FAILED", "STOPPED", "STOPPING", "FAILED", "COMPLETED"},
			testbed.Query[string](t, rig.DB, `SELECT status FROM batch_job_execution ORDER BY job_execution_id`))
	})
}

// Between a watcher's look and its launch, another may have taken over and failed.
func TestATakeoverThatComesLateRunsNothing(t *testing.T) {
	rig, job := failed(t, testbed.SQLite(t))
	_, err := restart.TakeOver(t.Context(), rig.Config(tranche.Job{}, manager.Tuning{}), job, 1)
	require.ErrorContains(t, err, "no longer needs taking over")
}

func TestWatchChecksItsConfigurationFirst(t *testing.T) {
	jobs := []tranche.Job{failsAtFifty()}
	good := enginetest.New(t, testbed.SQLite(t)).Config(tranche.Job{}, manager.Tuning{})
	for field, spoil := range map[string]func(*manager.Config){
		"Config.Repo":             func(c *manager.Config) { c.Repo = nil },
		"NATS":                    func(c *manager.Config) { c.NATS = nil },
		`Config.Params has "day"`: func(c *manager.Config) { c.Params = map[string]string{"day": "2026-01-31"} },
	} {
		base := good
		spoil(&base)
		err := restart.Watch(t.Context(), base, jobs)
		require.ErrorIs(t, err, manager.ErrUsage)
		assert.ErrorContains(t, err, field)
	}
	require.ErrorIs(t, restart.Watch(t.Context(), good, nil), manager.ErrUsage)
}
