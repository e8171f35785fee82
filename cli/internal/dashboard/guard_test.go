package dashboard

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/listen"
)

// guarded returns what the guard makes of a request. No socket is involved.
func guarded(t *testing.T, config Config, method, host string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), method, "/", nil)
	request.Host = host
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reached, response := false, httptest.NewRecorder()
	(&server{Config: config}).guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true })).ServeHTTP(response, request)
	assert.Equal(t, response.Code == http.StatusOK, reached)
	assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	return response
}

func TestForeignHostsAreRefused(t *testing.T) {
	config := Config{Address: listen.Address{Host: "127.0.0.1"}, Hosts: []string{"jobs.example"}}
	for host, want := range map[string]int{
		"127.0.0.1:8080": 200, "localhost:9000": 200, "LOCALHOST": 200, "[::1]:8080": 200, "Jobs.Example:443": 200,
		"other.example": 403, "localhost.other.example": 403, "127.0.0.1.other.example:8080": 403, "192.0.2.1:8080": 403, "": 403,
	} {
		assert.Equal(t, want, guarded(t, config, "GET", host).Code, host)
	}
	config.Address.Host = "0.0.0.0"
	assert.Equal(t, 200, guarded(t, config, "GET", "192.0.2.1:8080").Code)
	assert.Contains(t, guarded(t, config, "GET", "other.example").Body.String(), "--allow-host")
}

func TestCrossSitePostsAreRefused(t *testing.T) {
	for header, want := range map[[2]string]int{
		{"Sec-Fetch-Site", "cross-site"}: 403, {"Sec-Fetch-Site", "same-site"}: 403,
		{"Origin", "http://other.example"}: 403, {"Origin", "http://localhost:3000"}: 403, {"Origin", "null"}: 403,
		{"Sec-Fetch-Site", "same-origin"}: 200, {"Origin", "http://localhost:8080"}: 200, {"User-Agent", "curl"}: 200,
	} {
		assert.Equal(t, want, guarded(t, Config{}, "POST", "localhost:8080", header[:]...).Code, header)
	}
}

func TestTheTokenIsRequired(t *testing.T) {
	for authorization, want := range map[string]int{
		"Bearer open sesame": 200, "Basic YW5uOm9wZW4gc2VzYW1l": 200, // ann:open sesame
		"": 401, "Bearer ": 401, "Bearer open": 401, "open sesame": 401, "Basic b3BlbiBzZXNhbWU6": 401, // open sesame:
	} {
		response := guarded(t, Config{Token: "open sesame"}, "GET", "localhost", "Authorization", authorization)
		assert.Equal(t, want, response.Code, authorization)
		assert.Equal(t, want == 401, response.Header().Get("WWW-Authenticate") != "", authorization)
	}
}
