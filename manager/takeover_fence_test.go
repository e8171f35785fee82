package manager_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/worker"
)

// withOpenStep starts a manager that has no worker.
func withOpenStep(t *testing.T) (*enginetest.Rig, tranche.Job) {
	r, job := enginetest.New(t, testbed.Postgres(t)), enginetest.Job(step{})
	r.Launch(r.Config(job, tuning{Lease: time.Hour}))
	enginetest.Await(t, "the step is open", func() bool {
		return testbed.Get[bool](t, r.DB, `SELECT to_regclass('tranche_step') IS NOT NULL`) &&
			testbed.Get[bool](t, r.DB, `SELECT EXISTS (SELECT FROM tranche_step WHERE state = 'open')`)
	})
	return r, job
}

func TestATakeOverThatCannotFenceRecordsNoEnd(t *testing.T) {
	t.Parallel()
	r, job := withOpenStep(t)
	testbed.Exec(t, r.DB, `ALTER TABLE tranche_step ADD CONSTRAINT stuck CHECK (epoch = 1 AND state = 'open') NOT VALID`)
	testbed.Exec(t, r.DB, `UPDATE tranche_execution SET lease_until = NULL`)

	_, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.ErrorContains(t, err, "stuck")
	assert.Equal(t, []string{"STARTED", "STARTING"}, testbed.Query[string](t, r.DB, `SELECT status FROM batch_job_execution ORDER BY job_execution_id`))
}

// warnings passes on each line of a log, unless one is still waiting.
type warnings chan string

func (w warnings) Write(line []byte) (int, error) {
	select {
	case w <- string(line):
	default:
	}
	return len(line), nil
}

func TestATakeOverThatIsHeldUpSaysByWhat(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"at the lease":    `UPDATE tranche_execution SET lease_until = NULL`,
		"at the fence":    `UPDATE tranche_step SET state = state`,
		"after the fence": `LOCK tranche_tally`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, job := withOpenStep(t)
			testbed.Exec(t, r.DB, `UPDATE tranche_execution SET lease_until = NULL`)
			outsider, err := r.DB.Pool().BeginTxx(t.Context(), nil)
			require.NoError(t, err)
			var pid int
			require.NoError(t, outsider.GetContext(t.Context(), &pid, statement+`; SELECT pg_backend_pid()`))
			config, logged := r.Config(job, tuning{}), make(warnings, 1)
			config.Logger = slog.New(slog.NewTextHandler(logged, &slog.HandlerOptions{Level: slog.LevelWarn}))
			m := r.Launch(config)
			assert.Contains(t, enginetest.Receive(t, logged), fmt.Sprintf("the launch is waiting for a lock held by pid %d ", pid))

			require.NoError(t, outsider.Rollback())
			r.Serve(worker.Config{}, job)
			_, err = m.Wait()
			require.NoError(t, err)
			r.RequireExact(100)
		})
	}
}
