package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

const (
	commandsFixture = "testdata/commands-v1"
	// commandsFolder is where the fixture's commands ran.
	commandsFolder = "/tmp/data"
	exportName     = "entries.csv"
	// committedByV1 is how many records the killed export and copy had each written.
	committedByV1 = 60
)

func TestExportKilledUnderV1IsResumed(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		s := restoreCommands(t, url)
		s.requireHalfFinished("export")
		require.Equal(t, []int{30, 40, 50, 70}, testbed.Query[int](t, s.db, `SELECT position FROM tranche_part ORDER BY position`))

		s.resume(2, "export", "--from-table", "entries", "--out", filepath.Join(s.dir, exportName))

		want := "id,owner,amount,day\n" + strings.Join(entryLines(), "\n") + "\n"
		assert.Equal(t, want, string(read(t, s.dir, exportName)))
		left, err := filepath.Glob(filepath.Join(s.dir, ".*"))
		require.NoError(t, err)
		assert.Empty(t, left, "temporary files")
		assert.Zero(t, testbed.Get[int](t, s.db, `SELECT count(*) FROM tranche_part`))
	})
}

func TestCopyKilledUnderV1IsResumed(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		s := restoreCommands(t, url)
		s.requireHalfFinished("copy")

		s.resume(3, "copy", "--from-table", "entries", "--table", "copied")

		assert.Equal(t, entryLines(), testbed.Query[string](t, s.db, `SELECT id || ',"' || owner || '",' || amount || ',' || day FROM copied ORDER BY id`))
	})
}

func TestLoadCompletedUnderV1IsNotRepeated(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		s := restoreCommands(t, url)
		for _, name := range []string{inputName, "renamed.csv"} {
			write(t, s.dir, name, inputFile())

			result, code := s.run("load", filepath.Join(s.dir, name), "--table", "appended", "--skip-limit", "3")

			assert.Equal(t, 6, code, name)
			assert.Equal(t, manager.Result{Job: "load", Instance: 1, Execution: 1, Status: "COMPLETED", Read: records, Written: records - 3, Rejected: 3}, result, name)
			assert.Equal(t, records-3, testbed.Get[int](t, s.db, `SELECT count(*) FROM appended`), name)
		}
	})
}

// entryLines returns the table "entries" as lines of CSV.
func entryLines() (lines []string) {
	for id := int64(1); id <= records; id++ {
		e := entryOf(id)
		lines = append(lines, fmt.Sprintf(`%d,"%s",%d,%s`, id, e.Owner, e.Amount, e.Day.Format(time.DateOnly)))
	}
	return lines
}

// commandSite is a database and a folder as the first release's commands left them.
type commandSite struct {
	t        *testing.T
	url, dir string
	db       *sqldb.DB
}

// restoreCommands moves the fixture to a new folder. Paths identify instances,
// so the job keys change with them.
func restoreCommands(t *testing.T, url string) *commandSite {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	s := &commandSite{t: t, url: url, dir: dir, db: testbed.Open(t, url)}
	files := filepath.Join(commandsFixture, s.db.Dialect.Name())
	require.NoError(t, os.CopyFS(dir, os.DirFS(files)))

	script := strings.ReplaceAll(string(read(t, files, "database.sql")), commandsFolder, dir)
	moved := jobKeysIn(dir)
	for i, stored := range jobKeysIn(commandsFolder) {
		require.Contains(t, script, stored, "job keys are no longer computed as they were")
		script = strings.ReplaceAll(script, stored, moved[i])
	}
	testbed.Exec(t, s.db, script)
	return s
}

// jobKeysIn returns the keys of the load and the export, had they run in dir.
func jobKeysIn(dir string) (keys []string) {
	for _, params := range []map[string]string{
		{"file": filepath.Join(dir, inputName), "table": "appended"},
		{"out": filepath.Join(dir, exportName), "from-table": "entries"},
	} {
		var entries []param.Entry
		for _, name := range slices.Sorted(maps.Keys(params)) {
			entries = append(entries, param.Entry{Name: name, JavaType: "java.lang.String", Value: params[name], Identifying: true})
		}
		keys = append(keys, param.JobKey(entries))
	}
	return keys
}

// requireHalfFinished makes sure that the step has a watermark, a carried span
// and an unfolded chunk.
func (s *commandSite) requireHalfFinished(step string) {
	require.Equal(s.t, 1, testbed.Get[int](s.t, s.db, `
		SELECT count(*) FROM tranche_step s JOIN tranche_chunk c USING (step_id)
		WHERE step_name = $1 AND state = 'open' AND watermark = 20 AND checkpoint LIKE '%"carried":[{"start":30,"count":30,%' AND c.position = 70`, step))
}

func (s *commandSite) run(args ...string) (result manager.Result, code int) {
	var stdout strings.Builder
	app := cli.App{Jobs: jobs.Jobs(), Name: "tranche", Stdout: &stdout, Stderr: s.t.Output()}
	code = app.Run(s.t.Context(), append(args, "--db", s.url, "--json"))
	require.NoError(s.t, json.Unmarshal([]byte(stdout.String()), &result))
	return result, code
}

// resume requires that the command completes the instance by writing only what
// was missing.
func (s *commandSite) resume(instance int64, args ...string) {
	const nextExecution = 6
	result, code := s.run(append(args, "--chunk-size", "7")...)
	require.Zero(s.t, code)
	assert.Equal(s.t, manager.Result{Job: args[0], Instance: instance, Execution: nextExecution, Status: "COMPLETED", Read: records, Written: records}, result)
	assert.Equal(s.t, records-committedByV1, testbed.Get[int](s.t, s.db, `SELECT write_count FROM batch_step_execution WHERE job_execution_id = $1`, nextExecution))
}
