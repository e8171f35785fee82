package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAFailedCheckOfAnAtomicWriteLeavesTheOldRows(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		flags := []string{"--mode=truncate", "--atomic", before, positive, after}
		for range 2 {
			out := s.load(failed, "1:1 2:-2 3:3", flags...)
			require.Contains(t, out, "a check returned 1 row: SELECT id, n FROM t WHERE n < 0 ORDER BY id")
			require.Regexp(t, `id +n\n +2 +-2\n`, out)
			require.Contains(t, out, "Table t is as it was. Fix the input or --check")
			s.has(yesterday)
		}
		require.Contains(t, s.load(completed, "1:1 2:2 3:3", flags...), "3 read, 3 written")
		s.has("1:1 2:2 3:3", "before 1", "after 3")
	})
}

func TestAFailedCheckOfAnAppendSaysThatTheRowsAreIn(t *testing.T) {
	for name, mend := range map[string]func(*shop) (flag, rows string){
		"fix the check": func(*shop) (string, string) { return "--check=SELECT 1 FROM t WHERE n < -5", "1:1 2:-2 9:9" },
		"fix the table": func(s *shop) (string, string) {
			s.exec("UPDATE t SET n = abs(n)")
			return positive, "1:1 2:2 9:9"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, testbed.SQLite(t))
			for range 2 {
				require.Contains(t, s.load(failed, "1:1 2:-2", before, positive, after), "The rows are in table t")
				s.has("1:1 2:-2 9:9", "before 1")
			}
			s.load(refused, "1:1 2:2", before, positive, after)
			check, rows := mend(s)
			s.load(completed, "1:1 2:-2", before, check, after)
			s.has(rows, "before 1", "after 3")
		})
	}
}

func TestASearchPathAndRoleEndWithTheirScript(t *testing.T) {
	s := newShop(t, testbed.Postgres(t))
	s.exec(`CREATE SCHEMA other; CREATE TABLE other.log (entry text)`)
	const script = "SET LOCAL search_path = other; INSERT INTO log VALUES ('x'); SET LOCAL ROLE pg_monitor"
	s.load(completed, "1:1", "--before", script, "--after", script)
	s.load(completed, "2:2", "--before", script, "--after", script, "--atomic", "--again")
	s.has("1:1 2:2 9:9")
	require.Equal(t, 4, testbed.Get[int](t, s.db, `SELECT count(*) FROM other.log`))
}

func TestAFixedFileReplacesAnAbandonedAppend(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	require.Contains(t, s.load(failed, "1:1 2:-2", positive), "delete them and 'abandon' this run")
	s.exec("DELETE FROM t WHERE id < 9")
	s.run(completed, "abandon", "1")
	s.load(completed, "1:1 2:2", positive)
	s.has("1:1 2:2 9:9")
}

func TestBeforeRunsOnceThoughTheStepStartsOver(t *testing.T) {
	for mode, rows := range map[string]string{"truncate": "1:1 2:2", "upsert": "1:1 2:2 9:9"} {
		t.Run(mode, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				flags := []string{"--mode", mode, before, positive, after}
				require.Contains(t, s.load(failed, "1:1 2:-2", flags...), "The rows are in table t")
				require.Contains(t, s.load(completed, "1:1 2:2", flags...), "2 read, 2 written")
				s.has(rows, "before 1", fmt.Sprint("after ", len(strings.Fields(rows))))
			})
		})
	}
}

func TestAStepThatStartsOverDoesNotAppendToItsOwnRows(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.exec("CREATE TABLE keyless (id bigint, n bigint)")
		s.load(failed, "1:1 2:2", "--table=keyless", "--mode=truncate", "--expect-rows=3")
		for range 2 {
			require.Contains(t, s.load(refused, "1:1 2:2 3:3", "--table=keyless"), "add --mode truncate")
		}
		s.load(completed, "1:1 2:2 3:3", "--table=keyless", "--mode=truncate")
		require.Equal(t, "1:1 2:2 3:3", s.rowsOf("keyless"))
	})
}

func TestBeforeNeverRunsAfterRowsAreIn(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	const deleting = "--before=DELETE FROM t WHERE id < 9"
	s.load(failed, "1:1 2:x")
	require.Contains(t, s.load(refused, "1:1 2:2", deleting), "too late")
	s.load(completed, "1:1 2:2")

	s.load(failed, "3:3 4:x", "--run-id=next", deleting)
	require.Contains(t, s.load(refused, "3:3 4:4", "--run-id=next", deleting+" OR n = 0"), "--before is not the SQL that ran")
	s.load(completed, "3:3 4:4", "--run-id=next", deleting+"; -- again")
	s.has("3:3 4:4 9:9")
}

func TestAMistakeInTheSQLCanBeFixed(t *testing.T) {
	for _, flag := range []string{"--atomic", "--atomic=false"} {
		t.Run(flag, func(t *testing.T) {
			s := newShop(t, testbed.SQLite(t))
			require.Contains(t, s.load(failed, "1:1", flag, before, "--before=DELETE FROM nope"), "--before failed: statement 2 of 2")
			s.has(yesterday)
			require.Contains(t, s.load(failed, "1:1", flag, before, "--check=SELECT nope FROM t", after), "a check could not be run: SELECT nope FROM t")
			require.Contains(t, s.load(failed, "1:1", flag, before, after, "--after=DELETE FROM nope"), "--after failed")
			require.NotContains(t, s.load(completed, "1:1", flag, before, after), "starting the step over")
			s.has("1:1 9:9", "before 1", "after 2")
		})
	}
}

