package tableset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A site is a database that commands write to, with a folder of files.
type site struct {
	t        *testing.T
	url, dir string
	db       *sqldb.DB
}

func newSite(t *testing.T, url, statements string) site {
	s := site{t, url, t.TempDir(), testbed.Open(t, url)}
	s.exec(statements)
	return s
}

func eachSite(t *testing.T, statements string, test func(*testing.T, site)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) { test(t, newSite(t, url, statements)) })
}

func (s site) exec(statements string) {
	s.t.Helper()
	if statements != "" {
		testbed.Exec(s.t, s.db, statements)
	}
}

// write takes names and contents in turn.
func (s site) write(files ...string) {
	for file := range slices.Chunk(files, 2) {
		require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, file[0]), []byte(file[1]), 0o600))
	}
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

// run requires a command's exit code, and returns all that it prints.
func (s site) run(code int, args ...string) string {
	s.t.Helper()
	var out transcript
	exit := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: &out, Stderr: &out}.Run(s.t.Context(), append(args, "--db", s.url))
	out.mu.Lock()
	defer out.mu.Unlock()
	require.Equal(s.t, code, exit, out.text.String())
	return out.text.String()
}

// load loads the folder, a table for each file.
func (s site) load(code int, flags ...string) string {
	s.t.Helper()
	return s.run(code, append([]string{"load", s.dir, "--table", "{name}"}, flags...)...)
}

// list returns a query's one column, in order, as "a b c".
func (s site) list(query string) string {
	s.t.Helper()
	return strings.Join(testbed.Query[string](s.t, s.db, query+" ORDER BY 1"), " ")
}
