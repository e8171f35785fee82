package history

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func eachHistory(t *testing.T, test func(*testing.T, History)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		h := History{DB: testbed.Open(t, url)}
		require.NoError(t, migrate.Up(t.Context(), h.DB, false, migrate.Spring, migrate.Repository))
		test(t, h)
	})
}

func loadOf(path, content string) Request {
	return Request{
		Job: "load", Entries: []param.Entry{{Name: "file", JavaType: "java.lang.String", Value: path, Identifying: true}}, Content: content,
		Token: "token", Lease: time.Hour, Accept: func(context.Context, Execution) error { return nil },
	}
}

func started(t *testing.T, h History, r Request) Run {
	t.Helper()
	run, err := h.Begin(t.Context(), r)
	require.NoError(t, err)
	require.NoError(t, run.Start(t.Context(), nil))
	return run
}

func TestRunningACommandAgain(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		denied := func(r Request, want error) {
			t.Helper()
			_, err := h.Begin(t.Context(), r)
			require.ErrorIs(t, err, want)
		}
		runTo := func(r Request, status Status) int64 {
			run := started(t, h, r)
			require.NoError(t, run.End(t.Context(), Outcome{Status: status}, Progress{}))
			return run.Instance
		}
		same, moved, changed := loadOf("a", "1"), loadOf("b", "1"), loadOf("a", "2")
		again := same
		again.Again = true

		dead := started(t, h, same)
		denied(same, errs.ErrRunning)
		testbed.Exec(t, h.DB, `UPDATE tranche_execution SET lease_until = 1`)
		assert.Equal(t, dead.Instance, runTo(same, Failed))
		_, err := dead.Renew(t.Context(), Heartbeat{})
		require.ErrorIs(t, err, ErrLeaseLost)
		assert.Equal(t, dead.Instance, runTo(moved, Stopped))
		assert.Equal(t, dead.Instance, runTo(again, Completed))
		assert.Equal(t, []string{"FAILED", "FAILED", "STOPPED", "COMPLETED"}, testbed.Query[string](t, h.DB, `SELECT status FROM batch_job_execution ORDER BY job_execution_id`))

		denied(same, errs.ErrComplete)
		denied(moved, errs.ErrComplete)
		denied(changed, errs.ErrRefused)
		changed.Replaces = true
		assert.Equal(t, dead.Instance+1, runTo(changed, Completed))
		assert.Equal(t, dead.Instance+2, runTo(again, Completed))
	})
}

func TestTheJobTablesSuitAnOperator(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		ctx, run := t.Context(), started(t, h, loadOf("a", ""))
		_, err := run.BeginStep(ctx, "step")
		require.NoError(t, err)
		require.NoError(t, run.End(ctx, Outcome{Status: Failed, Message: "\x00\xff" + strings.Repeat("é", 10_000)}, Progress{}))
		require.ErrorIs(t, run.End(ctx, Outcome{Status: Completed}, Progress{}), ErrLeaseLost)
		assert.Equal(t, "FAILED 2 2500 FAILED 1 0", testbed.Get[string](t, h.DB, `
			SELECT e.status || ' ' || e.version || ' ' || length(e.exit_message) || ' ' || s.status || ' ' || s.version || ' ' || s.read_count
			FROM batch_job_execution e JOIN batch_job_execution_context USING (job_execution_id)
			JOIN batch_step_execution s USING (job_execution_id) JOIN batch_step_execution_context USING (step_execution_id)`))
		assert.Equal(t, strings.Fields(`step_execution_id version step_name job_execution_id create_time start_time end_time status commit_count read_count
			filter_count write_count read_skip_count write_skip_count process_skip_count rollback_count exit_code exit_message last_updated`),
			testbed.Query[string](t, h.DB, testbed.Pick(h.DB,
				`SELECT column_name FROM information_schema.columns WHERE table_name = 'batch_step_execution' ORDER BY ordinal_position`,
				`SELECT name FROM pragma_table_info('batch_step_execution') ORDER BY cid`)))

		run = started(t, h, loadOf("a", ""))
		testbed.Exec(t, h.DB, `UPDATE batch_job_execution SET status = 'FAILED'`)
		_, err = run.Renew(ctx, Heartbeat{})
		require.ErrorIs(t, err, ErrLeaseLost)
		assert.Equal(t, run.ID, started(t, h, loadOf("a", "")).Previous)

		for _, table := range strings.Fields(`step_execution_context step_execution job_execution_context job_execution_params job_execution job_instance`) {
			testbed.Exec(t, h.DB, `DELETE FROM batch_`+table)
		}
		assert.Zero(t, started(t, h, loadOf("a", "")).Previous)
	})
}

func TestOrphansAreOnlyTheDead(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		require.NoError(t, started(t, h, loadOf("a", "")).End(t.Context(), Outcome{Status: Failed}, Progress{}))
		orphansWhen := func(status string, maxTakeovers int) (deadly []bool) {
			testbed.Exec(t, h.DB, `UPDATE batch_job_execution SET status = $1`, status)
			orphans, err := h.Orphans(t.Context(), maxTakeovers)
			require.NoError(t, err)
			for _, e := range orphans {
				deadly = append(deadly, e.CrashLooping)
			}
			return deadly
		}
		for _, status := range []string{"FAILED", "STOPPED", "STOPPING"} {
			assert.Empty(t, orphansWhen(status, 3), status)
		}
		assert.Equal(t, []bool{false}, orphansWhen("STARTING", 1))
		assert.Equal(t, []bool{false}, orphansWhen("STARTED", 1))
		assert.Equal(t, []bool{true}, orphansWhen("STARTED", 0))

		testbed.Exec(t, h.DB, `UPDATE tranche_execution SET lease_until = 1e15`)
		assert.Empty(t, orphansWhen("STARTED", 3))
	})
}

func TestOnlyALeaseThatIsRenewedIsAlive(t *testing.T) {
	eachHistory(t, func(t *testing.T, h History) {
		id := started(t, h, loadOf("a", "")).ID
		seen, err := h.Execution(t.Context(), id)
		require.NoError(t, err)
		testbed.Exec(t, h.DB, `UPDATE tranche_execution SET lease_until = lease_until + 1`)
		alive, err := h.Alive(t.Context(), seen)
		require.NoError(t, err)
		assert.True(t, alive)

		testbed.Exec(t, h.DB, `UPDATE tranche_execution SET lease_until = `+h.DB.Dialect.UnixMillis()+` + 300`)
		seen, err = h.Execution(t.Context(), id)
		require.NoError(t, err)
		alive, err = h.Alive(t.Context(), seen)
		require.NoError(t, err)
		assert.False(t, alive)
	})
}
