package jobs_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/tranchetest"
)

// A syncRig syncs the table t.
type syncRig struct {
	*testing.T
	*rig
	// always are the flags of each sync.
	always []string
}

type syncResult struct {
	Execution, Read, Written, Filtered, Rejected int
	Deleted                                      *int
	Error                                        string
}

func newSyncRig(r *rig, flags ...string) syncRig {
	r.exec("DROP TABLE t")
	return syncRig{r.t, r, append(flags, "--again")}
}

// eachSync runs test on both databases, with and without --atomic.
func eachSync(t *testing.T, test func(s syncRig, atomic bool)) {
	t.Parallel()
	for _, flag := range []string{"--atomic=false", "--atomic"} {
		t.Run(strings.TrimLeft(flag, "-"), func(t *testing.T) {
			onEachDatabase(t, func(_ *testing.T, r *rig) { test(newSyncRig(r, flag), flag == "--atomic") })
		})
	}
}

// twoSyncs is eachSync at half the cost, for a test that needs no mode on both databases.
func twoSyncs(t *testing.T, test func(s syncRig, atomic bool)) {
	onEachDatabase(t, func(_ *testing.T, r *rig) {
		atomic := !testbed.IsPostgres(r.db)
		test(newSyncRig(r, fmt.Sprint("--atomic=", atomic)), atomic)
	})
}

// fill makes the table, with the rows 1 to 5.
func (s syncRig) fill() {
	s.exec(`CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n < 100), note text DEFAULT 'new');
		INSERT INTO t VALUES (1, 0, 'old'), (2, 0, 'old'), (3, 0, 'old'), (4, 0, 'old'), (5, 0, 'old')`)
}

func (s syncRig) command(code int, args ...string) (result syncResult) {
	s.Helper()
	var stdout bytes.Buffer
	s.startWith(&stdout, append(args, "--json")...).exits(code)
	require.NoError(s, json.Unmarshal(stdout.Bytes(), &result))
	return result
}

func (s syncRig) sync(code int, text string, flags ...string) syncResult {
	s.Helper()
	return s.command(code, slices.Concat([]string{"load", s.file("in.txt", text), "--table", "t", "--mode", "sync"}, s.always, flags)...)
}

// has requires the values of an expression in the table, in order.
func (s syncRig) has(expression, want string) {
	s.Helper()
	got := testbed.Query[string](s, s.db, "SELECT "+expression+" FROM t")
	slices.Sort(got)
	require.Equal(s, want, strings.Join(got, " "))
}

const wholeRow = "id || ':' || n || note"

func TestSyncUpsertsAndDeletes(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.fill()
		result := s.sync(0, "id,n\n1,1\n6,1\n3,1\n1,2\n", "--max-delete", "3", "--chunk-size", "1")
		require.Equal(s, new(3), result.Deleted)
		s.has(wholeRow, "1:2old 3:1old 6:1new")

		require.Contains(s, s.load(0, s.file("same.csv", "id,n\n1,1\n3,1\n6,1\n"), "--mode", "sync"), "0 rejected; 0 rows deleted")
		require.Contains(s, s.sync(1, "id,n\n").Error, "would delete 3 of the 3 rows")
		require.Equal(s, new(3), s.sync(0, "id,n\n", "--max-delete", "100%").Deleted)
		s.has("id", "")
	})
}

func TestSyncKeepsTheRowsOfSkippedRecords(t *testing.T) {
	eachSync(t, func(s syncRig, _ bool) {
		s.fill()
		s.always = append(s.always, "--max-delete", "1", "--skip-limit", "2")
		// One is rejected as it is read, and one by the table. The blank one names no row.
		result := s.sync(0, "code,n,kind\n10,1,a\n20,x,a\n30,100,a\n40,x,b\n,1,b\n", "--where", `kind == "a"`, "--set", "id=code / 10")
		require.Equal(s, syncResult{Execution: result.Execution, Read: 5, Written: 1, Filtered: 2, Rejected: 2, Deleted: new(1)}, result)
		s.has(wholeRow, "1:1old 2:0old 3:0old 4:0old")

		s.sync(0, "n,id\n2,1\nx,2\n100,3\n")
		s.has(wholeRow, "1:2old 2:0old 3:0old")

		// A rejected record does not take the place of an earlier one of its key.
		s.sync(0, "n,id\n3,1\n100,1\n3,2\n", "--chunk-size", "1")
		s.has(wholeRow, "1:3old 2:3old")
	})
}

