package checks_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAPercentageIsOfTheLastCompletedRun(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		flags := []string{"--mode=truncate", "--atomic", "--expect-rows=50%..150%"}
		require.Contains(t, s.load(completed, "1:1", flags...), "no earlier run")
		s.load(completed, "1:1 2:2 3:3 4:4", "--mode=truncate")
		s.load(completed, "1:1", "--table=other")
		s.run(completed, "prune", "--older-than=1ms")
		for range 2 {
			require.Contains(t, s.load(failed, "5:5", flags...), "the input gave 1 row, and --expect-rows is 50%..150% of the last run's 4")
			s.has("1:1 2:2 3:3 4:4")
		}
		s.load(completed, "5:5 6:6", flags...)
		s.has("5:5 6:6")
	})
}

func TestAShortAppendGoesOnWithTheWholeFile(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	require.Contains(t, s.load(failed, "1:1 2:2", "--expect-rows=3..", after), "The rows are in table t")
	s.load(completed, "1:1 2:2 3:3", "--expect-rows=3..", after)
	s.has("1:1 2:2 3:3 9:9", "after 4")
}

func TestOnlyWrittenRowsCount(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		// An orphan in such a table is found only as it is published.
		s.exec("CREATE TABLE tree (id bigint PRIMARY KEY, n bigint REFERENCES tree)")
		const rows = "1:1 2:1 3:77 4:x 5:1"
		flags := []string{"--table=tree", "--skip-limit=2", "--where=id < 5"}
		out := s.load(failed, rows, append(flags, "--expect-rows=3")...)
		require.Contains(t, out, "the input gave 2 rows")
		require.Contains(t, out, "No new row is in table tree")
		require.Empty(t, s.rowsOf("tree"))
		require.Contains(t, s.load(completed, rows, append(flags, "--expect-rows=2")...), "2 written, 1 filtered, 2 rejected")
	})
}

func TestAnEmptyInputIsJudgedBeforeTheTableIsEmptied(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	flags := []string{"--mode=truncate", "--expect-rows=1..", before}
	require.Contains(t, s.load(failed, "", flags...), "Table t is as it was")
	s.has(yesterday)

	s.exec("CREATE TABLE source (id bigint PRIMARY KEY, n bigint)")
	s.run(failed, append([]string{"copy", "--from-table=source", "--table=t"}, flags...)...)
	s.has(yesterday)

	s.load(completed, "1:1", flags...)
	s.has("1:1", "before 1")
}

func TestAShortExportLeavesTheOldFile(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	path := s.write("out.csv", "old")
	exported := func(code int, want string) {
		s.run(code, "export", "--from-table=t", "--out", path, "--expect-rows=2..")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
	exported(failed, "old")
	s.exec("INSERT INTO t VALUES (1, 1)") // before the last key that was read
	exported(completed, csv("1:1 9:9"))
	left, err := filepath.Glob(filepath.Join(s.dir, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{path}, left)
	require.Contains(t, s.run(misused, "export", "--from-table=t", "--out", path, "--expect-rows=90%.."), "give numbers")
}
