package jobs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func (r *rig) texts(query string) []string { return testbed.Query[string](r.t, r.db, query) }

// columnsOf lists a table's columns, with "!" after one that is NOT NULL.
func (r *rig) columnsOf(table string) []string {
	return testbed.Query[string](r.t, r.db, testbed.Pick(r.db,
		`SELECT attname || ' ' || atttypid::regtype || CASE WHEN attnotnull THEN '!' ELSE '' END FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 ORDER BY attnum`,
		`SELECT name || ' ' || lower(type) || CASE WHEN "notnull" THEN '!' ELSE '' END FROM pragma_table_info($1)`), table)
}

func TestColumnsAreAddedInEveryMode(t *testing.T) {
	for name, mode := range map[string]struct{ flags, want []string }{
		"append":        {nil, []string{"1 -", "2 2024-01-31", "3 2024-02-01"}},
		"upsert":        {[]string{"--mode=upsert", "--key=n"}, []string{"1 -", "2 2024-01-31", "3 2024-02-01"}},
		"atomic":        {[]string{"--mode=truncate", "--atomic"}, []string{"2 2024-01-31", "3 2024-02-01"}},
		"atomic upsert": {[]string{"--mode=upsert", "--key=n", "--atomic"}, []string{"1 -", "2 2024-01-31", "3 2024-02-01"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.exec(`CREATE UNIQUE INDEX t_n ON t (n); INSERT INTO t VALUES (1)`)
				path := r.file("in.csv", "n,Since,Visits\n2,31/01/2024,7\nbad,01/02/2024,8\n")
				args := append([]string{path, "--add-columns", "--chunk-size=1", "--window=1"}, mode.flags...)
				require.Contains(t, r.load(1, args...), `ADD COLUMN "since"`)
				r.file("in.csv", "n,Since,Visits\n2,31/01/2024,7\n3,01/02/2024,8\n")
				require.NotContains(t, r.load(0, args...), "ADD COLUMN")
				require.Equal(t, []string{"n integer", "since date", "visits bigint"}, r.columnsOf("t"))
				require.Equal(t, mode.want, r.texts(`SELECT n || ' ' || coalesce(CAST(since AS text), '-') FROM t ORDER BY n`))
			})
		})
	}
}

func TestNoColumnIsAddedByWhatWritesNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(0, r.file("old.csv", "n\n1\n"))
		r.exec(`CREATE VIEW v AS SELECT n FROM t`)
		path := r.file("new.csv", "n,note\n2,x\n")
		const ddl = `(?i)ALTER TABLE \S*"t" ADD COLUMN "note" text;`
		require.Regexp(t, "--rename .* --drop .* --add-columns", r.load(3, path))
		require.Regexp(t, ddl, r.load(0, path, "--add-columns", "--dry-run"))
		require.Regexp(t, ddl, r.load(3, path, "--add-columns", "--no-create"))
		require.Contains(t, r.exits(3, "load", path, "--table=v", "--add-columns"), "not an ordinary table")
		require.Contains(t, r.load(3, path, "--add-columns", "--mode=upsert", "--key=n"), "unique index")
		require.Equal(t, []string{"n integer"}, r.columnsOf("t"))
	})
}

func TestARestartWithNothingCommittedFindsItsColumn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(1, r.file("in.csv", "n,ok\nbad,true\n"), "--add-columns")
		r.load(0, r.file("in.csv", "n,ok,more\n1,true,2\n"), "--add-columns")
		require.Equal(t, []string{"n integer", "ok boolean", "more bigint"}, r.columnsOf("t"))
		require.Equal(t, []string{"1 2"}, r.texts(`SELECT n || ' ' || more FROM t WHERE ok`))
	})
}

func TestTwoLoadsAddTheSameColumn(t *testing.T) {
	r := onPostgres(t)
	r.load(0, r.file("old.csv", "n\n1\n"))
	reader, err := r.db.Pool().BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = reader.ExecContext(t.Context(), `LOCK tranche_writer IN SHARE MODE`)
	require.NoError(t, err)
	// Both have planned before the first gets the table, and the second has planned for a date.
	first := r.start("load", "--table=t", "--add-columns", r.file("a.csv", "n,x\n2,soon\n"))
	r.awaitSession(`wait_event = 'relation' AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')`)
	second := r.start("load", "--table=t", "--add-columns", r.file("b.csv", "n,x\n3,31/12/2024\n"))
	r.awaitSession(`wait_event = 'advisory'`)
	require.NoError(t, reader.Rollback())
	first.exits(0)
	second.exits(0)
	require.Equal(t, []string{"2 soon", "3 31/12/2024"}, r.texts(`SELECT n || ' ' || x FROM t WHERE n > 1 ORDER BY n`))
}

