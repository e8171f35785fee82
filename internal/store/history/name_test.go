package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func named(name string, r Request) Request {
	r.Name = name
	return r
}

func ended(t *testing.T, h History, r Request, status Status) Run {
	t.Helper()
	run := started(t, h, r)
	require.NoError(t, run.End(t.Context(), Outcome{Status: status}, Progress{}))
	return run
}

func instanceNames(t *testing.T, h History) []string {
	return testbed.Query[string](t, h.DB, `SELECT job_name FROM batch_job_instance ORDER BY job_instance_id`)
}

func TestANameHidesNoInstance(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		first := ended(t, h, named("old", loadOf("a", "1")), Failed)
		assert.Equal(t, first.Instance, ended(t, h, named("new", loadOf("a", "1")), Failed).Instance)
		assert.Equal(t, first.Instance, ended(t, h, loadOf("a", "1"), Completed).Instance)
		assert.Equal(t, []string{"new"}, instanceNames(t, h))
		for _, r := range []Request{loadOf("a", "1"), named("third", loadOf("a", "")), named("third", loadOf("moved", "1"))} {
			_, err := h.Begin(t.Context(), r)
			require.ErrorIs(t, err, errs.ErrComplete)
		}
		e, err := h.Execution(t.Context(), first.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"load", "new"}, []string{e.Job, e.Name})
	})
}

func TestJobsThatShareANameShareNoInstance(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		ended(t, h, named("nightly", loadOf("a", "")), Completed)
		other := loadOf("a", "")
		other.Job = "other"
		ended(t, h, other, Failed)
		ended(t, h, named("nightly", other), Completed) // its job key is taken under that name
		other.Job = "nightly"
		ended(t, h, other, Completed)
		assert.Equal(t, []string{"nightly", "other", "nightly"}, instanceNames(t, h))
	})
}

func TestALaunchThatWasTakenOverLogsNothingOnWaking(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		frozen, request := LogEntry{ID: "id", Name: "load"}, loadOf("a", "1")
		require.NoError(t, h.LogLaunch(t.Context(), frozen, time.Hour))
		request.Launch.LogID = frozen.ID
		started(t, h, request)
		testbed.Exec(t, h.DB, `UPDATE tranche_execution SET lease_until = 1`)
		ended(t, h, loadOf("a", "1"), Completed)

		frozen.Outcome = LaunchFailed
		require.NoError(t, h.LogLaunch(t.Context(), frozen, 0))
		assert.Equal(t, "killed", testbed.Get[string](t, h.DB, `SELECT outcome FROM tranche_launch`))
	})
}

func TestALateHeartbeatDoesNotReviveALaunch(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		entry := LogEntry{ID: "id", Name: "nightly"}
		for _, entry.Outcome = range []LaunchOutcome{"", LaunchFailed, ""} {
			require.NoError(t, h.LogLaunch(t.Context(), entry, time.Hour))
		}
		last, err := h.LastLaunch(t.Context(), "nightly")
		require.NoError(t, err)
		assert.Equal(t, LaunchFailed, last.Outcome)
		assert.False(t, last.Alive)
	})
}
