package checks_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// The exit codes.
const (
	completed = iota
	failed
	misused
	refused
)

// A shop is a database whose table t has yesterday's row, and whose table log shows
// which of the user's statements have committed.
type shop struct {
	t        *testing.T
	url, dir string
	db       *sqldb.DB
}

const yesterday = "9:9"

func newShop(t *testing.T, url string) *shop {
	s := &shop{t: t, url: url, dir: t.TempDir(), db: testbed.Open(t, url)}
	s.exec(`CREATE TABLE t (id bigint PRIMARY KEY, n bigint); INSERT INTO t VALUES (9, 9); CREATE TABLE log (entry text)`)
	return s
}

func eachShop(t *testing.T, test func(*testing.T, *shop)) {
	testbed.EachDatabase(t, func(t *testing.T, url string) { test(t, newShop(t, url)) })
}

// Each of these logs how many rows it sees.
const (
	before   = "--before=INSERT INTO log SELECT 'before ' || count(*) FROM t"
	after    = "--after=INSERT INTO log SELECT 'after ' || count(*) FROM t"
	positive = "--check=SELECT id, n FROM t WHERE n < 0 ORDER BY id"
)

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

// run requires a command's exit code, and returns all that it printed.
func (s *shop) run(code int, args ...string) string {
	s.t.Helper()
	var out transcript
	got := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: &out, Stderr: &out}.Run(s.t.Context(), append(args, "--db", s.url))
	require.Equal(s.t, code, got, out.text.String())
	return out.text.String()
}

func (s *shop) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// csv makes a file's text of rows written as "id:n id:n".
func csv(rows string) string {
	return strings.NewReplacer(":", ",", " ", "\n").Replace(strings.TrimSpace("id:n "+rows)) + "\n"
}

// load puts rows in the input, and loads it one record at a time.
func (s *shop) load(code int, rows string, args ...string) string {
	s.t.Helper()
	return s.run(code, append([]string{"load", s.write("t.csv", csv(rows)), "--chunk-size=1", "--window=1"}, args...)...)
}

func (s *shop) exec(statement string) { testbed.Exec(s.t, s.db, statement) }

func (s *shop) rowsOf(table string) string {
	return strings.Join(testbed.Query[string](s.t, s.db, "SELECT id || ':' || n FROM "+table+" ORDER BY id"), " ")
}

// has requires the table's rows, and the log's entries.
func (s *shop) has(rows string, log ...string) {
	s.t.Helper()
	require.Equal(s.t, rows, s.rowsOf("t"))
	require.ElementsMatch(s.t, log, testbed.Query[string](s.t, s.db, "SELECT entry FROM log"))
}