func TestSyncReadsTheKeysOfRejectedObjects(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r *rig) {
		s := newSyncRig(r)
		s.exec("CREATE TABLE t (code text PRIMARY KEY, n integer); INSERT INTO t VALUES ('007', 0), ('7', 0), ('8', 0), ('9', 0)")
		text := `{"ref": "9", "n": 1}` + "\n" + `{"ref": "007", "n": "x"}` + "\n" + `{"ref": "8", "n": "\u0000"}` + "\n"
		result := s.sync(0, text, "--format", "jsonl", "--rename", "ref=code", "--skip-limit", "2", "--max-delete", "1")
		require.Equal(s, 2, result.Rejected)
		s.has("code || ':' || n", "007:0 8:0 9:1")
	})
}

func TestSyncFailsAtAnUnreadableKey(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.fill()
		s.always = append(s.always, "--max-delete", "100%", "--skip-limit", "9", "--where", "n != 7", "--chunk-size", "1", "--window", "1")
		lines := []string{"x,1", "x,7", ",1", "2,1,1", "99999999999999999999,1"}
		if testbed.IsPostgres(s.db) {
			lines = append(lines, "9999999999,7") // which only the server refuses
		}
		for _, line := range lines {
			problem := s.sync(1, "id,n\n1,1\n"+line+"\n3,1\n").Error
			require.Contains(s, problem, "in.txt line 3")
			require.Contains(s, problem, "whose key it cannot read")
			s.has("id", "1 2 3 4 5")
		}
		s.sync(0, "id,n\n1,1\n2,1\n4,7\n3,1\n")
		s.has(wholeRow, "1:1old 2:1old 3:1old 4:0old")
	})
}

func TestMaxDeleteIsOfTheRowsBeforeTheSync(t *testing.T) {
	twoSyncs(t, func(s syncRig, atomic bool) {
		s.fill()
		text := "id,n\n1,1\n2,1\n3,1\n4,1\n"
		for id := 10; id < 30; id++ {
			text += fmt.Sprintln(id, ",1")
		}
		var failed syncResult
		for range 2 { // the rows that the first run has added must not let the second pass
			failed = s.sync(1, text)
			require.Contains(s, failed.Error, "would delete 1 of the 5 rows of table t, which is more than --max-delete 10% allows")
			require.Nil(s, failed.Deleted)
			s.has("count(*)", map[bool]string{true: "5", false: "25"}[atomic])
		}
		result := s.command(0, "restart", fmt.Sprint(failed.Execution), "max-delete=20%")
		require.Equal(s, syncResult{Execution: result.Execution, Read: 24, Written: 24, Deleted: new(1)}, result)

		// A file that is sent again need not be like the one that failed.
		s.sync(1, "id,n\n29,2\n")
		s.sync(0, text)
		s.has("sum(n)", "24")
	})
}

func TestSyncOfACopy(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.fill()
		s.exec("CREATE TABLE child (extra text, n integer, id integer PRIMARY KEY); INSERT INTO child VALUES ('', 100, 2)")
		run := func(code int, flags ...string) syncResult {
			return s.command(code, slices.Concat([]string{"copy", "--from-table", "child", "--table", "t", "--mode", "sync",
				"--ignore-extra", "--skip-limit", "1", "--max-delete", "1"}, s.always, flags)...)
		}
		require.Contains(s, run(1).Error, "would delete 4")
		s.exec("UPDATE child SET n = 1; INSERT INTO child VALUES ('', 1, 1), ('', 100, 3), ('', 7, 4)")
		require.Equal(s, new(1), run(0).Deleted)
		s.has(wholeRow, "1:1old 2:1old 3:0old 4:7old")

		s.exec("DELETE FROM child WHERE id = 1; UPDATE child SET n = n + 1")
		run(0, "--where", "n != 8")
		s.has(wholeRow, "2:2old 3:0old 4:7old")
	})
}

func TestSyncComparesKeysAsTheTableDoes(t *testing.T) {
	eachSync(t, func(s syncRig, _ bool) {
		s.exec(testbed.Pick(s.db, "CREATE COLLATION IF NOT EXISTS nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);", "") +
			`CREATE TABLE t (name text, amount numeric, day date, n integer); CREATE UNIQUE INDEX t_key ON t (name COLLATE nocase, amount, day);
			INSERT INTO t VALUES ('a', 1.5, '2026-01-31', 0), ('b', 2, '2026-01-31', 0), ('a', 2, '2026-01-31', 0), (NULL, 1.5, '2026-01-31', 0)`)
		result := s.sync(0, "day,amount,name,n\n31/01/2026,1.50,A,1\n31/01/2026,2.0,B,x\n", "--key", "amount,name,day", "--max-delete", "2", "--skip-limit", "1")
		require.Equal(s, new(2), result.Deleted)
		s.has("name || n", "a1 b0")
	})
}