func (r *rig) awaitSession(condition string) {
	enginetest.Await(r.t, "a session has "+condition, func() bool {
		return testbed.Get[int](r.t, r.db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND `+condition) > 0
	})
}

const people = `CREATE TABLE people (id integer PRIMARY KEY, "Full Name" text, born date, score double precision, secret text);
	INSERT INTO people VALUES (1, 'Al', '2001-01-31', 1.5, 's'), (2, 'Bo', '1999-12-31', NULL, 's'), (3, '', '2003-03-03', 1e100, 's')`

func TestCopyWithTransforms(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(people)
		copyTo := func(code int, table string, args ...string) string {
			return r.exits(code, append([]string{"copy", "--from-table=people", "--table", table}, args...)...)
		}
		require.Contains(t, copyTo(0, "young", `--where=born >= "2000-01-01"`, "--rename=full name=Name", "--drop=secret", "--drop=score", "--set=name=upper(name)", "--set=run=_instance"),
			"3 read, 2 written, 1 filtered")
		require.Equal(t, []string{"1 AL 2001-01-31 1", "3  2003-03-03 1"}, r.texts(`SELECT id || ' ' || name || ' ' || born || ' ' || run FROM young ORDER BY id`))
		require.Equal(t, []string{"name text", "born date", "run bigint"}, r.columnsOf("young")[1:])

		require.Contains(t, copyTo(3, "t", "--rename=id=n"), "--add-columns")
		copyTo(0, "t", "--rename=id=n", "--drop=secret", "--drop=Full Name", "--drop=score", "--add-columns")
		require.Equal(t, []string{"n integer", "born date"}, r.columnsOf("t"))
		require.Equal(t, []string{"1 2001-01-31", "2 1999-12-31", "3 2003-03-03"}, r.texts(`SELECT n || ' ' || born FROM t ORDER BY n`))

		require.Contains(t, copyTo(2, "other", "--set=at=_line"), "only the records of a file")
		require.Contains(t, copyTo(2, "other", "--drop=secrte"), "has no such column")
		require.Contains(t, copyTo(2, "other", "--where=id = 1"), "write --where 'id == 1'")
	})
}

func TestExportWithTransforms(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(people)
		export := func(name string, args ...string) string {
			path := filepath.Join(r.folder, name)
			r.exits(0, append([]string{"export", "--from-table=people", "--out", path}, args...)...)
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			return string(content)
		}
		require.Equal(t, "Person No,Full Name\n1,Al\n2,Bo\n3,\"\"\n", export("a.csv", "--rename=id=Person No", "--drop=born", "--drop=score", "--drop=secret"))
		require.Equal(t, `{"id":1,"Full Name":"Al","score":3,"Is Young":true}`+"\n", //nolint:testifylint // the keys' order counts
			export("b.jsonl", "--where=score < 2", "--set=score=score * 2", "--set=Is Young=born.Year() > 2000", "--drop=born", "--drop=secret"))
		require.Equal(t, "id,Full Name,born,score,secret\n", export("c.csv", "--where=false"))

		// What SQLite lets a column hold is exported as it is, unless an expression needs it.
		r.exec(testbed.Pick(r.db, `UPDATE people SET born = 'infinity', score = 'NaN' WHERE id = 1`, `UPDATE people SET born = '2001-01-31T10:00:00', score = 'n/a' WHERE id = 1`))
		require.Equal(t, export("plain.csv"), export("filtered.csv", "--where=born != nil"))
	})
}

func TestTransformsOfATableGoOnAfterAFailure(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE s (id integer PRIMARY KEY, v text); INSERT INTO s VALUES (1, '1'), (2, '2'), (3, 'bad'), (4, '4')`)
		path, from := filepath.Join(r.folder, "out.csv"), []string{"--from-table=s", "--where=id != 2", "--set=v=int(v)", "--set=at=_started", "--chunk-size=1", "--window=1"}
		export, copyTo := append([]string{"export", "--out", path}, from...), append([]string{"copy", "--table=u"}, from...)
		r.exits(1, export...)
		r.exits(1, copyTo...)
		r.exec(`UPDATE s SET v = '3' WHERE id = 3`)

		r.exec(`ALTER TABLE s ADD COLUMN more text`)
		require.Contains(t, r.exits(3, copyTo...), `changed from "id", "v" to "id", "v", "more"`)
		r.exec(`ALTER TABLE s DROP COLUMN more`)

		require.Contains(t, r.exits(0, copyTo...), "4 read, 3 written, 1 filtered")
		require.Equal(t, []string{"3 8"}, r.texts(`SELECT count(*) || ' ' || sum(v) FROM u GROUP BY at`))
		r.exits(0, export...)
		r.exits(0, "load", path, "--table=exported")
		require.Equal(t, []string{"3 8"}, r.texts(`SELECT count(*) || ' ' || sum(v) FROM exported GROUP BY at`))
	})
}

func TestADropFolderWhoseFilesGrowAndChangeTheirHeaders(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		args := []string{"load", filepath.Join(r.folder, "*.csv*"), "--table=u", "--new-files", "--add-columns", "--rename=number=n", "--drop=secret",
			`--set=file=split(_file, "/")[-1]`, "--set=line=_line", "--set=run=_instance"}
		const start = "n,name\n1,\"two\nlines\"\n"
		r.file("a.csv", start)
		r.exits(0, args...)
		r.file("a.csv", start+"\n2,x\n")
		r.file("b.csv.gz", "Number,name,secret,more\n3,y,s,1.5\n")
		r.exits(0, args...)
		require.Equal(t, []string{"1 a.csv:2 1 -", "2 a.csv:5 2 -", "3 b.csv.gz:2 3 1.5"},
			r.texts(`SELECT n || ' ' || file || ':' || line || ' ' || run || ' ' || coalesce(CAST(more AS text), '-') FROM u ORDER BY n`))
		require.Len(t, r.columnsOf("u"), 6)
	})
}

func TestACopyAddsAColumnToTheTableThatItReads(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE s (id integer PRIMARY KEY, v text); INSERT INTO s VALUES (1, '1'), (2, 'bad'), (3, '3')`)
		args := []string{"copy", "--from-table=s", "--table=s", "--mode=upsert", "--add-columns", "--set=n=int(v)", "--set=run=_instance", "--chunk-size=1", "--window=1"}
		r.exits(1, args...)
		r.exec(`UPDATE s SET v = '2' WHERE id = 2`)
		r.exits(0, args...)
		require.Equal(t, []string{"1 1", "2 1", "3 1"}, r.texts(`SELECT n || ' ' || run FROM s ORDER BY id`))
	})
}
