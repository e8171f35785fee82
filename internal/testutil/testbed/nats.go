package testbed

import (
	"os"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// NATS returns the URL of a new JetStream server. It runs in this process,
// unless TRANCHE_TEST_NATS_SERVER names a binary.
func NATS(t testing.TB) string {
	t.Helper()
	if os.Getenv(server.EnvNATSServer) != "" {
		return PrivateNATS(t).URL()
	}
	embedded, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT,
		JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	})
	require.NoError(t, err)
	embedded.Start()
	t.Cleanup(func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
	})
	require.True(t, embedded.ReadyForConnections(timeout), "the NATS server did not start")
	return embedded.ClientURL()
}

// PrivateNATS starts a server in a child process, which the test may kill.
func PrivateNATS(t testing.TB, args ...string) *server.NATS {
	t.Helper()
	child, err := server.StartNATS(t.Context(), args...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, child.Close()) })
	return child
}
