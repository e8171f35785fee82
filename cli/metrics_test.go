package cli_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

const metricsURL = `/readyz on (\S+)`

// awaitPage returns the status and body at url, once they match every pattern.
func awaitPage(t *testing.T, url string, patterns ...string) (page string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(c, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(c, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		page = "# " + strconv.Itoa(response.StatusCode) + "\n" + string(body)
		for _, pattern := range patterns {
			assert.True(c, regexp.MustCompile("(?m)"+pattern).MatchString(page), "no %s in %s", pattern, page)
		}
	}, testTimeout, poll)
	return page
}

func TestMetricsOfManagerWorkerAndStandby(t *testing.T) {
	t.Parallel()
	broker, gate := testbed.PrivateNATS(t), filepath.Join(t.TempDir(), "open")
	place := []string{"--db", testbed.Postgres(t), "--nats", broker.URL(), "--metrics", "0"}
	standby := background(t, append(place, "restart", "--watch")...).awaitLog(metricsURL)
	worker := background(t, append(place, "--profile", "worker")...).awaitLog(metricsURL)
	run := background(t, append(place, "--profile", "manager", "run", "gate", "until="+gate, "bad=2", "--skip-limit", "1")...)
	manager := run.awaitLog(metricsURL)
	for _, url := range []string{standby, worker, manager} {
		assert.Contains(t, url, "//127.0.0.1:")
		awaitPage(t, url+"/readyz", `^# 200$`)
	}

	const step = `\{batch_job="gate",execution="1",step="count"\}`
	for _, page := range []string{
		awaitPage(t, manager+"/metrics", `^tranche_manager_items_total\{.*outcome="written".*\} 4$`, `^tranche_manager_items_total\{.*outcome="rejected".*\} 1$`,
			`^tranche_manager_chunks_in_flight`+step+` 1$`, `^tranche_manager_checkpoint_age_seconds`+step+` \d`, `^tranche_manager_workers\{.*\} 1$`),
		awaitPage(t, worker+"/metrics", `^tranche_worker_items_total\{outcome="written"\} 4$`, `^tranche_worker_chunks_total\{outcome="committed"\} 1$`,
			`^tranche_worker_chunks_in_flight 1$`, `^tranche_worker_phase_seconds_total\{phase="write"\} \d+\.\d`, `^tranche_worker_retries_total 0$`),
		awaitPage(t, standby+"/metrics", `^tranche_standby_takeovers_total 0$`, `^go_goroutines `),
	} {
		problems, err := promlint.New(strings.NewReader(page)).Lint()
		require.NoError(t, err)
		assert.Empty(t, problems)
	}
	assert.Regexp(t, `"gate":"7".*"holding":\[\{"job":"gate"`, exits(t, 0, "workers", "--nats", broker.URL(), "--json").stdout.String())
	assert.Equal(t, "[]\n", exits(t, 0, "workers", "--nats", broker.URL(), "--namespace", "other", "--json").stdout.String())

	taken := exits(t, 1, "run", "gate", "--db", filepath.Join(filepath.Dir(gate), "no.db"), "--metrics", strings.TrimPrefix(worker, "http://"))
	assert.Contains(t, taken.stderr.String(), "cannot serve metrics")
	assert.NoFileExists(t, filepath.Join(filepath.Dir(gate), "no.db"))

	require.NoError(t, os.Mkdir(gate, 0o700))
	run.exits(0)
	require.NoError(t, broker.Kill())
	for _, url := range []string{standby, worker} {
		awaitPage(t, url+"/readyz", `^# 503$`, "broker")
		awaitPage(t, url+"/healthz", `^# 200$`)
	}
}
