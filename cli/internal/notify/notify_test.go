package notify

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var message = Message[map[string]int]{ID: "launch", ExitCode: 3, Body: map[string]int{"read": 1}}

func TestOnlyWhatMayPassIsTriedAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []int
		says    string
	}{
		"accepted":     {answers: []int{202}},
		"recovers":     {answers: []int{503, 200}},
		"never does":   {answers: []int{500, 429, 502}, says: "the server answered 502 Bad Gateway"},
		"refused":      {answers: []int{404}, says: "the server answered 404 Not Found"},
		"moved":        {answers: []int{302}, says: "the server answered 302 Found"},
		"refused last": {answers: []int{503, 503, 400}, says: "the server answered 400 Bad Request"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body) // a part would fail the comparison
				got = append(got, strings.Join([]string{r.Method, r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key"), string(body)}, " "))
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.answers[min(len(got), len(c.answers))-1])
			}))
			err := Post(t.Context(), server.URL, message)
			if server.Close(); c.says == "" {
				require.NoError(t, err)
			} else {
				require.EqualError(t, err, c.says)
			}
			assert.Equal(t, slices.Repeat([]string{`POST application/json launch {"read":1}`}, len(c.answers)), got)
		})
	}
}

func TestAnErrorHasNoPartOfTheURL(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	hangsUp := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body) // so that the close is no reset
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(hangsUp.Close)
	for address, says := range map[string]string{
		untrusted.URL: "the server's certificate is not trusted for that host",
		hangsUp.URL:   "the connection failed",
		strings.Replace(hangsUp.URL, "http:", "https:", 1): "the server speaks http, not https",
	} {
		assert.EqualError(t, Post(t.Context(), address+"/secret", message), says)
	}
}

func TestASilentServerIsGivenUpWithTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body) // only then does the server watch the connection
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	assert.EqualError(t, Post(ctx, server.URL+"/secret", message), "the server did not answer in time")
}
