package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/tranchetest"
)

// fakeGeocoder knows every postcode but 99999. Its rate limit strikes once, and
// it counts the requests that come back too soon.
type fakeGeocoder struct {
	mu        sync.Mutex
	limitedAt time.Time
	tooSoon   int
}

func (g *fakeGeocoder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	postcode, _ := strconv.Atoi(r.PathValue("postcode"))
	switch {
	case r.Header.Get("Authorization") != "Bearer open-sesame":
		w.WriteHeader(http.StatusUnauthorized)
	case postcode == 99999:
		w.WriteHeader(http.StatusNotFound)
	case postcode == 3010 && g.limitedAt.IsZero():
		g.limitedAt = time.Now()
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		if postcode == 3010 && time.Since(g.limitedAt) < time.Second {
			g.tooSoon++
		}
		fmt.Fprintf(w, `{"lat": %d.5, "lon": -1.25}`, postcode/1000)
	}
}

func (g *fakeGeocoder) config(t *testing.T) tranchetest.Config {
	routes := http.NewServeMux()
	routes.Handle("GET /postcodes/{postcode}", g)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return tranchetest.Config{Job: job, Params: map[string]string{"file": "shops.csv", "service": server.URL, "token": "open-sesame"}}
}

func TestWaitsOutTheLimitAndSkipsUnknownPostcodes(t *testing.T) {
	t.Parallel()
	service := &fakeGeocoder{}
	config := service.config(t)
	config.Tuning.Rate = 50
	result := tranchetest.Run(t, config)

	assert.EqualValues(t, 11, result.Written)
	assert.EqualValues(t, 1, result.Rejected)
	var shop LocatedShop
	require.NoError(t, result.DB.GetContext(t.Context(), &shop, `SELECT * FROM shop WHERE id = 3`))
	assert.Equal(t, LocatedShop{Shop{3, "03010"}, Point{3.5, -1.25}}, shop)
	service.mu.Lock()
	defer service.mu.Unlock()
	assert.Zero(t, service.tooSoon)
}

func TestAWrongTokenFailsTheJobAndRejectsNothing(t *testing.T) {
	t.Parallel()
	config := new(fakeGeocoder).config(t)
	config.Params["token"] = "expired"
	result, err := tranchetest.New(t, config).Run(t.Context())
	require.ErrorContains(t, err, "401 Unauthorized")
	assert.Zero(t, result.Rejected)
}

func TestSurvivesCrashes(t *testing.T) {
	t.Parallel()
	config := new(fakeGeocoder).config(t)
	config.Database = tranchetest.Postgres(os.Getenv("TRANCHE_TEST_POSTGRES"))
	tranchetest.Crash(t, config)
}