func TestSyncAndForeignKeys(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.fill()
		s.always = append(s.always, "--max-delete", "100%")
		for _, action := range []string{"CASCADE", "SET NULL", "SET DEFAULT"} {
			s.exec("CREATE TABLE child (id integer REFERENCES t ON DELETE " + action + ")")
			require.Contains(s, s.sync(3, "id,n\n1,1\n").Error, "table child has a foreign key to it with ON DELETE "+action)
			s.has("sum(n)", "0")
			s.exec("DROP TABLE child")
		}
		s.exec("CREATE TABLE child (id integer REFERENCES t ON DELETE RESTRICT ON UPDATE CASCADE); INSERT INTO child VALUES (2)")
		require.Contains(s, s.sync(1, "id,n\n1,1\n").Error, "does not give up the rows that the input lacks")
		s.has("id", "1 2 3 4 5")
		s.sync(0, "id,n\n2,1\n1,1\n")
		s.has("id", "1 2")

		s.exec("DROP TABLE child; CREATE TABLE child (id integer REFERENCES t DEFERRABLE INITIALLY DEFERRED); INSERT INTO child VALUES (2)")
		s.sync(1, "id,n\n1,1\n")
		s.has("id", "1 2")
		s.exec("DELETE FROM child")
		require.Equal(s, new(1), s.sync(0, "id,n\n1,1\n").Deleted)
	})
}

func TestSyncDeletesAParentWhoseChildHasMoved(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.exec("CREATE TABLE t (id integer PRIMARY KEY, boss integer REFERENCES t); INSERT INTO t VALUES (1, 1), (2, 1), (3, 2), (4, 3)")
		// Two are rejected only when they are published, and one of those has a row.
		result := s.sync(0, "id,boss\n3,5\n5,1\n1,1\n4,9\n6,9\n", "--max-delete", "1", "--skip-limit", "2")
		require.Equal(s, new(1), result.Deleted)
		s.has("id || '>' || boss", "1>1 3>5 4>3 5>1")
	})
}

func TestAtomicSyncFreesUniqueValues(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		s := newSyncRig(r)
		s.exec("CREATE TABLE t (id integer PRIMARY KEY, email text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
		s.sync(0, "id,email\n1,a\n3,b\n", "--atomic", "--max-delete", "1")
		s.has("id || email", "1a 3b")
	})
}

func TestSyncIsNotMisledByTriggers(t *testing.T) {
	twoSyncs(t, func(s syncRig, _ bool) {
		s.fill()
		s.always = append(s.always, "--max-delete", "100%")
		trigger := func(event, body, onSQLite string) {
			s.exec(testbed.Pick(s.db, "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN "+body+"; END$$; "+
				"CREATE OR REPLACE TRIGGER g BEFORE "+event+" ON t FOR EACH ROW EXECUTE FUNCTION f()",
				"DROP TRIGGER IF EXISTS g; CREATE TRIGGER g BEFORE "+event+" ON t BEGIN "+onSQLite+"SELECT RAISE(IGNORE); END"))
		}
		trigger("INSERT", "NEW.id = NEW.id % 10; RETURN NEW", "UPDATE t SET n = NEW.n WHERE id = NEW.id % 10; ")
		require.Contains(s, s.sync(1, "id,n\n1,1\n12,1\n").Error, "lacks 1 of the keys that were written")
		s.has("id", "1 2 3 4 5")

		trigger("DELETE", "RETURN NULL", "")
		require.Contains(s, s.sync(1, "id,n\n1,1\n").Error, "keeps DELETE from removing them")
	})
}

func TestSyncNoticesThatItsRowsAreGone(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r *rig) {
		s := newSyncRig(r, "--chunk-size", "1", "--window", "1")
		s.exec("CREATE TABLE t (id integer PRIMARY KEY, n integer)")
		s.sync(1, "id,n\n1,1\n2,1\n3,x\n")
		s.exec("DELETE FROM t WHERE id = 1")
		require.Contains(s, s.sync(1, "id,n\n1,1\n2,1\n3,1\n").Error, "lacks 1 of the keys that were written")
		s.sync(0, "id,n\n1,1\n2,1\n3,1\n")
		s.has("id", "1 2 3")
	})
}

