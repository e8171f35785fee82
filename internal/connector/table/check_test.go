package table_test

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func TestLaunchIsRefused(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		for _, c := range []struct {
			ddl, want string
			mode      table.Mode
			key       []string
			noCreate  bool
		}{
			{ddl: `CREATE TABLE t (id int)`, want: `no column "v"`},
			{ddl: `CREATE TABLE t (id int, v text, w text NOT NULL)`, want: `"w" of table t is NOT NULL`},
			{ddl: `CREATE TABLE t (id int, v int GENERATED ALWAYS AS (id) STORED)`, want: "is generated"},
			{ddl: `CREATE TABLE t (id int, v text)`, mode: table.Upsert, want: "no primary key"},
			{ddl: `CREATE TABLE t (id int, v text)`, mode: table.Upsert, key: []string{"ID"}, want: "CREATE UNIQUE INDEX"},
			{ddl: keyed, mode: table.Upsert, key: []string{"nope"}, want: `key column "nope"`},
			{ddl: keyed + `; CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)`, mode: table.Truncate, want: "table child has a foreign key"},
			{ddl: `SELECT 1`, mode: table.Upsert, want: "needs to be told its key"},
			{ddl: `SELECT 1`, noCreate: true, want: `CREATE TABLE "t"`},
		} {
			db := writertest.Open(t, url, `DROP TABLE IF EXISTS child; DROP TABLE IF EXISTS t`, c.ddl)
			w := writer(c.mode, false, "id", "v")
			w.Key = c.key
			step := writertest.New[row.Line](t, db, w)
			step.Control.NoCreate = c.noCreate
			err := step.Launch()
			assert.ErrorIs(t, err, errs.ErrRefused)
			assert.ErrorContains(t, err, c.want)
		}
	})
}

func TestRestartOnAChangedTable(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		for change, want := range map[string]string{
			`DROP TABLE t`:                       "table t has been dropped since 1 records",
			keyed:                                "dropped and created again",
			`DELETE FROM t`:                      "table t has been emptied",
			`ALTER TABLE t DROP COLUMN v`:        `column "v" of table t has been dropped`,
			`ALTER TABLE t ADD COLUMN more text`: "",
		} {
			db := writertest.Open(t, url, keyed)
			step := start(t, db, writer(table.Append, false, "id", "v"))
			require.NoError(t, step.Write(0, lines("1|a")...))
			testbed.Exec(t, db, change)
			if err := step.Launch(); want == "" {
				require.NoError(t, err)
				require.NoError(t, step.Write(1, lines("2|b")...))
			} else {
				assert.ErrorIs(t, err, errs.ErrRefused)
				assert.ErrorContains(t, err, want)
			}
		}
	})
}

func TestRestartWithAChangedWriter(t *testing.T) {
	db := writertest.Open(t, testbed.SQLite(t), keyed)
	step := start(t, db, writer(table.Append, false, "id", "v"))
	require.NoError(t, step.Write(0, lines("1|a")...))
	step.Writer = writer(table.Upsert, false, "id", "v")
	assert.ErrorContains(t, step.Launch(), "from append to upsert")
	step.Writer = writer(table.Append, true, "id", "v")
	assert.ErrorContains(t, step.Launch(), "atomic has changed")
}

func TestRestartAfterDumpAndRestore(t *testing.T) {
	original, restored := testbed.Postgres(t), testbed.Postgres(t)
	step := start(t, writertest.Open(t, original, keyed), writer(table.Upsert, false, "id", "v"))
	require.NoError(t, step.Write(1, lines("1|last")...))

	bin, err := server.PostgresBin()
	require.NoError(t, err)
	dump, err := exec.CommandContext(t.Context(), filepath.Join(bin, "pg_dump"), original).Output()
	require.NoError(t, err)
	restore := exec.CommandContext(t.Context(), filepath.Join(bin, "psql"), "-Xq", "-v", "ON_ERROR_STOP=1", restored)
	restore.Stdin = bytes.NewReader(dump)
	output, err := restore.CombinedOutput()
	require.NoError(t, err, "%s", output)

	step.DB = testbed.Open(t, restored)
	require.NoError(t, step.Launch())
	require.NoError(t, step.Write(0, lines("1|first")...))
	assert.Equal(t, []string{"1|last"}, contents(t, step.DB))

	testbed.Exec(t, step.DB, keyed)
	assert.ErrorContains(t, step.Launch(), "dropped and created again")
}

func TestAnythingMayChangeBeforeTheFirstCommit(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
			db := writertest.Open(t, url, `DROP TABLE IF EXISTS t`)
			step := start(t, db, writer(table.Append, true, "id;v:integer"))
			require.NoError(t, step.Launch())

			fixed := writer(mode, atomic, "id:integer", "v")
			fixed.Key = []string{"id"}
			step.Writer = fixed
			require.NoError(t, step.Launch())
			require.NoError(t, step.Write(0, lines("1|a")...))
			require.NoError(t, step.Launch())
			require.NoError(t, step.Finish())
			assert.Equal(t, []string{"1|a"}, contents(t, db))
			assert.Empty(t, writertest.Helpers(t, db))
		})
	})
}

func TestACreatedTableThatTheUserAlteredIsKept(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		step := start(t, db, writer(table.Append, false, "id"))
		testbed.Exec(t, db, `ALTER TABLE t ADD COLUMN v text DEFAULT 'mine'`)
		step.Writer = writer(table.Append, false, "ID")
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(0, lines("1")...))
		assert.Equal(t, []string{"1|mine"}, contents(t, db))
	})
}

func TestATableReplacedDuringTheJobCannotFinish(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, keyed)
		step := start(t, db, writer(table.Append, false, "id", "v"))
		require.NoError(t, step.Write(0, lines("1|a")...))
		testbed.Exec(t, db, keyed)
		require.NoError(t, step.Write(1, lines("2|b")...))
		assert.ErrorContains(t, step.Finish(), "dropped or replaced while the job ran")
	})
}
