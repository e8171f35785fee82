package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestANamedJobIsServedByItsKindAndShownByItsName(t *testing.T) {
	t.Parallel()
	db, nats, gate := testbed.Postgres(t), testbed.PrivateNATS(t).URL(), filepath.Join(t.TempDir(), "open")
	background(t, "--profile", "worker", "--db", db, "--nats", nats)
	run := background(t, "run", "gate", "until="+gate, "--name", "nightly", "--profile", "manager", "--db", db, "--nats", nats, "--metrics", "0")
	awaitPage(t, run.awaitLog(metricsURL)+"/metrics", `^tranche_manager_items_total\{batch_job="nightly".*outcome="written".*\} 5$`)

	dashboard := background(t, "ui", "--db", db, "--listen", "127.0.0.1:0").awaitLog(`(http://[\d.:]+)`)
	awaitPage(t, dashboard+"/?job=nightly", `name="job" value="nightly"`, `<a href="/executions/1">nightly</a>`)

	require.NoError(t, os.Mkdir(gate, 0o700))
	run.exits(0)
}
