package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testbed"
)

func TestShortRunSurvivesEveryKindOfFault(t *testing.T) {
	const kinds = 11
	got, err := run(t.Context(), options{seed: 1, faults: kinds, workers: 2, records: 15_000, patience: 2 * time.Minute}, t.Output())
	require.NoError(t, err)
	assert.Len(t, got.caused, kinds)
}

func TestCheckNoticesEachKindOfDamage(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	l, err := newLoad(t.Context(), &site{dir: t.TempDir(), db: db}, 1, 100, 1)
	require.NoError(t, err)
	testbed.Exec(t, db, `
		CREATE TABLE batch_job_execution AS SELECT 1 AS job_execution_id, 0 AS job_instance_id;
		CREATE TABLE batch_step_execution AS SELECT 1 AS job_execution_id, 97 AS read_count, 3 AS read_skip_count,
			94 AS write_count, 0 AS filter_count, 0 AS process_skip_count, 3 AS write_skip_count;
		CREATE TABLE tranche_execution AS SELECT 0 AS job_instance_id, 't' AS instance_token;
		CREATE TABLE tranche_step AS SELECT 's' AS step_id, 't' AS instance_token;
		CREATE TABLE tranche_reject (step_id text DEFAULT 's', line int, record text)`)
	for _, r := range l.good {
		testbed.Exec(t, db, `INSERT INTO load_1 VALUES ($1, $2)`, r.ID, r.Name)
	}
	for _, r := range l.bad {
		testbed.Exec(t, db, `INSERT INTO tranche_reject (line, record) VALUES ($1, $2)`, r.Line, r.Record)
	}
	for _, change := range []string{
		`UPDATE load_1 SET id = -id WHERE abs(id) < 20`,
		`UPDATE batch_step_execution SET write_count = -write_count`,
		`UPDATE tranche_reject SET line = -line`,
	} {
		require.NoError(t, l.check(t.Context(), db))
		testbed.Exec(t, db, change)
		assert.Error(t, l.check(t.Context(), db), change)
		testbed.Exec(t, db, change)
	}
	testbed.Exec(t, db, `INSERT INTO load_1 SELECT * FROM load_1 LIMIT 1`)
	assert.Error(t, l.check(t.Context(), db))
}
