package s3_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	_ "github.com/tranche/tranche/ext/https"
	_ "github.com/tranche/tranche/ext/s3"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/s3test"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A site is a database, and a bucket that commands reach through a proxy.
type site struct {
	*testing.T
	s3test.Bucket
	url string
	db  *sqldb.DB

	// downloads counts the requests for more of an object than its first byte.
	downloads atomic.Int64
	// intercept, if it is set, serves each request, and may pass it on.
	intercept atomic.Pointer[func(w http.ResponseWriter, r *http.Request, server http.Handler)]
}

func newSite(t *testing.T, database func(testing.TB) string) *site {
	s := &site{T: t, Bucket: s3test.New(t), url: database(t)}
	s.db = testbed.Open(t, s.url)
	server := httputil.NewSingleHostReverseProxy(s.EndpointURL())
	server.ErrorLog = log.New(io.Discard, "", 0) // of the downloads that are given up
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.RawQuery == "" && r.Header.Get("Range") != "bytes=0-0" {
			s.downloads.Add(1)
		}
		if intercept := s.intercept.Load(); intercept != nil {
			(*intercept)(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	t.Setenv("TMPDIR", t.TempDir())
	return s
}

// once has serve take the next request that matches.
func (s *site) once(matches func(*http.Request) bool, serve func(w http.ResponseWriter, pass func(http.ResponseWriter))) {
	var done atomic.Bool
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) && !done.Swap(true) {
			serve(w, func(w http.ResponseWriter) { server.ServeHTTP(w, r) })
		} else {
			server.ServeHTTP(w, r)
		}
	}))
}

// try runs a command, and returns its exit code and all that it prints.
func (s *site) try(args ...string) (int, string) {
	out, err := os.Create(filepath.Join(s.TempDir(), "out")) // which goroutines may share
	require.NoError(s, err)
	defer out.Close()
	code := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: out, Stderr: out}.Run(s.Context(), append(args, "--db", s.url))
	printed, err := os.ReadFile(out.Name())
	require.NoError(s, err)
	return code, string(printed)
}

func (s *site) run(want int, args ...string) string {
	s.Helper()
	code, out := s.try(args...)
	require.Equal(s, want, code, out)
	return out
}

func (s *site) ids(table string) []int {
	return testbed.Query[int](s, s.db, "SELECT id FROM "+table+" ORDER BY id")
}

func (s *site) file(name, content string) string {
	path := filepath.Join(s.TempDir(), name)
	require.NoError(s, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func csvOf(ids ...int) string {
	text := "id,name\n"
	for _, id := range ids {
		text += fmt.Sprintf("%d,n%[1]d\n", id)
	}
	return text
}
