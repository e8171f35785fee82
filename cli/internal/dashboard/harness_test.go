package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/listen"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker"
)

const (
	testTimeout, poll = time.Minute, 50 * time.Millisecond
	// markup would add an element, if it were ever taken for anything but text.
	markup = `"'></title><img id=injected src=x onerror=alert(1)>{{.}}`
)

type note struct {
	ID   int    `db:"id"`
	Text string `db:"text"`
}

// rig is a dashboard on a real database, with the means to run jobs there.
type rig struct {
	t      *testing.T
	repo   *jobrepo.Repo
	conn   *nats.Conn
	config Config
	web    *httptest.Server
	// input has 40 notes, of which the third and the fifth are bad.
	input string
}

func newRig(t *testing.T, url string) *rig {
	r := &rig{t: t, input: filepath.Join(t.TempDir(), "notes.csv")}
	var err error
	r.repo, err = jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.repo.Close() })
	r.conn, err = nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	t.Cleanup(r.conn.Close)

	lines := []string{"id,text"}
	for id := 1; id <= 40; id++ {
		text := map[int]string{3: "bad <img id=injected src=x>\u202e\x1b", 5: "bad " + strings.Repeat("x", 5000)}[id]
		lines = append(lines, strconv.Itoa(id)+","+text)
	}
	require.NoError(t, os.WriteFile(r.input, []byte(strings.Join(lines, "\n")+"\n"), 0o600))

	r.config = Config{
		Reader: report.Reader{Store: (*store.Store)(r.repo), Invocation: report.Invocation{DB: "postgres://ann:hunter2@db/my shop"}},
		Logger: slog.New(slog.DiscardHandler), Address: listen.Address{Host: "127.0.0.1"},
	}
	r.web = httptest.NewServer(New(r.config))
	t.Cleanup(r.web.Close)
	return r
}

func (r *rig) job(name string) tranche.Job {
	return tranche.Job{
		Name: name, Version: markup,
		Params: []tranche.Param{{Name: "label"}, {Name: "hold", Type: tranche.Int, Role: tranche.Tuning}, {Name: "key", Role: tranche.Secret}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			hold := int(p.Int("hold"))
			return []tranche.Step{tranche.ChunkStep[note, note]{
				Name: name, Reader: source.CSV[note]{Path: r.input}, Writer: sink.Table[note]{Name: "notes"}, ChunkSize: 1,
				Process: func(ctx context.Context, n note) (note, error) {
					if n.ID == hold {
						<-ctx.Done()
					}
					if strings.HasPrefix(n.Text, "bad") {
						return n, chunk.Reject(errors.New("refused " + markup))
					}
					return n, ctx.Err()
				},
			}}, nil
		},
	}
}

// start runs a job one chunk at a time, and returns a function that waits for
// its status. With hold, it goes no further than that note.
func (r *rig) start(name, label, skipLimit string, hold int) (wait func() string) {
	job := r.job(name)
	m, err := manager.New(manager.Config{
		Repo: r.repo, NATS: r.conn, Logger: r.config.Logger, Job: job,
		Params: map[string]string{"label": label, "hold": strconv.Itoa(hold), "key": "hunter2"},
		Tuning: manager.Tuning{SkipLimit: skipLimit, Window: 1, CheckpointInterval: 200 * time.Millisecond, ShutdownTimeout: 4 * time.Second},
	})
	require.NoError(r.t, err)
	w, err := worker.New(worker.Config{Repo: r.repo, NATS: r.conn, Logger: r.config.Logger, Jobs: []tranche.Job{job}})
	require.NoError(r.t, err)
	var result manager.Result
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		result, _ = inproc.Run(r.t.Context(), m, w) // the status tells
	}()
	r.t.Cleanup(func() { <-ended })
	return func() string { <-ended; return result.Status }
}

func (r *rig) ask(method, path string) (status int, body string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.web.URL+path, nil)
	require.NoError(r.t, err)
	response, err := r.web.Client().Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.NotContains(r.t, string(text), "hunter2")
	return response.StatusCode, string(text)
}

func call[T any](r *rig, method, path string) (answer T) {
	r.t.Helper()
	status, body := r.ask(method, "/api/v1"+path)
	require.Equal(r.t, http.StatusOK, status, body)
	require.NoError(r.t, json.Unmarshal([]byte(body), &answer))
	return answer
}

// await polls an execution until it is as wanted.
func (r *rig) await(id int, wanted func(report.Report) bool) (e report.Report) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		status, body := r.ask("GET", "/api/v1/executions/"+strconv.Itoa(id))
		e = report.Report{}
		return status == http.StatusOK && json.Unmarshal([]byte(body), &e) == nil && wanted(e)
	}, testTimeout, poll)
	return e
}
