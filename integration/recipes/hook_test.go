package recipes

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/stretchr/testify/assert"
)

// A hook receives what --notify posts.
type hook struct {
	// token is the secret part of its URL.
	token string

	mu    sync.Mutex
	posts []post
}

type post struct{ exit, body string }

// newHook starts the server that the script knows as HOOK.
func (s *site) newHook() *hook {
	h := &hook{token: rand.Text()}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(s.t, "POST /"+h.token, r.Method+" "+r.URL.Path)
		if body, err := io.ReadAll(r.Body); err == nil { // otherwise the sender was killed
			h.mu.Lock()
			defer h.mu.Unlock()
			h.posts = append(h.posts, post{r.Header.Get("Tranche-Exit-Code"), string(body)})
		}
	}))
	s.t.Cleanup(server.Close)
	s.env = append(s.env, "HOOK="+server.URL+"/"+h.token, "NO_PROXY=127.0.0.1")
	return h
}

// take returns the posts since the last call.
func (h *hook) take() (posts []post) {
	h.mu.Lock()
	defer h.mu.Unlock()
	posts, h.posts = h.posts, nil
	return posts
}
