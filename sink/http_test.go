package sink_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/sink"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func post(t *testing.T, h sink.HTTP[note], texts ...string) error {
	return h.Write(t.Context(), &chunk.Batch[note]{Items: notes(texts...), Key: func(i int) string { return "k" + strconv.Itoa(i) }})
}

func verdictOf(err error) string {
	if transient, ok := errors.AsType[*errs.Transient](err); ok {
		return fmt.Sprint("retry after ", transient.Wait)
	}
	if _, ok := errors.AsType[*errs.Rejection](err); ok {
		return "reject"
	}
	if err != nil {
		return "fail"
	}
	return "written"
}

func TestHTTPRequests(t *testing.T) {
	requests := make(chan [2]string, 10)
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "application/x-ndjson", r.Header.Get("Content-Type"))
		requests <- [2]string{r.Header.Get("Idempotency-Key") + "|" + r.Header.Get("X-Key") + "|" + r.Header.Get("X-Team"), string(body)}
	})

	require.NoError(t, post(t, sink.HTTP[note]{URL: url, MaxItems: 2}, "a", "<b>", "c"))
	first := <-requests
	assert.Equal(t, []string{`{"id":1,"text":"a"}`, `{"id":2,"text":"<b>"}`, ""}, strings.Split(first[1], "\n"))
	assert.Equal(t, "k2||", (<-requests)[0])
	require.NoError(t, post(t, sink.HTTP[note]{URL: url}, "a", "<b>"))
	assert.Equal(t, first, <-requests, "the same items have the same key")
	require.NoError(t, post(t, sink.HTTP[note]{URL: url}, "a", "<b>", "c"))
	assert.NotEqual(t, first[0], (<-requests)[0])

	own := sink.HTTP[note]{URL: url, KeyHeader: "X-Key", KeyField: "_key", Key: func(n note) string { return *n.Text }, Header: http.Header{"x-team": {"ops"}}}
	require.NoError(t, post(t, own, "a"))
	assert.Equal(t, [2]string{"|a|ops", "{\"_key\":\"a\",\"id\":1,\"text\":\"a\"}\n"}, <-requests)
	assert.Equal(t, 1, rejectedItem(t, post(t, own, "a", "line\nend")))
	assert.Empty(t, requests)
}

func TestHTTPAnswers(t *testing.T) {
	now := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		code             int
		retryAfter, want string
	}{
		{204, "", "written"}, {400, "", "reject"}, {409, "", "reject"}, {413, "", "reject"}, {422, "", "reject"},
		{401, "", "fail"}, {403, "", "fail"}, {404, "", "fail"}, {415, "", "fail"},
		{408, "", "retry after 0s"}, {500, "soon", "retry after 0s"}, {409, "1", "retry after 1s"}, {429, "7", "retry after 7s"},
		{429, "999999", "retry after 1h0m0s"}, {503, now.Add(time.Minute).Format(http.TimeFormat), "retry after 1m0s"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.Header().Set("Date", now.Format(http.TimeFormat))
			w.WriteHeader(c.code)
			fmt.Fprint(w, r.URL, " ", r.Header.Get("Authorization"))
		})
		err := post(t, sink.HTTP[note]{URL: url + "/hook/secret-path?token=secret-query", Header: http.Header{"Authorization": {"Bearer secret-header"}}}, "a")
		assert.Equal(t, c.want, verdictOf(err), c.code)
		assert.NotContains(t, fmt.Sprint(err), "secret")
	}
}

func TestHTTPKeepsItsPlaceUnderARateLimit(t *testing.T) {
	var requests atomic.Int64
	keys := make(chan string, 20)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n := requests.Add(1); n == 2 || n > 4 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		keys <- r.Header.Get("Idempotency-Key")
	})
	assert.Equal(t, "retry after 0s", verdictOf(post(t, sink.HTTP[note]{URL: url, MaxItems: 1}, "a", "b", "c", "never")))
	assert.Equal(t, []string{"k0", "k1", "k2"}, []string{<-keys, <-keys, <-keys})
	assert.EqualValues(t, 8, requests.Load())
}

func TestHTTPRedirects(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another host was sent the request") })
	for _, c := range []struct {
		code     int
		to, want string
	}{{307, "/new", "written"}, {308, "/new", "written"}, {302, "/new", "fail"}, {303, "/new", "fail"}, {307, "/", "fail"}, {307, elsewhere, "fail"}} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); assert.NotEmpty(t, body) && r.URL.Path == "/" {
				http.Redirect(w, r, c.to, c.code)
			}
		})
		assert.Equal(t, c.want, verdictOf(post(t, sink.HTTP[note]{URL: url}, "a")), c)
	}
}

func TestHTTPWithoutAnAnswer(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	cut := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, url := range []string{silent, cut} {
		err := post(t, sink.HTTP[note]{URL: url + "?token=secret", Timeout: 50 * time.Millisecond}, "a")
		assert.Equal(t, "retry after 0s", verdictOf(err))
		assert.NotContains(t, err.Error(), "secret")
	}

	endless := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 1<<16))
		}
	})
	assert.NoError(t, post(t, sink.HTTP[note]{URL: endless}, "a"))

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	assert.Equal(t, "fail", verdictOf(post(t, sink.HTTP[note]{URL: untrusted.URL}, "a")))
}

func TestHTTPChecksItsDeclaration(t *testing.T) {
	for _, h := range []sink.HTTP[note]{
		{}, {URL: "user:secret@host"}, {URL: "http://host", KeyHeader: "a b"}, {URL: "http://host", Header: http.Header{"Token": {"secret\n"}}},
	} {
		err := h.Check(t.Context(), nil)
		require.ErrorIs(t, err, errs.ErrUsage)
		assert.NotContains(t, err.Error(), "secret")
	}
}
