package sink_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// A receiver is busy at first, never takes note 7, and at note 15 wants other
// credentials until it is told otherwise.
type receiver struct {
	mu          sync.Mutex
	busy, admit bool
	keys        map[int][]string
	stored      map[string]int
}

func (s *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	status, batch := http.StatusOK, map[string]int{}
	for line := range bytes.Lines(body) {
		var item struct {
			ID  int
			Key string
		}
		switch err := json.Unmarshal(line, &item); {
		case err != nil, item.ID == 7:
			status = http.StatusUnprocessableEntity
		case item.ID == 15 && !s.admit:
			status = http.StatusForbidden
		}
		batch[item.Key], s.keys[item.ID] = item.ID, slices.Compact(append(s.keys[item.ID], item.Key))
	}
	if s.busy {
		status, s.busy = http.StatusServiceUnavailable, false
	}
	for key, id := range batch {
		if status == http.StatusOK {
			s.stored[key] = id
		}
	}
	w.WriteHeader(status)
}

func TestHTTPInAJob(t *testing.T) {
	server, path := &receiver{busy: true, keys: map[int][]string{}, stored: map[string]int{}}, testbed.SQLite(t)
	testbed.Exec(t, testbed.Open(t, path), `CREATE TABLE t (id int PRIMARY KEY, text text);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20) INSERT INTO t SELECT i, 'x' FROM n`)
	step := tranche.ChunkStep[note, note]{
		Name: "post", Reader: source.Query[note]{Table: "t"}, Writer: sink.HTTP[note]{URL: serve(t, server.ServeHTTP), KeyField: "key"}, SkipLimit: "1",
	}
	run := func(ctx context.Context, chunkSize string) (int, string) {
		var out bytes.Buffer
		job := tranche.Job{Name: "post", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
		code := cli.App{Jobs: []tranche.Job{job}, Stdout: &out, Stderr: io.Discard}.Run(ctx, []string{"run", "post", "--db", path, "--json", "--chunk-size", chunkSize})
		return code, out.String()
	}

	code, out := run(t.Context(), "5")
	require.Equal(t, 1, code, out)
	assert.Contains(t, out, "403 Forbidden; check the credentials")

	server.mu.Lock()
	server.admit = true
	server.mu.Unlock()
	code, out = run(t.Context(), "3")
	require.Zero(t, code, out)
	assert.Regexp(t, `"written": ?19`, out)

	server.mu.Lock()
	defer server.mu.Unlock()
	assert.Len(t, server.stored, 19)
	for id, keys := range server.keys {
		assert.Len(t, keys, 1, "note %d keeps its key through retries and restarts", id)
	}
}
