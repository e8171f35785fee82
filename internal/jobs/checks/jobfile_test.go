package checks_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// job writes the files t.csv and u.csv, and runs a job file beside them.
func (s *shop) job(code int, yaml, t, u string, args ...string) string {
	s.t.Helper()
	s.write("t.csv", csv(t))
	s.write("u.csv", csv(u))
	return s.run(code, append([]string{"run", s.write("job.yaml", "name: shop\n"+yaml), "--chunk-size=1", "--window=1"}, args...)...)
}

func TestAGroupIsPublishedBetweenItsBeforeAndItsChecks(t *testing.T) {
	const yaml = `
params: {least: {type: int}}
steps:
  - atomic:
      - {load: t.csv, table: t, after: "INSERT INTO log SELECT 'after ' || count(*) FROM u"}
      - {load: u.csv, table: u, expect-rows: 2..}
    before: [INSERT INTO log SELECT 'before ' || count(*) FROM t, DELETE FROM t]
    check: SELECT t.id FROM t JOIN u ON u.id = t.id WHERE t.n + u.n < :least
`
	eachShop(t, func(t *testing.T, s *shop) {
		require.Contains(t, s.job(failed, yaml, "9:1", "9:1 2:2", "least=5"), "Nothing was published")
		require.Contains(t, s.job(failed, yaml, "9:2", "9:2", "least=5"), "--expect-rows is 2..")
		s.has(yesterday)
		require.Empty(t, s.rowsOf("u"))

		s.job(completed, yaml, "9:3", "9:3 2:2", "least=5")
		s.has("9:3", "before 1", "after 2")
		require.Equal(t, "2:2 9:3", s.rowsOf("u"))
	})
}

// withSource makes a table whose changes, unlike a file's, a restart does not see by itself.
const withSource = `CREATE TABLE source (id integer PRIMARY KEY, n integer); INSERT INTO source VALUES (5, 1)`

func TestAGroupStartsAfreshAsOne(t *testing.T) {
	const yaml = `
steps:
  - atomic:
      - {copy: source, table: t, mode: truncate, snapshot: false}
      - {load: u.csv, table: u, mode: truncate, resume-within: 1ns}
`
	s := newShop(t, testbed.SQLite(t))
	s.exec(withSource)
	s.job(failed, yaml+"    after: DELETE FROM nope\n", "", "1:1")
	s.exec(`UPDATE source SET n = 2`)
	require.Contains(t, s.job(completed, yaml, "", "3:3"), "starting afresh")
	s.has("5:2")
	require.Equal(t, "3:3", s.rowsOf("u"))
}

func TestAGroupIsReadAgainWhenOneMembersRowsAreRefused(t *testing.T) {
	const yaml = `
steps:
  - atomic:
      - {copy: source, table: t, mode: truncate, snapshot: false}
      - {load: u.csv, table: u, expect-rows: 2..}
`
	s := newShop(t, testbed.SQLite(t))
	s.exec(withSource)
	s.job(failed, yaml, "", "1:1")
	s.exec(`UPDATE source SET n = 2`)
	s.job(completed, yaml, "", "1:1 2:2")
	s.has("5:2")
}

func TestOnlyTheUnfinishedStepStartsAfresh(t *testing.T) {
	const yaml = `
defaults: {resume-within: 1ns}
steps:
  - sql: INSERT INTO log VALUES ('first')
  - {load: t.csv, table: t, mode: truncate}
`
	s := newShop(t, testbed.SQLite(t))
	s.job(failed, yaml, "1:1 2:x", "")
	require.Contains(t, s.job(completed, yaml, "3:3", ""), "starting afresh")
	s.has("3:3", "first")
}

func TestAnEmptyInputFailsAStepsTruncateUnlessItIsExpected(t *testing.T) {
	for _, atomic := range []string{"false", "true"} {
		s := newShop(t, testbed.SQLite(t))
		step := "steps:\n  - load: t.csv\n    table: t\n    mode: truncate\n    atomic: " + atomic + "\n"
		require.Contains(t, s.job(failed, step, "", ""), "the input has no records")
		s.job(failed, step+"    expect-rows: 90%..\n", "", "")
		s.has(yesterday)
		s.job(completed, step+"    expect-rows: 0..\n", "", "")
		s.has("")
	}
}
