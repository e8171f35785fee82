package compat

import (
	"bytes"
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
)

func restoreV1(t *testing.T, url string) *sqldb.DB {
	db := testbed.Open(t, url)
	testbed.Exec(t, db, string(read(t, "testdata/v1", db.Dialect.Name(), "database.sql")))
	return db
}

func command(t *testing.T, code int, url string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	app := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: &stdout, Stderr: &stderr}
	require.Equal(t, code, app.Run(t.Context(), append(args, "--db", url)), "%s%s", &stdout, &stderr)
	return stdout.String() + stderr.String()
}

func TestLookingAtAV1LedgerNeedsNoMigration(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := restoreV1(t, url)
		assert.Contains(t, command(t, 0, url, "status", "2", "--json"), `"counts_behind":false`)
		assert.Contains(t, command(t, 0, url, "rejects", "2"), "unknown")
		assert.Contains(t, command(t, 1, url, "status", "--job", "load", "--within", "0s", "--json"), `"execution":`+testbed.Get[string](t, db,
			`SELECT max(job_execution_id) FROM tranche_execution WHERE job_name = 'load'`))
		command(t, 0, url, "prune", "--older-than", "1d", "--dry-run")

		repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
		require.NoError(t, err)
		defer repo.Close()
		executions, err := repo.Executions(t.Context(), jobrepo.Filter{})
		require.NoError(t, err)
		assert.Positive(t, executions[0].Written)
		for _, err := range repo.Rejects(t.Context(), 2) {
			require.NoError(t, err)
		}
		assert.Equal(t, 1, testbed.Get[int](t, db, `SELECT max(version) FROM tranche_schema`))
	})
}

func TestPruneUpgradesTheLedgerThatItClears(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := restoreV1(t, url)
		testbed.Exec(t, db, `UPDATE batch_job_execution SET status = 'ABANDONED', end_time = start_time; UPDATE tranche_execution SET lease_until = NULL`)
		assert.Contains(t, command(t, 3, url, "prune", "--older-than", "0s", "--no-create"), "run 'tranche migrate'")
		command(t, 0, url, "prune", "--older-than", "0s")
		assert.Zero(t, testbed.Get[int](t, db, `SELECT count(*) FROM tranche_step`))
	})
}

func TestALoadLeftHalfDoneByV1CanBeOvertaken(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, folder := restoreV1(t, url), t.TempDir()
		write(t, folder, "later.csv", []byte("id,owner\n1,later\n"))
		for table, execution := range map[string]string{"upserted": "4", "swapped": "6"} {
			command(t, 0, url, "load", filepath.Join(folder, "later.csv"), "--table", table)
			rows := testbed.Get[int](t, db, `SELECT count(*) FROM `+table)

			refusal := command(t, 3, url, "restart", execution, "file=testdata/v1/"+inputName)
			assert.Contains(t, refusal, "another job has written to table "+table)
			assert.Equal(t, rows, testbed.Get[int](t, db, `SELECT count(*) FROM `+table))
		}
	})
}

func TestAnUpgradeKeepsTheLedgersGrants(t *testing.T) {
	t.Parallel()
	db, role := restoreV1(t, testbed.Postgres(t)), sqldb.Quote("Nightly "+rand.Text())
	testbed.Exec(t, db, `CREATE ROLE `+role+`; GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO `+role)
	defer testbed.Exec(t, db, `DROP OWNED BY `+role+`; DROP ROLE `+role)

	require.NoError(t, migrate.Up(t.Context(), db, false, migrate.Repository, migrate.Ledger))
	assert.Empty(t, testbed.Query[string](t, db, `
		SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
			AND (NOT has_table_privilege($1, oid, 'INSERT') OR has_table_privilege($1, oid, 'DELETE'))`, strings.Trim(role, `"`)))
}

func TestARoleThatMayNotUpgradeIsToldWhoCan(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	db := restoreV1(t, url)
	testbed.Exec(t, db, `REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA public TO pg_signal_backend; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO pg_signal_backend`)
	asRole, load := url+"?options=-c%20role%3Dpg_signal_backend", []string{"load", "testdata/v1/" + inputName, "--table", "appended", "--run-id", "appended", "--skip-limit", "3"}
	assert.Contains(t, command(t, 3, asRole, load...), "have their owner run 'tranche migrate'")
	command(t, 0, url, "migrate")
	command(t, 0, asRole, load...)
}