func TestSyncOvertakesAndClearsFiles(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		s := newSyncRig(r)
		s.fill()
		appendFile := func(code int, name, text string, flags ...string) syncResult {
			return s.command(code, append([]string{"load", s.file(name, text), "--table", "t", "--chunk-size", "1", "--window", "1"}, flags...)...)
		}
		appendFile(0, "done.csv", "id,n\n6,1\n")
		appendFile(1, "half.csv", "id,n\n7,1\n8,x\n")
		s.sync(0, "id,n\n1,1\n", "--max-delete", "6")
		require.Zero(t, testbed.Get[int](t, s.db, "SELECT count(*) FROM tranche_file WHERE path NOT LIKE '%in.txt'"))
		require.Contains(t, appendFile(3, "half.csv", "id,n\n7,1\n8,1\n").Error, "another job has synced table t")
		s.has("id", "1")

		// Half an upsert has kept no keys of the records that it skipped.
		appendFile(1, "upsert.csv", "id,n\n2,1\n3,x\n", "--mode", "upsert")
		appendFile(3, "upsert.csv", "id,n\n2,1\n3,1\n", "--mode", "sync")
	})
}

func TestSyncHasItsTableToItself(t *testing.T) {
	r := onPostgres(t)
	r.exec("CREATE UNIQUE INDEX ON t (n)")
	gate := r.gateAt(2)
	sync := r.start("load", r.file("a.csv", numbers(1, 3)), "--table", "t", "--mode", "sync", "--key", "n")
	gate.awaitArrival()
	require.Contains(t, r.load(3, r.file("b.csv", numbers(4, 5))), "execution 1 is writing to table t in mode sync")
	// A worker of the first release compares only this.
	require.Contains(t, testbed.Get[string](t, r.db, "SELECT orders FROM tranche_step WHERE state = 'open'"), "on revision 3")
	gate.open()
	sync.exits(0)
	r.holds(1, 3)
}

func TestSyncRefusals(t *testing.T) {
	s := newSyncRig(onPostgres(t))
	require.Contains(t, s.sync(2, "id\n1\n", "--max-delete", "101%").Error, "neither a count")
	require.Contains(t, s.sync(2, "id\n1\n", "--max-delete", "1", "--mode", "upsert").Error, "add --mode sync")
	require.Contains(t, s.sync(3, "id\n1\n").Error, "--key")
	s.sync(0, "id\n1\n", "--key", "id")
	s.exec("CREATE TABLE heir () INHERITS (t)")
	require.Contains(t, s.sync(3, "id\n2\n").Error, "table heir, which inherits")

	s.exec(`DROP TABLE t CASCADE; CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id);
		CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT;
		INSERT INTO t VALUES (1), (2); CREATE TABLE child (id int REFERENCES one ON DELETE CASCADE)`)
	require.Contains(t, s.sync(3, "id\n3\n").Error, "ON DELETE CASCADE")
	s.exec("DROP TABLE child")
	s.sync(0, "id\n3\n", "--max-delete", "2")
	s.has("id", "3")
}

func TestSyncSurvivesCrashes(t *testing.T) {
	t.Parallel()
	text := "id,n\n"
	for id := range 12 {
		text += fmt.Sprintf("%d,%s\n", id, []string{"1", "7", "x", "100"}[id%4])
	}
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	for _, c := range []struct {
		atomic   string
		database func(testing.TB) string
	}{{"false", testbed.Postgres}, {"true", testbed.SQLite}} {
		tranchetest.Crash(t, tranchetest.Config{
			Job: load.Job(), Database: c.database, Tuning: manager.Tuning{SkipLimit: "6"},
			Params: map[string]string{"file": path, "table": "t", "mode": "sync", "atomic": c.atomic, "where": "n != 7", "max-delete": "1"},
			Setup: func(_ testing.TB, db *sqlx.DB) {
				db.MustExec("CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n < 100)); INSERT INTO t VALUES (0, 0), (1, 0), (6, 0), (11, 0), (12, 0)")
			},
			Snapshot: func(t testing.TB, db *sqlx.DB) (rows []string) {
				require.NoError(t, db.Select(&rows, "SELECT id || ':' || n FROM t ORDER BY id"))
				require.Equal(t, []string{"0:1", "1:0", "4:1", "6:0", "8:1", "11:0"}, rows)
				return rows
			},
		})
	}
}
