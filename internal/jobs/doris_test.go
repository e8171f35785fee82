package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/tranche/tranche/ext/doris"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// dorisRig also has a table t(n) in Doris, where each part is a batch.
type dorisRig struct {
	*rig
	server *fakedoris.Server
	table  *fakedoris.Memory
	url    string
}

func withDoris(r *rig) dorisRig {
	table := fakedoris.NewMemory("n SMALLINT")
	server := fakedoris.With(r.t, "t", table)
	return dorisRig{r, server, table, server.URL() + "&batch-size=1"}
}

func onDoris(t *testing.T) dorisRig {
	t.Parallel()
	return withDoris(newRig(t, testbed.SQLite(t)))
}

func (r dorisRig) send(code int, args ...string) string {
	r.t.Helper()
	output := r.load(code, append([]string{"--to", r.url, "--chunk-size", "10"}, args...)...)
	require.NotContains(r.t, output, "hush")
	return output
}

// has requires that Doris has the numbers up to last in order, but for some, and the target's own t nothing.
func (r dorisRig) has(last int, except ...int) {
	r.t.Helper()
	want := strings.ReplaceAll(strings.TrimPrefix(numbers(1, last, except...), "n\n"), "bad\n", "")
	require.Equal(r.t, strings.TrimSpace(want), strings.NewReplacer(`{"n":`, "", "}", "").Replace(strings.Join(r.table.Lines(), "\n")))
	require.Zero(r.t, r.rows())
}

func TestALoadIntoDoris(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, plain *rig) {
		r := withDoris(plain)
		file := r.file("t.csv", strings.NewReplacer("n\n", "m\n", "\n20\n", "\n99999\n").Replace(numbers(0, 39, 10)))
		args := []string{file, "--rename", "m=n", "--set", "n=int(m)+1", "--where", "int(m) != 30", "--skip-limit", "2"}
		assert.Contains(t, r.send(0, append(args, "--dry-run")...), "Table "+r.server.Location()+"/t exists")
		r.has(0)
		assert.Contains(t, r.send(0, append(args, "--expect-rows", "37..37")...), "37 written")
		r.has(40, 11, 21, 31)
		assert.Contains(t, r.exits(0, "rejects"), `"100000" does not fit SMALLINT`)

		r.send(6, args...)
		assert.Contains(t, r.send(3, append(args, r.file("more.csv", "m\n50\n"))...), "is already in table "+r.server.Location()+"/t")
		r.has(40, 11, 21, 31)
		r.load(0, args...) // the target's t is another table
		assert.Zero(t, testbed.Get[int](t, r.db, `
			SELECT (SELECT count(*) FROM tranche_part) + (SELECT count(*) FROM tranche_outbox) +
				(SELECT count(*) FROM tranche_step WHERE orders LIKE '%hush%') + (SELECT count(*) FROM batch_job_execution_params WHERE parameter_value LIKE '%hush%')`))
	})
}

func TestWhatMakesNoSenseInDoris(t *testing.T) {
	r := onDoris(t)
	file := r.file("t.csv", numbers(1, 3))
	for _, option := range []string{"--mode=upsert", "--mode=truncate", "--atomic", "--key=n", "--add-columns", "--all-text", "--before=SELECT 1", "--after=SELECT 1", "--check=SELECT 1", "--resume-within=1h"} {
		assert.Contains(t, r.send(2, file, option), "cannot be used with --to", option)
	}
	for _, option := range []string{"--with-keys", "--since-column=n"} {
		assert.Contains(t, r.exits(2, "copy", "--from-table", "t", "--table", "t", "--to", r.url, option), "cannot be used with --to", option)
	}
	for _, option := range []string{"--table={name}", "--to=", "--to=postgres://u:hush@localhost/db", "--max-delete=1"} {
		r.send(2, file, option)
	}
	assert.NotContains(t, r.load(2, file, "--table", r.url), "hush")
	assert.Contains(t, r.send(3, file, "--table", "missing"), "create it there")
	assert.Contains(t, r.send(3, r.file("more.csv", "n,m\n1,2\n")), `has no column for "m"`)
	job := r.file("job.yaml", fmt.Sprintf("name: j\nsteps:\n  - atomic: [{load: t.csv, to: '%s'}]\n", r.url))
	assert.Contains(t, r.exits(2, "run", job), "cannot be in an atomic block")
	r.server.Close()
	assert.Contains(t, r.send(1, file), "check the URL and that the server is up")
	r.has(0)
}

