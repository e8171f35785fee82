//go:build unix

package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// health runs status --within, and requires its exit code to agree with its verdict.
func (d database) health(job string) (h report.Health) {
	d.t.Helper()
	c := background(d.t, "status", "--job", job, "--within", "26h", "--json", "--db", d.url)
	<-c.ended
	require.NoError(d.t, json.Unmarshal([]byte(c.stdout.String()), &h), "%s", &c.stderr)
	require.Equal(d.t, h.State == report.Completed || h.State == report.Skipped, h.OK)
	c.exits(map[bool]int{true: 0, false: 1}[h.OK])
	return h
}

func (d database) awaitHealth(job string, state report.State) (h report.Health) {
	d.t.Helper()
	require.Eventually(d.t, func() bool { h = d.health(job); return h.State == state }, testTimeout, poll)
	return h
}

// ageLaunches makes two days pass for the launch log.
func (d database) ageLaunches() {
	testbed.Exec(d.t, d.db, `UPDATE tranche_launch SET updated_at = updated_at - 48 * 3600000`)
}

func TestStatusWithinJudgesTheLastLaunch(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d, path := databaseWith(t, url, "CREATE TABLE t (id integer)"), filepath.Join(t.TempDir(), "t.csv")
		load := func(code int, flags ...string) string {
			return d.exits(code, append([]string{"load", path, "--name", "orders"}, flags...)...)
		}
		assert.Equal(t, report.NeverRan, d.health("orders").State)

		assert.Contains(t, load(3, "--json"), `"instance":0,"execution":0`)
		refused := d.health("orders")
		assert.Equal(t, report.Refused, refused.State)
		assert.Contains(t, refused.Error, "no such file")
		assert.Zero(t, refused.Instance+refused.Execution)
		assert.Equal(t, "[]\n", d.exits(0, "list", "--json"))
		assert.Contains(t, d.exits(3, "restart", "--job", "orders"), "nothing to restart")
		assert.Contains(t, d.health("orders").Error, "no such file")
		assert.Equal(t, report.NeverRan, d.health("other").State)

		rewrite(t, path, "id\none\n")
		load(1)
		assert.Regexp(t, `^orders failed \w+ ago \(execution 1\): .*"one" is not an integer`, d.exits(1, "status", "--job", "orders", "--within", "2d"))

		rewrite(t, path, "id\n1\n")
		d.exits(0, "load", path) // by hand, without the name
		assert.Equal(t, report.Completed, d.health("orders").State)
		assert.Empty(t, d.exits(0, "status", "--job", "orders", "--within", "2d", "--quiet"))

		d.exits(2, "load", path, "--chunk-size", "many", "--name", "orders")
		assert.Contains(t, d.health("orders").Error, "--chunk-size")
		assert.Contains(t, d.exits(0, "status"), "orders COMPLETED: execution 2")

		// Exit 6 is as good as the execution that did the work, and no newer.
		load(6)
		assert.Equal(t, report.Completed, d.health("orders").State)
		d.ageLaunches()
		load(6)
		old := d.health("orders")
		assert.Equal(t, report.TooOld, old.State)
		assert.Greater(t, old.Age, 47.0*3600)
		d.exits(0, "status", "--job", "orders", "--within", "3d")

		load(0, "--if-complete", "ok")
		load(0, "--dry-run")
		load(2, "--dry-run", "--mode", "sideways")
		skipped := d.health("orders")
		assert.Equal(t, report.Skipped, skipped.State)
		assert.Contains(t, skipped.Skipped, "execution 2 has already completed")

		d.ageLaunches()
		d.exits(0, "prune", "--older-than", "1d", "--dry-run")
		assert.Equal(t, []int{7}, d.numbers(`SELECT count(*) FROM tranche_launch`))
		d.exits(0, "prune", "--older-than", "3d")
		assert.Equal(t, []int{3}, d.numbers(`SELECT count(*) FROM tranche_launch`))
		d.exits(0, "prune", "--older-than", "1d")
		assert.Equal(t, []string{"load", "orders"}, testbed.Query[string](t, d.db, `SELECT job_name FROM tranche_launch ORDER BY 1`))
		assert.Equal(t, report.TooOld, d.health("orders").State)

		// A library's launch has an execution, and no entry.
		testbed.Exec(t, d.db, `DELETE FROM tranche_launch`)
		assert.Equal(t, report.Completed, d.health("orders").State)
	})
}

