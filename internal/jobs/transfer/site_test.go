package transfer_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A site is a database with a source src(id, v, at) and a target dst, and a folder for exports.
type site struct {
	*testing.T
	url, folder string
	db          *sqldb.DB
}

func eachSite(t *testing.T, test func(s site)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		s := site{t, url, t.TempDir(), open(t, url, `CREATE TABLE src (id int PRIMARY KEY, v text, at timestamp); CREATE TABLE dst (id int PRIMARY KEY, v text, at timestamp)`)}
		test(s)
	})
}

func (s site) exec(statements string) {
	s.Helper()
	testbed.Exec(s, s.db, statements)
}

// add gives the source the rows from first to last, all of one day in January.
func (s site) add(first, last, day int) {
	s.exec(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO src SELECT i, 'first', '2020-01-%02d 12:00:00' FROM n`, first, last, day))
}

// run requires the exit code, and returns all that the command printed.
func (s site) run(code int, args ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.App{Jobs: jobs.Jobs(), Stdout: &stdout, Stderr: &stderr}.Run(s.Context(), slices.Concat(args, []string{"--db", s.url}))
	output := stderr.String() + stdout.String()
	require.Equal(s, code, got, output)
	return output
}

func (s site) written(args ...string) int {
	s.Helper()
	return succeed(s.T, s.url, args...).Written
}

// interrupt stops the command once some of its rows are committed.
func (s site) interrupt(args ...string) (message string) {
	s.Helper()
	s.run(0, "export", "--query", "SELECT 1", "--out", filepath.Join(s.TempDir(), "ledger.csv")) // to make the tables
	return interrupt(s.T, s.url, s.db, "5", args...)
}

// rows returns those of a table or subquery, as id:v.
func (s site) rows(from string) []string {
	return testbed.Query[string](s, s.db, `SELECT id || ':' || v FROM `+from+` ORDER BY id`)
}

func (s site) requireCopied() {
	s.Helper()
	require.Equal(s, s.rows("src"), s.rows("dst"))
}

// refuse makes a statement fail, such as "INSERT ON dst", where its NEW row meets the condition.
func (s site) refuse(statement, condition string) (allow func()) {
	s.exec(fmt.Sprintf(testbed.Pick(s.db, `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;
		CREATE TRIGGER refuse AFTER %s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION refuse()`,
		`CREATE TRIGGER refuse AFTER %s WHEN %s BEGIN SELECT RAISE(ABORT, 'refused'); END`), statement, condition))
	return func() { s.exec(testbed.Pick(s.db, `DROP FUNCTION refuse CASCADE`, `DROP TRIGGER refuse`)) }
}

// exported returns the rows of CSV files in the folder, as id:v.
func (s site) exported(names ...string) (rows []string) {
	for _, name := range names {
		for _, line := range strings.Split(strings.TrimSpace(contentOf(s.T, filepath.Join(s.folder, name))), "\n")[1:] {
			rows = append(rows, strings.Join(strings.Split(line, ",")[:2], ":"))
		}
	}
	return rows
}

func words(text string, more ...string) []string { return append(strings.Fields(text), more...) }
