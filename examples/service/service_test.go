package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/tranchetest"
)

type replica struct {
	t        *testing.T
	url      string
	shutDown func()
}

func newRig(t *testing.T) *tranchetest.Rig {
	return tranchetest.New(t, tranchetest.Config{Job: jobs[0], Tuning: manager.Tuning{Lease: time.Second, ShutdownTimeout: 100 * time.Millisecond}})
}

func startReplica(t *testing.T, rig *tranchetest.Rig, profile string) replica {
	s, r := &service{base: rig.Launch, jobs: jobs, works: profile != "manager"}, replica{t: t}
	if profile != "worker" {
		var err error
		s.listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		r.url = "http://" + s.listener.Addr().String()
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, s.run(ctx)) })
	r.shutDown = func() { cancel(); running.Wait() }
	t.Cleanup(r.shutDown)
	return r
}

func (r replica) call(method, path, body string) (status int, answer string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return response.StatusCode, string(text)
}

func (r replica) expect(status int, says, method, path, body string) {
	r.t.Helper()
	got, answer := r.call(method, path, body)
	require.Equal(r.t, status, got, answer)
	require.Contains(r.t, answer, says)
}

func (r replica) awaitCompletion(id int) (e jobrepo.Execution) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		_, answer := r.call("GET", fmt.Sprint("/executions/", id), "")
		return json.Unmarshal([]byte(answer), &e) == nil && e.Status == "COMPLETED"
	}, time.Minute, 20*time.Millisecond)
	return e
}

func TestReplicasLaunchShowAndStop(t *testing.T) {
	t.Parallel()
	const monday = `{"batch": "monday", "rows": "250"}`
	rig := newRig(t)
	first, second := startReplica(t, rig, "manager"), startReplica(t, rig, "manager")
	second.expect(404, "", "GET", "/executions/1", "") // so it is past its start-up
	first.expect(404, "no such job", "POST", "/jobs/pets", monday)
	first.expect(400, "batch", "POST", "/jobs/people", `{}`)
	first.expect(202, `{"ID":1}`, "POST", "/jobs/people", monday)
	second.expect(409, "already running", "POST", "/jobs/people", monday)
	second.expect(200, `"Status":"STOPPED"`, "POST", "/executions/1/stop", "")

	startReplica(t, rig, "worker")
	second.expect(202, `{"ID":2}`, "POST", "/jobs/people", monday)
	e := first.awaitCompletion(2)
	assert.Equal(t, []int64{250, 248, 2}, []int64{e.Read, e.Written, e.Rejected})
	first.expect(200, `"Name":"import"`, "GET", "/executions/2/steps", "")
	first.expect(200, `["record 100: held back for an audit","record 200: held back for an audit"]`, "GET", "/executions/2/rejects", "")
	first.expect(409, "already completed", "POST", "/jobs/people", monday)
	first.expect(409, "already completed", "POST", "/executions/2/abandon", "")
}

func TestStartUpResumesAllThatWasNotStoppedOnPurpose(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	old := startReplica(t, rig, "manager")
	for _, batch := range []string{"stopped", "shut down", "crashed", "killed while stopping"} {
		old.expect(202, "", "POST", "/jobs/people", fmt.Sprintf(`{"batch": %q, "rows": "50"}`, batch))
	}
	old.expect(200, "", "POST", "/executions/1/stop", "")
	old.shutDown()
	rig.DB.MustExecContext(t.Context(), `UPDATE batch_job_execution SET status = 'STARTED' WHERE job_execution_id = 3`) // as a crash leaves it
	rig.DB.MustExecContext(t.Context(), `UPDATE batch_job_execution SET status = 'STOPPING' WHERE job_execution_id = 4`)
	outage := errors.New("an outage")
	rig.Launch.Params = map[string]string{"batch": "failed", "rows": "50"}
	rig.Launch.Job.Hooks = tranche.Hooks{Before: func(context.Context) error { return outage }}
	_, err := rig.Run(t.Context())
	require.ErrorIs(t, err, outage)

	rig.Launch.Params = nil
	next := startReplica(t, rig, "both")
	for id := 6; id <= 9; id++ {
		next.awaitCompletion(id)
	}
	next.expect(404, "", "GET", "/executions/10", "")
	var batches []string
	require.NoError(t, rig.DB.SelectContext(t.Context(), &batches, `SELECT batch || ': ' || count(*) FROM person GROUP BY batch ORDER BY batch`))
	assert.Equal(t, []string{"crashed: 50", "failed: 50", "killed while stopping: 50", "shut down: 50"}, batches)
}
