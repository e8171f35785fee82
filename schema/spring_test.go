package schema_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
)

func springDatabase(t *testing.T, instanceSequence string) (string, *sqldb.DB) {
	url := testbed.Postgres(t)
	db := testbed.Open(t, url)
	script, err := os.ReadFile("testdata/spring.sql")
	require.NoError(t, err)
	testbed.Exec(t, db, string(script)+"CREATE SEQUENCE "+instanceSequence+" START 104")
	return url, db
}

// springsOwn describes Spring's tables and rows. xmin shows even an update that
// changes no value.
const springsOwn = `
	SELECT concat_ws(' ', c.relname, c.relkind, c.relhastriggers, a.attname, format_type(a.atttypid, a.atttypmod))
	FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relname LIKE 'batch%'
	UNION ALL SELECT conname FROM pg_constraint WHERE confrelid::regclass::text LIKE 'batch%'
	UNION ALL SELECT concat(xmin, r) FROM batch_job_instance r WHERE job_instance_id < 104
	UNION ALL SELECT concat(xmin, r) FROM batch_job_execution r WHERE job_execution_id < 204
	UNION ALL SELECT concat(xmin, r) FROM batch_job_execution_params r WHERE job_execution_id < 204
	UNION ALL SELECT concat(xmin, r) FROM batch_job_execution_context r WHERE job_execution_id < 204
	UNION ALL SELECT concat(xmin, r) FROM batch_step_execution r WHERE step_execution_id < 304
	UNION ALL SELECT concat(xmin, r) FROM batch_step_execution_context r WHERE step_execution_id < 304
	ORDER BY 1`

// ported is a job that took the name of one of Spring's.
func ported(name string) tranche.Job {
	return tranche.Job{Name: name, Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.TaskStep{Name: "work", Run: func(context.Context, *sqlx.Tx) error { return nil }}}, nil
	}}
}

func TestSpringBatchsTablesAreUsedAsTheyAre(t *testing.T) {
	t.Parallel()
	for version, sequence := range map[string]string{"5": "BATCH_JOB_SEQ", "6": "BATCH_JOB_INSTANCE_SEQ"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			url, db := springDatabase(t, sequence)
			before := table(t, db, springsOwn)
			run := command(t, url, ported("payroll"), ported("billing"), ported("archive"))

			run(0, "load", "fake:10")
			assert.Equal(t, "104|204|304|10", table(t, db, `
				SELECT job_instance_id, job_execution_id, step_execution_id, write_count
				FROM batch_job_execution JOIN batch_step_execution USING (job_execution_id) WHERE job_execution_id > 203`))
			assert.Equal(t, "105", table(t, db, `SELECT last_value + 1 FROM `+sequence), "Spring's next id is free")

			assert.Contains(t, run(6, "run", "payroll"), "execution 201 has already completed")
			assert.Contains(t, run(3, "run", "billing"), "Tranche did not run it")
			for _, action := range []string{"restart", "stop", "abandon"} {
				assert.Contains(t, run(3, action, "202"), "not run by Tranche")
				assert.Contains(t, run(3, action, "203"), "not run by Tranche")
			}
			run(0, "restart", "--all")
			run(0, "run", "billing", "--again")

			repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
			require.NoError(t, err)
			defer repo.Close()
			listed, err := repo.Executions(t.Context(), jobrepo.Filter{})
			require.NoError(t, err)
			require.Len(t, listed, 5)
			at := func(wallClock string) time.Time { // Spring's times have no zone
				return testbed.Get[time.Time](t, db, `SELECT CAST($1 AS timestamptz)`, wallClock).UTC()
			}
			assert.Equal(t, []jobrepo.Execution{
				{ID: 203, Instance: 103, Job: "archive", Status: "STARTED"},
				{
					ID: 202, Instance: 102, Job: "billing", Status: "FAILED", Message: "java.lang.IllegalStateException",
					Started: at("2025-03-02 02:00"), Ended: at("2025-03-02 02:01"), Read: 10, Written: 10,
				},
				{ID: 201, Instance: 101, Job: "payroll", Status: "COMPLETED", Started: at("2025-03-01 02:00"), Ended: at("2025-03-01 02:10"), Read: 70, Written: 70},
			}, listed[2:])
			orphans, err := history.History{DB: db}.Orphans(t.Context(), 3)
			require.NoError(t, err)
			assert.Empty(t, orphans)
			assert.Empty(t, table(t, db, `SELECT * FROM tranche_failures`))

			assert.Equal(t, before, table(t, db, springsOwn))
		})
	}
}

func TestOperatorsCanStillUpgradeAndPurge(t *testing.T) {
	t.Parallel()
	url, db := springDatabase(t, "BATCH_JOB_SEQ")
	run := command(t, url, failingJob, ported("billing"))
	run(1, "run", "report")

	testbed.Exec(t, db, `
		ALTER SEQUENCE batch_job_seq RENAME TO batch_job_instance_seq;
		ALTER TABLE batch_job_instance ALTER job_name TYPE varchar(250);
		ALTER TABLE batch_job_execution ALTER exit_message TYPE text, ALTER exit_code TYPE text, ADD note text;
		ALTER TABLE batch_step_execution ALTER exit_message TYPE text, ALTER step_name TYPE varchar(250);
		ALTER TABLE batch_job_execution_params ALTER parameter_value TYPE text;
		ALTER TABLE batch_job_execution_context ALTER short_context TYPE text`)
	assert.Regexp(t, matching("204|sum|*do not balance*"), table(t, db, `SELECT job_execution_id, step_name, message FROM tranche_failures`))

	testbed.Exec(t, db, `
		DELETE FROM batch_step_execution_context; DELETE FROM batch_step_execution; DELETE FROM batch_job_execution_context;
		DELETE FROM batch_job_execution_params; DELETE FROM batch_job_execution; DELETE FROM batch_job_instance`)
	assert.Empty(t, table(t, db, `SELECT job_name FROM tranche_failures UNION SELECT job_name FROM tranche_progress`))

	testbed.Exec(t, db, `DROP VIEW tranche_progress, tranche_failures, tranche_rejects`)
	run(0, "run", "billing")
}
