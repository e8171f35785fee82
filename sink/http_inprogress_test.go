package sink_test

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
)

// A slowReceiver stores each key's body once. It leaves the first request to
// first, and answers the next two with that key by a bare 409.
type slowReceiver struct {
	first http.HandlerFunc

	mu       sync.Mutex
	firstKey string
	repeats  int
	stored   map[string]string
}

func (s *slowReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	key := r.Header.Get("Idempotency-Key")
	s.mu.Lock()
	isFirst := s.stored == nil
	if isFirst {
		s.firstKey, s.stored = key, map[string]string{}
	} else if key == s.firstKey {
		if s.repeats++; s.repeats <= 2 {
			w.WriteHeader(http.StatusConflict)
		}
	}
	s.stored[key] = string(body)
	s.mu.Unlock()
	if isFirst {
		s.first(w, r)
	}
}

func (s *slowReceiver) requireStoredOnce(t *testing.T, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	require.Equal(t, map[string]string{s.firstKey: body}, s.stored)
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
func hangUp(http.ResponseWriter, *http.Request)   { panic(http.ErrAbortHandler) }

func answer(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestHTTPRetriesAKeyInProgressWhole(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]http.HandlerFunc{"timeout": hang, "broken connection": hangUp, "gateway timeout": answer(504)} {
		for items, body := range map[int]string{1: "1\n", 3: "1\n2\n3\n"} {
			t.Run(name+"/"+strconv.Itoa(items), func(t *testing.T) {
				t.Parallel()
				server := &slowReceiver{first: first}
				job := enginetest.Job(enginetest.Step{Reader: enginetest.Numbers(items), Writer: sink.HTTP[int]{URL: serve(t, server.ServeHTTP), Timeout: time.Second}})
				app := cli.App{Jobs: []tranche.Job{job}, Stdout: t.Output(), Stderr: t.Output()}
				assert.Zero(t, app.Run(t.Context(), []string{"run", job.Name, "--db", testbed.SQLite(t)}))
				server.requireStoredOnce(t, body)
			})
		}
	}
}

func postNumber(ctx context.Context, h sink.HTTP[int], key string) string {
	return verdictOf(h.Write(ctx, &chunk.Batch[int]{Items: []int{1}, Key: func(int) string { return key }}))
}

func TestHTTPNoticesThatTheClientRepeatedARequest(t *testing.T) {
	t.Parallel()
	server := &slowReceiver{first: hangUp}
	h := sink.HTTP[int]{Client: &http.Client{Transport: &http.Transport{}}, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Idempotency-Key") != "opens the connection" {
			server.ServeHTTP(w, r)
		}
	})}
	require.Equal(t, "written", postNumber(t.Context(), h, "opens the connection"))
	assert.NotEqual(t, "reject", postNumber(t.Context(), h, "k"))
}

func TestHTTPGivesAnotherWorkersRequestItsTime(t *testing.T) {
	t.Parallel()
	h := sink.HTTP[int]{URL: serve(t, (&slowReceiver{first: answer(409)}).ServeHTTP)}
	assert.Equal(t, "written", postNumber(jobctx.With(t.Context(), jobctx.Scope{EarlierAttempt: time.Now()}), h, "k"))

	h.URL = serve(t, answer(409))
	assert.Equal(t, "reject", postNumber(jobctx.With(t.Context(), jobctx.Scope{EarlierAttempt: time.Now().Add(-time.Minute)}), h, "k"))
}

func TestHTTPStillRejectsAGenuineConflict(t *testing.T) {
	t.Parallel()
	answers := make(chan http.HandlerFunc, 2)
	h := sink.HTTP[int]{URL: serve(t, func(w http.ResponseWriter, r *http.Request) { (<-answers)(w, r) })}
	answers <- answer(504)
	require.Equal(t, "retry after 0s", postNumber(t.Context(), h, "another key"))
	answers <- answer(503)
	require.Equal(t, "retry after 0s", postNumber(t.Context(), h, "k"))
	answers <- http.RedirectHandler("/moved", http.StatusTemporaryRedirect).ServeHTTP
	answers <- answer(409)
	assert.Equal(t, "reject", postNumber(t.Context(), h, "k"), "every request with this key was answered")
}

func TestHTTPPassesOnALongRetryAfter(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[string]string{"900": "15m0s", "99999999999": "1h0m0s"} {
		h := sink.HTTP[int]{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", seconds)
			w.WriteHeader(http.StatusTooManyRequests)
		})}
		assert.Equal(t, "retry after "+want, postNumber(t.Context(), h, "k"))
	}
}
