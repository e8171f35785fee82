package dashboard

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
)

func (r *rig) listed(query string) (ids []int64, more bool) {
	list := call[executionList](r, "GET", "/executions"+query)
	for _, e := range list.Executions {
		ids = append(ids, e.Execution)
	}
	return ids, list.More
}

func TestAPIFollowsAnInstanceToItsEnd(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		r := newRig(t, url)
		require.Equal(t, "FAILED", r.start("notes", "a", "0", 0)())
		wait := r.start("notes", "a", "2", 11)
		e := r.await(2, func(e report.Report) bool { return e.Read == 10 && len(e.Workers) == 1 })
		assert.Equal(t, report.Counts{Read: 10, Written: 8, Rejected: 2}, e.Counts)
		assert.Equal(t, report.Failed, e.Attempts[0].State)
		assert.Equal(t, e.Workers[0].Worker, call[workerList](r, "GET", "/workers").Workers[0].Worker)

		rejects := call[rejectList](r, "GET", "/executions/2/rejects")
		require.Len(t, rejects.Rejects, 2)
		assert.Equal(t, reject{2, "notes", r.input, 4, "process", "refused " + markup, "3,bad <img id=injected src=x>\u202e\x1b"}, rejects.Rejects[0])
		assert.Len(t, []rune(rejects.Rejects[1].Record), 1000)
		assert.False(t, rejects.More)
		assert.Equal(t, rejectList{rejects.Rejects[:1], true}, call[rejectList](r, "GET", "/executions/2/rejects?limit=1"))

		status, body := r.ask("POST", "/api/v1/executions/2/abandon")
		assert.Equal(t, http.StatusConflict, status)
		assert.Contains(t, body, "already running")

		e = call[report.Report](r, "POST", "/executions/2/stop?now=true")
		assert.Equal(t, "STOPPED", wait())
		assert.Equal(t, report.Stopped, e.State)
		assert.Equal(t, "tranche restart 2 --db postgres://ann@db/my%20shop", e.Next[0].Command)

		assert.Equal(t, report.Abandoned, call[report.Report](r, "POST", "/executions/2/abandon").State)
		assert.Equal(t, 8, testbed.Get[int](t, testbed.Open(t, url), `SELECT count(*) FROM notes`))
		for _, path := range []string{"/", "/executions/1", "/executions/2", "/workers"} {
			status, body := r.ask("GET", path)
			assert.Equal(t, http.StatusOK, status, body)
			assert.NotContains(t, body, "<img id")
		}
	})
}

func TestAPIFiltersPagesAndRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	for path, empty := range map[string]string{"/executions": `{"executions":[],"more":false}`, "/workers": `{"workers":[]}`} {
		_, body := r.ask("GET", "/api/v1"+path)
		assert.JSONEq(t, empty, body)
	}
	r.start("notes", "a", "0", 0)()
	r.start("notes", "a", "2", 0)()
	r.start(markup, "b", "0", 0)()

	for query, want := range map[string][]int64{
		"": {3, 2, 1}, "?job=&status=": {3, 2, 1}, "?job=notes": {2, 1}, "?status=failed": {3, 1}, "?unfinished=true": {3},
		"?instance=1&status=COMPLETED": {2}, "?before=3&limit=2": {2, 1}, "?job=%27+OR+true--": nil,
	} {
		ids, more := r.listed(query)
		assert.Equal(t, want, ids, query)
		assert.False(t, more, query)
	}
	ids, more := r.listed("?limit=2")
	assert.Equal(t, []int64{3, 2}, ids)
	assert.True(t, more)

	for request, want := range map[string]int{
		"GET /executions?jobs=notes": 400, "GET /executions?limit=501": 400, "GET /executions?limit=-1": 400, "GET /executions?status=done": 400,
		"GET /executions?unfinished=yes": 400, "GET /executions?job=%00": 400, "GET /executions?job=%zz": 400, "GET /executions?job=a&job=b": 400,
		"GET /executions/0": 400, "GET /executions/x/rejects": 400, "POST /executions/3/stop?now=1": 400,
		"GET /executions/9": 404, "GET /executions/9/rejects": 404, "POST /executions/9/stop": 404,
		"POST /executions/2/abandon": 409,
	} {
		method, path, _ := strings.Cut(request, " ")
		status, body := r.ask(method, "/api/v1"+path)
		assert.Equal(t, want, status, request)
		assert.Regexp(t, `^\{"error":".+"\}\n$`, body, request)
	}
	status, _ := r.ask("GET", "/api/v1/executions/3/abandon")
	assert.Equal(t, http.StatusMethodNotAllowed, status)
	ids, _ = r.listed("?unfinished=true")
	assert.Equal(t, []int64{3}, ids)

	// The rest of the API's fields are those of the command line's JSON.
	fields := call[struct{ Rejects []map[string]json.RawMessage }](r, "GET", "/executions/2/rejects").Rejects[0]
	assert.Equal(t, []string{"execution", "line", "phase", "reason", "record", "source", "step"}, slices.Sorted(maps.Keys(fields)))
}

func TestAnExecutionIsShownWithoutItsTarget(t *testing.T) {
	t.Parallel()
	repository := testbed.SQLite(t)
	r := newRig(t, repository)
	elsewhere, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: repository, Target: testbed.SQLite(t)})
	require.NoError(t, err)
	defer elsewhere.Close()
	own := r.repo
	r.repo = elsewhere
	require.Equal(t, "COMPLETED", r.start("notes", "a", "2", 0)())
	r.repo = own

	status, body := r.ask("GET", "/executions/1")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, body, "name that database with --target")

	require.NoError(t, (*store.Store)(own).Close())
	status, body = r.ask("GET", "/")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "database is closed")
}

func TestPagesOfDeadAndForeignExecutions(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.SQLite(t))
	r.start("notes", "killed", "0", 0)()
	r.start("notes", "Spring's", "0", 0)()
	testbed.Exec(t, r.config.Reader.Store.Repository(), `
		UPDATE batch_job_execution SET status = 'STARTED', end_time = NULL, exit_message = '';
		DELETE FROM tranche_execution WHERE job_execution_id = 2`)

	_, dead := r.ask("GET", "/executions/1")
	assert.Contains(t, dead, "manager lost")
	assert.Contains(t, dead, "tranche restart 1 ")
	_, foreign := r.ask("GET", "/executions/2")
	assert.Contains(t, foreign, "Not run by Tranche")
	assert.NotContains(t, foreign, "data-post")
	status, _ := r.ask("POST", "/api/v1/executions/2/stop")
	assert.Equal(t, http.StatusConflict, status)

	_, newest := r.ask("GET", "/?limit=1")
	assert.Contains(t, newest, `class="panel card dead" href="/executions/1"`)
	assert.Contains(t, newest, `href="/?before=2&amp;limit=1"`)
}

func TestWorkersAreAskedThroughTheBroker(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.SQLite(t))
	bus, err := broker.NewBus(r.conn, "")
	require.NoError(t, err)
	// This repository knows of no job, so only the broker can tell.
	r.web = httptest.NewServer(New(Config{Reader: newRig(t, testbed.SQLite(t)).config.Reader, Discover: bus.Discover}))
	defer r.web.Close()
	r.start("notes", "a", "2", 1)
	require.Eventually(t, func() bool {
		found := call[workerList](r, "GET", "/workers").Workers
		return len(found) == 1 && found[0].Jobs["notes"] == markup && len(found[0].Holding) == 1
	}, testTimeout, poll)
}
