//go:build unix

package cli_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// hookSecret is in every URL that the tests have posted to.
const hookSecret = "s3cret-path"

type post struct{ body, exitCode string }

// webhook is a server that keeps what is posted to it.
type webhook struct {
	url   string
	posts chan post
}

func newWebhook(t *testing.T, status int) webhook {
	posts := make(chan post, 10)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part would fail the comparison
		posts <- post{string(body), r.Header.Get("Tranche-Exit-Code")}
		w.WriteHeader(status)
	}))
	t.Cleanup(s.Close)
	return webhook{s.URL + "/" + hookSecret, posts}
}

// only returns the one post that a command has made.
func (w webhook) only(t *testing.T, code int) string {
	t.Helper()
	require.Len(t, w.posts, 1)
	p := <-w.posts
	assert.Equal(t, strconv.Itoa(code), p.exitCode)
	return p.body
}

func closedAddress(t *testing.T) string {
	port, err := server.FreePort(t.Context())
	require.NoError(t, err)
	return "127.0.0.1:" + strconv.Itoa(port)
}

func TestNotifyPostsTheResultOnce(t *testing.T) {
	t.Parallel()
	hook, d := newWebhook(t, http.StatusNoContent), databaseWith(t, testbed.SQLite(t), "SELECT 1")
	down := "postgres://etl:hunter2@" + closedAddress(t) + "/shop"
	for _, c := range []struct {
		line, job, says string
		code            int
	}{
		{"run gate bad=7 api-key=hunter2 --name nightly", "nightly", "unlucky", 1},
		{"restart bad=0", "nightly", "", 0},
		{"run gate", "gate", "already completed", 6},
		{"run gate --if-complete ok", "gate", "", 0},
		{"load missing.csv --name orders", "orders", "no such file", 3},
		{"load " + hook.url + " --table t --mode sideways", "load", "", 2},
		{"load fake:1 --table t --target " + down, "load", "refused", 1},
		{"copy --from " + down + " --from-table a --table b", "copy", "refused", 1},
		{"load a.csv --chunk-size many --name orders", "orders", "--chunk-size", 2},
		{"load a.csv --nope --name orders", "orders", "unknown flag", 2},
		{"load a.csv --profile boss", "load", "--profile", 2},
		{"load", "load", "at least 1 arg", 2},
		{"run gate oops", "gate", "not a parameter", 2},
		{"run nothing", "run", "nothing", 2},
		{"restart 99", "restart", "no execution 99", 2},
	} {
		run := exits(t, c.code, append(strings.Fields(c.line), "--json", "--log-level", "debug", "--db", d.url, "--notify", hook.url)...)
		body := hook.only(t, c.code)
		var result struct{ Job, Error string }
		require.NoError(t, json.Unmarshal([]byte(body), &result))
		assert.Equal(t, c.job, result.Job, c.line)
		assert.Contains(t, result.Error, c.says, c.line)
		assert.Equal(t, c.code == 0, result.Error == "", c.line)
		if printed := run.stdout.String(); printed != "" || c.code != 2 {
			assert.JSONEq(t, printed, body, c.line)
		}
		assert.NotRegexp(t, "hunter2|"+hookSecret, body+run.stderr.String(), c.line)
	}
	files, err := filepath.Glob(d.db.Location + "*")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		stored, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotRegexp(t, "hunter2|"+hookSecret, string(stored))
	}

	d.exits(0, "load", "fake:1", "--table", "t", "--dry-run", "--notify", hook.url)
	d.exits(0, "load", "--help", "--notify", hook.url)
	assert.Empty(t, hook.posts)
}

func TestAFailedPostChangesNoExitCode(t *testing.T) {
	t.Parallel()
	hook, d := newWebhook(t, http.StatusForbidden), databaseWith(t, testbed.SQLite(t), "SELECT 1")
	output := d.exits(0, "run", "gate", "--quiet", "--notify", hook.url)
	assert.Regexp(t, `^[^\n]* WARN cannot post the result to --notify: the server answered 403 Forbidden\n$`, output)
	hook.only(t, 0)

	output = d.exits(2, "run", "gate", "--again", "--notify", "hooks/"+hookSecret)
	assert.Contains(t, output, "--notify takes a URL")
	assert.NotContains(t, output, hookSecret)
	assert.Equal(t, []int{1}, d.numbers("SELECT count(*) FROM batch_job_execution"))
}

func TestNotifyTellsOfASignal(t *testing.T) {
	t.Parallel()
	hook, d := newWebhook(t, http.StatusOK), databaseWith(t, testbed.SQLite(t), "SELECT 1")
	run := startChild(t, []string{"TRANCHE_NOTIFY=" + hook.url}, "tranche", "load", "fake:100000", "--table", "t", "--rate", "100", "--db", d.url)
	require.Eventually(t, func() bool { return d.health("load").Execution == 1 }, testTimeout, poll)
	require.NoError(t, run.Process.Signal(syscall.SIGTERM))
	require.Equal(t, 4, run.wait().ExitStatus(), "%s", &run.stderr)
	assert.Contains(t, hook.only(t, 4), `"execution":1,"status":"STOPPED"`)
	assert.EqualValues(t, "stopped", d.health("load").State)

	_, code := signalWhileConnecting(t, syscall.SIGTERM, "run gate --db postgres://SILENT/db --notify "+hook.url)
	assert.Equal(t, 4, code)
	assert.Contains(t, hook.only(t, 4), "stopped while starting")
}

func TestAWrongFlagIsToldUnderTheJobFilesName(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, http.StatusNoContent)
	path := fileWith(t, "job.yaml", "name: shop\nnotify: ${hook}\nparams: {hook: {secret: true}}\nsteps: [sql: SELECT 1]\n")
	db := filepath.Join(filepath.Dir(path), "job.db")
	exits(t, 0, "run", path, "hook="+hook.url, "--db", db)
	hook.only(t, 0)

	exits(t, 2, "run", path, "hook="+hook.url, "--skip-limt", "5", "--db", db)
	assert.Regexp(t, `"job":"shop".*unknown flag: --skip-limt`, hook.only(t, 2))
	assert.Regexp(t, `^shop was refused .*--skip-limt`, exits(t, 1, "status", "--job", "shop", "--within", "1h", "--db", db).stdout.String())
}