func TestTheWaysOnFromARefusedBatch(t *testing.T) {
	for name, goOn := range map[string]func(r dorisRig, file string){
		"the table takes it": func(r dorisRig, file string) {
			r.table.Refuse("")
			assert.Contains(r.t, r.exits(0, "status", "1"), "add --to")
			r.exits(2, "restart", "1")
			r.exits(3, "restart", "--to", strings.Replace(r.url, "/db", "/other", 1))
			r.exits(0, "restart", "--to", r.url)
			r.has(40)
		},
		"it is filtered": func(r dorisRig, file string) {
			assert.Contains(r.t, r.send(1, file, "--where", "n not in [5, 25]"), "no longer starts with the same")
			assert.Contains(r.t, r.send(0, file, "--where", "n != 25", "--chunk-size", "7"), "39 written")
			r.has(40, 25)
		},
		"it is edited": func(r dorisRig, file string) {
			r.file("t.csv", numbers(1, 40, 25))
			r.send(0, file, "--skip-limit", "1")
			r.has(40, 25)
		},
		"it is abandoned": func(r dorisRig, file string) {
			assert.Contains(r.t, r.exits(0, "abandon", "1"), "20 rows have reached table")
			r.send(3, file)
			r.exits(0, "prune", "--older-than", "0s")
			assert.Zero(r.t, testbed.Get[int](r.t, r.db, `SELECT (SELECT count(*) FROM tranche_part) + (SELECT count(*) FROM tranche_outbox)`))
			r.has(20)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := onDoris(t)
			r.table.Refuse("25")
			file := r.file("t.csv", numbers(1, 40))
			assert.Regexp(t, `refused rows 21 to 30 .* src line \[{"n":25}\]`, r.send(1, file, "--window", "1"))
			r.has(20)
			goOn(r, file)
		})
	}
}

func TestAFileThatIsTakenOutAfterARefusalIsNotInDoris(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, plain *rig) {
		r := withDoris(plain)
		r.table.Refuse("11")
		a, b, glob := r.file("a.csv", numbers(1, 10)), r.file("b.csv", numbers(11, 20)), filepath.Join(r.folder, "*.csv")
		r.send(1, glob)
		require.NoError(t, os.Rename(a, filepath.Join(r.folder, "c.csv")))
		require.NoError(t, os.Remove(b))
		r.send(0, glob)
		r.has(10)

		r.table.Refuse("")
		r.file("b.csv", numbers(11, 20))
		assert.Contains(t, r.send(3, glob), "c.csv is already in table")
		r.send(0, glob, "--new-files")
		r.has(20)
	})
}

func TestACopyIntoDorisReadsItsFixedSourceAgain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, plain *rig) {
		r := withDoris(plain)
		r.exec(`CREATE TABLE source (id integer PRIMARY KEY, n integer); INSERT INTO source VALUES (1, 1), (2, 2), (3, 77), (4, 4)`)
		r.table.Refuse("77")
		args := []string{"copy", "--from-table", "source", "--table", "t", "--drop", "id", "--chunk-size", "2", "--window", "1", "--to"}
		reread := regexp.MustCompile(`reread=\w+`).FindString(r.exits(1, append(args, r.url)...))
		r.exec(`UPDATE source SET n = id`)
		r.exits(0, append(args, r.url+"&"+reread)...)
		r.has(4)
	})
}

func TestNewFilesIntoDoris(t *testing.T) {
	r := onDoris(t)
	require.NoError(t, os.Mkdir(filepath.Join(r.folder, "in"), 0o700))
	job := r.file("job.yaml", "name: j\nparams: {doris: {secret: true}}\nsteps:\n  - {load: 'in/*.csv', table: t, new-files: true, to: '${doris}'}\n")
	r.file("in/a.csv", numbers(1, 5))
	r.send(0, filepath.Join(r.folder, "in/*.csv"), "--new-files")
	r.file("in/a.csv", numbers(1, 8))
	r.file("in/b.csv", numbers(9, 12))
	assert.NotContains(t, r.exits(0, "run", job, "doris="+r.url, "--dry-run"), "hush")
	r.exits(0, "run", job, "doris="+r.url)
	r.exits(0, "run", job, "doris="+r.url)
	r.has(12)

	table := r.server.Location() + "/t"
	assert.Contains(t, r.exits(0, "files", "--table", table), "b.csv")
	r.exits(0, "files", "--table", table, "--forget", filepath.Join(r.folder, "in/b.csv"))
	r.exits(0, "run", job, "doris="+r.url)
	assert.Len(t, r.table.Lines(), 16)
}

func TestAStopLeavesTheRestOfTheRowsStaged(t *testing.T) {
	r := onDoris(t)
	file, arrived, goOn := r.file("t.csv", numbers(1, 40)), make(chan struct{}, 100), make(chan struct{})
	r.server.Watch(func(fakedoris.Point) { arrived <- struct{}{}; <-goOn })
	load := r.start("load", file, "--to", r.url, "--chunk-size", "10", "--window", "1", "--lease", "1s")
	<-arrived
	stop := r.start("stop", "1")
	load.says("for the batch that is being sent")
	close(goOn)
	load.exits(4)
	stop.exits(0)
	r.has(10)
	r.send(0, file)
	r.has(40)
}

func TestACopyWithNoKeyGoesOnInDorisIfItsRowsComeInTheSameOrder(t *testing.T) {
	r := onDoris(t)
	r.exec(`CREATE TABLE source (n integer); INSERT INTO source VALUES (1), (2), (3), (99999), (5), (6)`)
	args := []string{"copy", "--query", "SELECT n FROM source", "--table", "t", "--chunk-size", "1", "--window", "1", "--to", r.url}
	r.exits(1, append(args, "--checkpoint-interval", "1ms")...)
	r.exec(`UPDATE source SET n = 4 WHERE n = 99999`)
	r.exits(0, args...)
	r.has(6)
}
