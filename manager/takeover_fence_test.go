package manager_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestATakeOverThatCannotFenceRecordsNoEnd(t *testing.T) {
	t.Parallel()
	r, job := enginetest.New(t, testbed.Postgres(t)), enginetest.Job(step{})
	r.Launch(r.Config(job, tuning{Lease: time.Hour}))
	enginetest.Await(t, "the step is open", func() bool {
		return testbed.Get[bool](t, r.DB, `SELECT to_regclass('tranche_step') IS NOT NULL`) &&
			testbed.Get[bool](t, r.DB, `SELECT EXISTS (SELECT FROM tranche_step WHERE state = 'open')`)
	})
	testbed.Exec(t, r.DB, `ALTER TABLE tranche_step ADD CONSTRAINT stuck CHECK (epoch = 1 AND state = 'open') NOT VALID`)
	testbed.Exec(t, r.DB, `UPDATE tranche_execution SET lease_until = NULL`)

	_, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.ErrorContains(t, err, "stuck")
	assert.Equal(t, []string{"STARTED", "STARTING"}, testbed.Query[string](t, r.DB, `SELECT status FROM batch_job_execution ORDER BY job_execution_id`))
}