func TestStatusWithinSeesALaunchRunAndDie(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d, gate := databaseWith(t, url, "SELECT 1"), filepath.Join(t.TempDir(), "open")
		d.exits(0, "run", "gate", "--name", "nightly")
		run := startChild(t, nil, "tranche", "run", "gate", "until="+gate, "--name", "nightly", "--lease", "1s", "--db", url)
		require.Eventually(t, func() bool { h := d.health("nightly"); return h.State == report.Running && h.Execution == 2 }, testTimeout, poll)
		require.NoError(t, run.Process.Kill())
		run.wait()
		assert.EqualValues(t, 2, d.awaitHealth("nightly", report.Killed).Execution)

		require.NoError(t, os.Mkdir(gate, 0o700))
		background(t, "restart", "--watch", "--job", "gate", "--db", url)
		assert.EqualValues(t, 3, d.awaitHealth("nightly", report.Completed).Execution)
	})
}

func TestALaunchIsRecordedThoughItsTargetIsDown(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.SQLite(t), "SELECT 1")
	d.exits(1, "load", "fake:1", "--table", "t", "--name", "orders", "--target", "postgres://etl:hunter2@"+closedAddress(t)+"/shop")
	health := d.health("orders")
	assert.Equal(t, report.Failed, health.State)
	assert.Contains(t, health.Error, "refused")
	assert.NotContains(t, health.Error, "hunter2")
}

func TestStatusWithinFailsIfItCannotTell(t *testing.T) {
	t.Parallel()
	assert.Equal(t, report.Unknown, database{t: t, url: "postgres://" + closedAddress(t) + "/shop"}.health("orders").State)
	missing := database{t: t, url: filepath.Join(t.TempDir(), "none.db")}
	assert.Equal(t, report.NeverRan, missing.health("orders").State)
	assert.NoFileExists(t, missing.url)
	for _, line := range []string{"--within 1h", "--job a --within soon", "--job a --within=", "1 --job a --within 1h"} {
		missing.exits(2, strings.Fields("status "+line)...)
	}
}

func TestADropFolderIsOneLaunch(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d, folder, hook := databaseWith(t, url, "CREATE TABLE t (id integer)"), t.TempDir(), newWebhook(t, http.StatusOK)
		load := func(code int) (printed, posted string) {
			printed = d.exits(code, "load", filepath.Join(folder, "*.csv"), "--table", "t", "--new-files", "--name", "drop", "--quiet", "--notify", hook.url)
			return printed, hook.only(t, code)
		}
		printed, posted := load(0)
		assert.Empty(t, printed)
		assert.Regexp(t, `"instance":0,"execution":0,"status":"COMPLETED".*"skipped":"no new files`, posted)
		assert.Equal(t, report.Skipped, d.health("drop").State)

		rewrite(t, filepath.Join(folder, "a.csv"), "id\n1\nbad\n")
		rewrite(t, filepath.Join(folder, "b.csv"), "id\n2\n")
		printed, _ = load(1)
		assert.Regexp(t, `(?s)b\.csv: loaded.*a\.csv`, printed)
		assert.Contains(t, d.exits(0, "status", "--job", "drop"), "drop COMPLETED: execution 2")
		assert.Equal(t, report.Failed, d.health("drop").State)

		rewrite(t, filepath.Join(folder, "a.csv"), "id\n1\n3\n")
		printed, _ = load(0)
		assert.Empty(t, printed)
		assert.Equal(t, report.Completed, d.health("drop").State)
		assert.Equal(t, []int{1, 2, 3}, d.numbers("SELECT id FROM t ORDER BY 1"))
	})
}
