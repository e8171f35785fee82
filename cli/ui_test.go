package cli_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
)

// The database is missing, so nothing would listen even if the check were gone.
func TestUIRefusesOtherAddressesWithoutAToken(t *testing.T) {
	t.Setenv("TRANCHE_UI_TOKEN", "")
	for _, address := range []string{"0.0.0.0:8080", "[::]:8080"} {
		var said strings.Builder
		code := cli.App{Stderr: &said}.Run(t.Context(), []string{"ui", "--listen", address, "--db", filepath.Join(t.TempDir(), "none.db")})
		assert.Equal(t, 2, code)
		assert.Contains(t, said.String(), "set TRANCHE_UI_TOKEN, or add --insecure")
	}
}

func TestUIServesWithItsToken(t *testing.T) {
	t.Setenv("TRANCHE_UI_TOKEN", "sesame")
	db := filepath.Join(t.TempDir(), "ann's jobs.db")
	log, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	defer log.Close()
	app := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: io.Discard, Stderr: log}
	require.Equal(t, 1, app.Run(t.Context(), []string{"load", "fake:5", "--db", db, "--set", "age=[1][id]"}))

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan int, 1)
	go func() { ended <- app.Run(ctx, []string{"ui", "--listen", "127.0.0.1:0", "--db", db}) }()
	defer func() { cancel(); assert.Zero(t, <-ended) }()
	var address []byte
	require.Eventually(t, func() bool {
		said, _ := os.ReadFile(log.Name())
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(said)
		return address != nil
	}, time.Minute, 20*time.Millisecond)

	for token, want := range map[string]string{"sesame": `tranche restart 1 --db '` + filepath.Dir(db) + `/ann'\\''s jobs.db'`, "wrong": "give the dashboard's token"} {
		request, err := http.NewRequestWithContext(ctx, "GET", string(address)+"/api/v1/executions/1", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), want)
	}
}
