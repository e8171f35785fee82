package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestACrashUnderAnUnloggedStage(t *testing.T) {
	t.Parallel()
	const atGate, stagesAgain = `SELECT pg_advisory_xact_lock_shared(1)`, "staging them again"
	server := testbed.PrivatePostgres(t, "fsync=off")
	crash := func(r *rig) {
		require.NoError(r.t, server.Crash())
		require.NoError(r.t, server.Start(r.t.Context()))
		r.db = testbed.Open(r.t, server.URL())
	}
	crashUnder := func(r *rig, args ...string) string {
		gate, load := r.closeGate(), r.start(args...)
		gate.awaitArrival()
		crash(r)
		return load.exits(0)
	}
	truncate := func(path string, flags ...string) []string {
		return append([]string{"load", path, "--table", "t", "--mode", "truncate", "--atomic", "--chunk-size", "10", "--window", "1"}, flags...)
	}
	for name, test := range map[string]func(*testing.T, *rig){
		"while staging": func(t *testing.T, r *rig) {
			r.exec(`CREATE FUNCTION passes_gate() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END $$;
				ALTER TABLE t ADD CHECK (n <> 25 OR passes_gate())`)
			args := truncate(r.file("t.csv", numbers(0, 40, 0)), "--skip-limit", "1")
			output := crashUnder(r, args...)
			assert.Contains(t, output, stagesAgain)
			assert.Contains(t, output, "41 read, 40 written, 0 filtered, 1 rejected")
			assert.Equal(t, 1, testbed.Get[int](t, r.db, `SELECT count(*) FROM tranche_reject`))
			assert.Equal(t, 40, testbed.Get[int](t, r.db, `SELECT sum(write_count) FROM batch_step_execution`))
			r.exits(6, args...)
		},
		"between executions": func(t *testing.T, r *rig) {
			r.exits(1, truncate(r.file("t.csv", numbers(1, 40, 25)))...)
			crash(r)
			r.holds(0, 0)
			assert.Contains(t, r.exits(0, truncate(r.file("t.csv", numbers(1, 40)))...), "40 read, 40 written")
		},
		"before publishing, in an append": func(t *testing.T, r *rig) {
			r.exec(`UPDATE t SET n = 40`)
			assert.Contains(t, crashUnder(r, "load", r.file("t.csv", numbers(1, 39)), "--atomic", "--before", atGate), "39 read, 39 written")
		},
		"a pipe": func(t *testing.T, r *rig) {
			pipe, feed := r.pipe()
			feed <- numbers(1, 40)
			close(feed)
			assert.NotContains(t, crashUnder(r, truncate(pipe, "--before", atGate)...), stagesAgain)
		},
		"a set": func(t *testing.T, r *rig) {
			require.NoError(t, os.Mkdir(filepath.Join(r.folder, "set"), 0o700))
			r.file("set/t.csv", numbers(1, 40))
			r.file("set/u.csv", numbers(1, 5))
			assert.Contains(t, crashUnder(r, "load", filepath.Join(r.folder, "set"), "--table", "{name}", "--mode", "truncate", "--before", atGate), "45 read, 45 written")
			assert.Equal(t, 5, testbed.Get[int](t, r.db, `SELECT count(*) FROM u`))
		},
		"a set with a pipe": func(t *testing.T, r *rig) {
			pipe, feed := r.pipe()
			feed <- numbers(1, 5)
			close(feed)
			job := fmt.Sprintf("name: piped\nsteps:\n  - atomic:\n      - {load: %q, mode: truncate}\n      - {load: %q, table: u}\n    before: %s\n",
				r.file("t.csv", numbers(1, 40)), pipe, atGate)
			assert.NotContains(t, crashUnder(r, "run", r.file("job.yaml", job)), stagesAgain)
			assert.Equal(t, 5, testbed.Get[int](t, r.db, `SELECT count(*) FROM u`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Exec(t, testbed.Open(t, server.URL()), `DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
			r := newRig(t, server.URL())
			r.exec(`INSERT INTO t VALUES (0)`)
			test(t, r)
			r.holds(1, 40)
		})
	}
}

// The first chunk is staged last, and only --before makes the order show.
func TestRowsArePublishedInOrderAfterTheUsersSQL(t *testing.T) {
	r := onPostgres(t)
	r.exec(`CREATE FUNCTION passes_gate() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END $$;
		ALTER TABLE t ADD CHECK (n <> 1 OR passes_gate())`)
	gate := r.closeGate()
	load := r.start("load", r.file("t.csv", numbers(1, 20)), "--atomic", "--chunk-size", "1", "--concurrency", "2", "--before", "ALTER TABLE t ADD arrival serial")
	gate.awaitArrival()
	enginetest.Await(t, "a later chunk is staged", func() bool { return testbed.Get[bool](t, r.db, `SELECT EXISTS (SELECT FROM tranche_chunk)`) })
	gate.open()
	load.exits(0)
	assert.Equal(t, 20, testbed.Get[int](t, r.db, `SELECT count(*) FROM t WHERE n = arrival`))
}
