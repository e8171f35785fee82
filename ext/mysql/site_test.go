package mysql_test

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// awkwardDefaults are what every session of these tests starts from.
const awkwardDefaults = `SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL', GLOBAL time_zone = '+05:30', GLOBAL sql_select_limit = 1, GLOBAL max_sort_length = 256;
	SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED`

const password = "hunter/@2"

var makeAwkward sync.Once

// A site is a database, with a user who may only read it.
type site struct {
	*testing.T
	address, name, user string
	// url is that user's, and admin is root's pool, which takes any value.
	url     string
	admin   *sql.DB
	isMaria bool
	// target is where commands write.
	target string
}

func newSite(t *testing.T, statements ...string) site {
	t.Helper()
	s := site{T: t, address: testbed.MySQLServer(t).Address(), name: path.Base(testbed.MySQL(t)), user: "u" + rand.Text(), target: testbed.SQLite(t)}
	s.url = fmt.Sprintf("mysql://%s:hunter%%2F%%402@%s/%s", s.user, s.address, s.name)
	s.admin = s.handle("multiStatements=true&sql_mode='ALLOW_INVALID_DATES'&time_zone='%2B00:00'&sql_select_limit=1000000")
	makeAwkward.Do(func() { s.exec(awkwardDefaults) })
	s.exec(fmt.Sprintf("CREATE USER %s@localhost IDENTIFIED BY '%s'; GRANT SELECT ON %s.* TO %[1]s@localhost", s.user, password, s.name))
	require.NoError(t, s.admin.QueryRowContext(t.Context(), "SELECT VERSION() LIKE '%MariaDB%'").Scan(&s.isMaria))
	s.exec(statements...)
	return s
}

// handle opens a pool as a user's program would.
func (s site) handle(options string) *sql.DB {
	pool, err := sql.Open("mysql", fmt.Sprintf("root@tcp(%s)/%s?%s", s.address, s.name, options))
	require.NoError(s, err)
	s.Cleanup(func() { assert.NoError(s, pool.Close()) })
	return pool
}

func (s site) exec(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		_, err := s.admin.ExecContext(s.Context(), statement)
		require.NoError(s, err, statement)
	}
}

// numbers selects i from 0 to 1999.
const numbers = `(WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 49) SELECT a.i * 50 + b.i AS i FROM n a, n b WHERE a.i < 40) n`

// run requires the exit code, and returns all that the command printed.
func (s site) run(code int, args ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.App{Jobs: jobs.Jobs(), Stdout: &stdout, Stderr: &stderr}.Run(s.Context(), append(args, "--db", s.target))
	output := stderr.String() + stdout.String()
	require.Equal(s, code, got, output)
	require.NotContains(s, output, "hunter")
	return output
}

// command is run for copy or export, from the site.
func (s site) command(code int, words string, more ...string) string {
	s.Helper()
	return s.run(code, append(strings.Fields(words), append(more, "--from", s.url)...)...)
}

func (s site) export(more ...string) string {
	s.Helper()
	out := filepath.Join(s.TempDir(), "out.csv")
	s.command(0, "export --no-header --out "+out, more...)
	content, err := os.ReadFile(out)
	require.NoError(s, err)
	return string(content)
}

func (s site) inTarget(query string) []string {
	s.Helper()
	return testbed.Query[string](s, testbed.Open(s, s.target), query)
}

// read returns a range of a source's rows, with "|" between their fields.
func (s site) read(source query.Source, bounds chunk.Range) (keys [][]byte, rows []string, err error) {
	err = query.Lines(s.Context(), source, nil, bounds, func([]row.Column) error { return nil }, func(key []byte, line row.Line) error {
		if keys, rows = append(keys, key), append(rows, strings.ReplaceAll(string(line), "\t", "|")); len(rows) > 10_000 {
			return fmt.Errorf("it goes round, at %s", line)
		}
		return nil
	})
	return keys, rows, err
}

func (s site) rows(source query.Source) []string {
	s.Helper()
	_, rows, err := s.read(source, chunk.Range{})
	require.NoError(s, err)
	return rows
}