func TestAnAfterThatRefusesTheDataLetsItBeFixed(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		flags := []string{"--atomic", "--after=CREATE UNIQUE INDEX by_n ON t (n)"}
		s.load(failed, "1:1 2:1", flags...)
		s.has(yesterday)
		s.load(completed, "1:1 2:2", flags...)
		s.has("1:1 2:2 9:9")
	})
}

func TestAnAtomicBeforeMakesRoomForTheSameKeys(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.exec("INSERT INTO t VALUES (8, 8)")
		flags := []string{"--atomic", "--before=DELETE FROM t WHERE id = 9", "--skip-limit=5"}
		require.Contains(t, s.load(failed, "8:1 9:1", flags...), "cannot be published after --before")
		s.has("8:8 9:9")
		s.load(completed, "7:1 9:1", flags...)
		s.has("7:1 8:8 9:1")
	})
}

func TestBeforeMayCreateOrNeedAMissingTable(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.load(completed, "1:1", "--table=needed", "--before=INSERT INTO log VALUES ('once'); DELETE FROM needed")
		require.Equal(t, "1:1", s.rowsOf("needed"))
		s.has(yesterday, "once")

		s.load(completed, "1:1", "--table=made", "--before=CREATE TABLE IF NOT EXISTS made (id bigint, n bigint, own bigint DEFAULT 7)")
		require.Equal(t, 7, testbed.Get[int](t, s.db, "SELECT own FROM made"))
	})
}

func TestACopyIsReadAgainAfterAFailedCheck(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	s.exec("CREATE TABLE source (id bigint PRIMARY KEY, n bigint); INSERT INTO source VALUES (1, -1), (2, 2)")
	args := []string{"copy", "--from-table=source", "--table=t", "--mode=upsert", "--atomic", before, positive, after}
	s.run(failed, args...)
	s.has(yesterday)
	s.exec("UPDATE source SET n = 1 WHERE id = 1")
	s.run(completed, args...)
	s.has("1:1 2:2 9:9", "before 1", "after 3")
}

func TestEveryFailedCheckIsShownWithinBounds(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		long := strings.Repeat("x", 1000)
		out := s.load(failed, "1:1", "--check=SELECT NULL AS a, 'two\nlines' AS a, '"+long+"' AS c -- why;", positive,
			"--check=WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2000) SELECT i FROM r;")
		require.Regexp(t, `NULL +"two\\nlines" +x{39}…\n`, out)
		require.Contains(t, out, "a check returned 2,000 rows")
		require.Regexp(t, ` 10\n +and 1,990 more\n`, out)
		require.NotContains(t, out, long[:200])
		require.NotContains(t, out, "n < 0")
	})
}

func TestACheckCannotWrite(t *testing.T) {
	s := newShop(t, testbed.Postgres(t))
	s.exec("CREATE FUNCTION tidy() RETURNS boolean LANGUAGE sql AS 'DELETE FROM t; SELECT false'")
	require.Contains(t, s.load(failed, "1:1", "--atomic", "--check=SELECT 1 WHERE tidy()"), "a check may not write")
	s.load(failed, "1:1", "--atomic", "--check=WITH gone AS (DELETE FROM t RETURNING id) SELECT id FROM gone WHERE false")
	s.has(yesterday)

	s = newShop(t, testbed.SQLite(t))
	s.load(failed, "1:1", "--atomic", "--check=WITH x AS (SELECT 1) DELETE FROM t")
	s.has(yesterday)
}

func TestMistakesAreFoundBeforeAnyWork(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	for flag, message := range map[string]string{
		"--before=DELETE FROM t; commit":               "--before: leave COMMIT out",
		"--after=/* a */ ROLLBACK":                     "--after: leave ROLLBACK out",
		"--after=BEGIN; DELETE FROM t; END":            "leave BEGIN out",
		"--after=VACUUM ANALYZE t":                     "use ANALYZE",
		"--after=CREATE INDEX CONCURRENTLY i ON t (n)": "leave CONCURRENTLY out",
		"--before=SET search_path = other":             "write SET LOCAL",
		"--before=PRAGMA foreign_keys = off":           "a PRAGMA would be ignored",
		"--check=DELETE FROM t":                        "--check: it must be a query",
		"--check=":                                     "no statement",
		"--check=-- to do":                             "no statement",
		"--expect-rows=many":                           "is not like 100",
		"--expect-rows=20..10":                         "smaller number first",
		"--resume-within=6":                            "not a length of time",
		"--resume-within=-1h":                          "not a length of time",
		"--refuse-empty":                               "unknown flag",
	} {
		require.Contains(t, s.load(misused, "1:1", flag), message, flag)
	}
	s.has(yesterday)
}

func TestStatementsWithBodiesAreNotTakenForAnEnd(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.load(completed, "1:1", "--atomic", "--before="+testbed.Pick(s.db,
			"SET LOCAL work_mem = '8MB'; DO $$ BEGIN INSERT INTO log VALUES ('; COMMIT'); END $$",
			"CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO log VALUES ('; COMMIT'); END; SELECT 1"))
		s.has("1:1 9:9", "; COMMIT")
	})
}

func TestAProcedureCannotCommit(t *testing.T) {
	s := newShop(t, testbed.Postgres(t))
	s.load(failed, "1:1", "--atomic", "--before=DO $$ BEGIN DELETE FROM t; COMMIT; END $$")
	s.has(yesterday)
}

func TestASyncIsCheckedAfterItsDeletions(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		flags := []string{"--mode=sync", "--max-delete=100%", "--check=SELECT id FROM t WHERE n < 0 OR id = 9", after}
		require.Contains(t, s.load(failed, "1:1 2:-2", flags...), "none has been deleted")
		s.has("1:1 2:-2 9:9")
		s.load(completed, "1:1 3:3", flags...)
		s.has("1:1 3:3", "after 2")
	})
}
