package restart_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/restart"
	"github.com/tranche/tranche/worker"
)

// failsAtFifty fails there until its parameter "fixed" is set.
func failsAtFifty() tranche.Job {
	return tranche.Job{
		Name: "count",
		Params: []tranche.Param{
			{Name: "day", Type: tranche.Date},
			{Name: "unit", Role: tranche.Shaping},
			{Name: "fixed", Type: tranche.Bool, Role: tranche.Tuning},
			{Name: "key", Role: tranche.Secret},
		},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return enginetest.Job(enginetest.Step{Process: func(_ context.Context, n int) (int, error) {
				if n == 50 && !p.Bool("fixed") {
					return 0, errors.New("fifty")
				}
				return n, nil
			}}).Steps(p)
		},
	}
}

// failed returns a rig whose execution 1 has failed.
func failed(t *testing.T, url string) (*enginetest.Rig, tranche.Job) {
	rig, job := enginetest.New(t, url), failsAtFifty()
	rig.Serve(worker.Config{}, job)
	config := rig.Config(job, manager.Tuning{ChunkSize: 7, SkipLimit: "3"})
	config.Params = map[string]string{"day": "2026-01-31", "unit": "kg", "key": "open sesame"}
	_, err := rig.Launch(config).Wait()
	require.ErrorContains(t, err, "fifty")
	return rig, job
}

func TestConfigResumesWithWhatWasStored(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig, job := failed(t, url)
		refused := rig.Config(job, manager.Tuning{})
		refused.Params = map[string]string{"day": "2026-01-31", "unit": "lb"}
		_, err := rig.Launch(refused).Wait()
		require.ErrorIs(t, err, manager.ErrRefused)

		base := rig.Config(tranche.Job{}, manager.Tuning{ChunkSize: 11})
		base.Params = map[string]string{"fixed": "true"}
		config, err := restart.Config(t.Context(), base, []tranche.Job{job}, 2)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"day": "2026-01-31", "unit": "kg", "fixed": "true"}, config.Params)
		assert.Equal(t, 11, config.Tuning.ChunkSize)
		assert.Equal(t, "3", config.Tuning.SkipLimit)

		result, err := rig.Launch(config).Wait()
		require.NoError(t, err)
		assert.Equal(t, manager.Result{Job: "count", Instance: 1, Execution: 3, Status: "COMPLETED", Read: 100, Written: 100}, result)
		rig.RequireExact(100)

		executions, err := rig.Repo.Executions(t.Context(), jobrepo.Filter{Before: 3, Limit: 1})
		require.NoError(t, err)
		require.Len(t, executions, 1)
		assert.Contains(t, executions[0].Message, `unit was "kg"`)
		assert.False(t, executions[0].Restartable)
	})
}

func TestConfigRefusesWhatItCannotResume(t *testing.T) {
	rig, job := failed(t, testbed.SQLite(t))
	base := rig.Config(tranche.Job{}, manager.Tuning{})

	_, err := restart.Config(t.Context(), base, nil, 1)
	require.ErrorIs(t, err, manager.ErrRefused)
	require.ErrorContains(t, err, "not in this program")

	_, err = restart.Config(t.Context(), base, []tranche.Job{job}, 9)
	require.ErrorIs(t, err, manager.ErrUsage)

	base.Params = map[string]string{"day": "2026-02-01"}
	_, err = restart.Config(t.Context(), base, []tranche.Job{job}, 1)
	require.ErrorContains(t, err, "parameter day identifies the instance")
}

func TestAStandbyResumesOnlyFromTheDead(t *testing.T) {
	rig, job := failed(t, testbed.SQLite(t))
	base := rig.Config(tranche.Job{}, manager.Tuning{})
	base.Params = map[string]string{"fixed": "true"}
	config, err := restart.Config(t.Context(), base, []tranche.Job{job}, 1)
	require.NoError(t, err)
	takeOver := func() error {
		m, err := manager.New(config)
		require.NoError(t, err)
		launchopts.Set(m, launchopts.Options{Standby: true})
		_, err = m.Run(t.Context())
		return err
	}
	require.ErrorContains(t, takeOver(), "no longer needs taking over")
	testbed.Exec(t, rig.DB, `UPDATE batch_job_execution SET status = 'STARTED'`)
	require.NoError(t, takeOver())
	rig.RequireExact(100)
}

func TestAnAddedDefaultDoesNotRepeatAnInstance(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig, before := enginetest.New(t, url), failsAtFifty()
		before.Params = append(before.Params, tranche.Param{Name: "lane", Default: "a"})
		after := before
		after.Params = append(slices.Clone(before.Params), tranche.Param{Name: "zone", Default: "eu"}, tranche.Param{Name: "grade", Type: tranche.Int, Default: "01"})
		latest := after
		latest.Params = append(slices.Clone(after.Params), tranche.Param{Name: "shift", Default: "day"})
		rig.Serve(worker.Config{}, latest)
		run := func(job tranche.Job, params map[string]string) (manager.Result, error) {
			config := rig.Config(job, manager.Tuning{})
			config.Params = params
			return rig.Launch(config).Wait()
		}
		_, err := run(before, nil)
		require.ErrorContains(t, err, "fifty")

		fixed := map[string]string{"fixed": "true"}
		_, err = run(after, fixed)
		require.ErrorIs(t, err, manager.ErrRefused)
		require.ErrorContains(t, err, "not identified by grade, zone;")
		require.ErrorContains(t, err, "restart.Config of execution 1")

		base := rig.Config(tranche.Job{}, manager.Tuning{})
		base.Params = fixed
		config, err := restart.Config(t.Context(), base, []tranche.Job{after}, 1)
		require.NoError(t, err)
		_, err = rig.Launch(config).Wait()
		require.NoError(t, err)
		rig.RequireExact(100)

		_, err = run(latest, fixed)
		require.ErrorIs(t, err, manager.ErrComplete)
		rig.RequireExact(100)

		result, err := run(after, map[string]string{"fixed": "true", "zone": "us"})
		require.NoError(t, err)
		assert.EqualValues(t, 2, result.Instance, "another value is another instance")
	})
}

func TestAnAddedDefaultFindsAnInstanceThatWentOnUnderAnotherPath(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		rig, before, content := enginetest.New(t, url), failsAtFifty(), "as it was"
		before.Params = append(before.Params, tranche.Param{Name: "file", Type: tranche.Path})
		before.Fingerprint = func(context.Context, tranche.Params) (tranche.Fingerprint, error) {
			return tranche.Fingerprint{Content: content}, nil
		}
		after := before
		after.Params = append(slices.Clone(before.Params), tranche.Param{Name: "zone", Default: "eu"})
		rig.Serve(worker.Config{}, after)
		run := func(job tranche.Job, file string) (manager.Result, error) {
			config := rig.Config(job, manager.Tuning{})
			config.Params = map[string]string{"file": file}
			return rig.Launch(config).Wait()
		}
		for _, file := range []string{"first", "moved"} {
			result, err := run(before, file)
			require.ErrorContains(t, err, "fifty")
			require.EqualValues(t, 1, result.Instance)
		}
		content = "fixed"
		_, err := run(after, "first")
		require.ErrorIs(t, err, manager.ErrRefused)
		require.ErrorContains(t, err, "not identified by zone;")
		require.ErrorContains(t, err, "restart.Config of execution 2")
	})
}
