package report_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/schema"
)

func describe(t *testing.T, config store.Config, jobs ...tranche.Job) report.Report {
	s, err := store.OpenReadOnly(t.Context(), config)
	require.NoError(t, err)
	defer s.Close()
	r, err := report.Reader{Store: s, Jobs: jobs}.Describe(t.Context(), 0)
	require.NoError(t, err)
	return r
}

// orphan leaves an execution whose workers committed 7 records after its manager's last word.
func orphan(t *testing.T, config store.Config, params map[string]string) {
	ctx := t.Context()
	s, err := store.Open(ctx, config, false)
	require.NoError(t, err)
	defer s.Close()
	repository, err := s.History(ctx)
	require.NoError(t, err)
	targetLedger, err := s.Ledger(ctx)
	require.NoError(t, err)
	run, err := repository.Begin(ctx, history.Request{
		Job: "nightly", Token: ledger.NewID(), Target: s.TargetLocation(), Lease: time.Minute, Launch: history.Launch{Params: params},
		Accept: func(context.Context, history.Execution) error { return nil },
	})
	require.NoError(t, err)
	_, err = run.BeginStep(ctx, "import")
	require.NoError(t, err)
	steps, err := targetLedger.Register(ctx, ledger.Launch{Instance: run.Token}, []ledger.Registration{{Name: "import"}})
	require.NoError(t, err)
	testbed.Exec(t, targetLedger.DB, `INSERT INTO tranche_tally VALUES ($1, $2, 7, 0, 0, 0, 0, 1, 0)`, steps[0].ID, run.ID)
	require.NoError(t, run.Release(ctx))
}

func TestDeadManagersCountsComeFromTheLedger(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		config := store.Config{DB: url, Target: testbed.SQLite(t)}
		orphan(t, config, nil)
		r := describe(t, config)
		assert.Equal(t, []any{report.Dead, true, int64(7), false}, []any{r.State, r.Restartable, r.Written, r.Behind})

		r = describe(t, store.Config{DB: url})
		assert.Equal(t, []any{int64(0), true}, []any{r.Written, r.Behind})
		assert.Regexp(t, `^tranche restart 1 --db \S+ --target `+config.Target+`$`, r.Next[0].Command)

		left, err := os.ReadDir(filepath.Dir(config.Target))
		require.NoError(t, err)
		assert.Len(t, left, 1, "looking leaves no -wal or -shm file")
		require.NoError(t, os.Remove(config.Target))
		assert.True(t, describe(t, config).Behind, "a target that is gone does not hide the report")
	})
}

func TestRestartAdviceFitsTheJob(t *testing.T) {
	config := store.Config{DB: testbed.SQLite(t)}
	orphan(t, config, map[string]string{"file": "-"})
	first := func(job tranche.Job) report.Advice { return describe(t, config, job).Next[0] }

	assert.Equal(t, "abandon", first(tranche.Job{Name: "nightly", NoRestart: true}).Action)
	assert.Contains(t, first(tranche.Job{Name: "other"}).Why, "the program that has job nightly")
	assert.Contains(t, first(tranche.Job{Name: "nightly", Params: []tranche.Param{{Name: "key", Role: tranche.Secret}}}).Why, "TRANCHE_SECRET_KEY")
	piped := first(tranche.Job{Name: "nightly", Params: []tranche.Param{{Name: "file", Type: tranche.Path}}})
	assert.Empty(t, piped.Command)
	assert.Contains(t, piped.Why, "same pipe")
}

func TestCommandsAreSafeToPaste(t *testing.T) {
	i := report.Invocation{DB: "postgres://me:hunter2@db/shop?sslmode=require&pass%77ord=hunter2", Target: "it's $(here).db", MetaSchema: "batch"}
	assert.Equal(t, `tranche stop 1 --db 'postgres://me@db/shop?sslmode=require' --target 'it'\''s $(here).db' --meta-schema batch`, i.Command("stop", "1"))
}

func TestSpringBatchTablesAreReadAsTheyAre(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		tables, err := fs.ReadFile(schema.Files(), db.Dialect.Name()+"/spring_001.sql")
		require.NoError(t, err)
		testbed.Exec(t, db, string(tables)+`
			INSERT INTO batch_job_instance VALUES (1, 0, 'legacy', 'key');
			INSERT INTO batch_job_execution (job_execution_id, job_instance_id, create_time, status) VALUES (5, 1, '2020-01-01', 'STARTED');
			INSERT INTO batch_step_execution (step_execution_id, version, step_name, job_execution_id, create_time, write_count) VALUES (1, 0, 's', 5, '2020-01-01', 3)`)

		r := describe(t, store.Config{DB: url})
		assert.Equal(t, []any{"legacy", int64(5), report.Unknown, int64(3)}, []any{r.Job, r.Execution, r.State, r.Written})
		assert.Empty(t, r.Next)
		state, err := migrate.Inspect(t.Context(), db, migrate.Repository, migrate.Ledger)
		require.NoError(t, err)
		assert.Zero(t, state[migrate.Repository]+state[migrate.Ledger])
	})
}
