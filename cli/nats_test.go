package cli_test

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

func configuredNATS(t *testing.T, config string) *natsserver.Server {
	t.Helper()
	options, err := natsserver.ProcessConfigFile(fileWith(t, "nats.conf", config))
	require.NoError(t, err)
	options.Host, options.Port, options.StoreDir, options.NoSigs, options.NoLog = "127.0.0.1", natsserver.RANDOM_PORT, t.TempDir(), true, true
	s, err := natsserver.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(testTimeout))
	return s
}

// limitedAccount returns the URL of an account with these JetStream limits, and
// a client of it.
func limitedAccount(t *testing.T, limits string) (string, jetstream.JetStream) {
	t.Helper()
	address := configuredNATS(t, "jetstream {}\nno_auth_user: etl\naccounts { A { users: [{user: etl, password: etl}], jetstream {"+limits+"} } }").ClientURL()
	conn, err := nats.Connect(address)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return address, js
}

func loadsThrough(t *testing.T, rows int, args ...string) {
	t.Helper()
	path := testbed.SQLite(t)
	exits(t, 0, append([]string{"load", "fake:" + strconv.Itoa(rows), "--table", "t", "--db", path}, args...)...)
	assert.Equal(t, rows, testbed.Get[int](t, testbed.Open(t, path), `SELECT count(*) FROM t`))
}

func TestAccountThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	for limits, size := range map[string]int64{
		"max_mem: -1":                64 << 20,
		"max_mem: 16MB":              2 << 20,
		"max_mem: 0, max_file: 32MB": 4 << 20,
		"max_mem: 1GB, memory_max_stream_bytes: 3145728": 3 << 20,
	} {
		address, js := limitedAccount(t, "max_bytes_required: true, "+limits)
		loadsThrough(t, 100, "--nats", address)
		stream, err := js.Stream(t.Context(), "tranche-requests-load")
		require.NoError(t, err)
		assert.Equal(t, size, stream.CachedInfo().Config.MaxBytes, limits)
	}
}

func TestChunksThatAFullStreamRefusesAreSentAgain(t *testing.T) {
	t.Parallel()
	address, js := limitedAccount(t, "max_bytes_required: true, memory_max_stream_bytes: 25000")
	answers, err := js.Conn().SubscribeSync("_INBOX.>")
	require.NoError(t, err)
	require.NoError(t, js.Conn().Flush())
	path := testbed.SQLite(t)
	places := []string{"--nats", address, "--db", path}
	file := fileWith(t, "t.csv", "text\n"+strings.Repeat(strings.Repeat("x", 10_000)+"\n", 4))
	manager := background(t, append([]string{"load", file, "--chunk-size", "1", "--profile", "manager"}, places...)...)
	for refused := false; !refused; {
		answer, err := answers.NextMsg(testTimeout)
		require.NoError(t, err)
		refused = strings.Contains(string(answer.Data), "maximum bytes exceeded")
	}
	background(t, append([]string{"--profile", "worker"}, places...)...)
	manager.exits(0)
	assert.Equal(t, 4, testbed.Get[int](t, testbed.Open(t, path), `SELECT count(*) FROM t`))
}

func TestAccountWithNoRoomForAStream(t *testing.T) {
	t.Parallel()
	address, js := limitedAccount(t, "max_streams: 1")
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"})
	require.NoError(t, err)
	failed := exits(t, 1, "run", "gate", "--nats", address, "--db", testbed.SQLite(t))
	assert.Contains(t, failed.stderr.String(), "maximum number of streams reached, error 10027; remove that cause, or make room")

	require.NoError(t, js.DeleteStream(t.Context(), "other"))
	loadsThrough(t, 10, "--nats", address)
}

func TestAccountWithNoRoomForMessages(t *testing.T) {
	t.Parallel()
	address, js := limitedAccount(t, "max_mem: 64KB")
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other", Storage: jetstream.MemoryStorage})
	require.NoError(t, err)
	_, err = js.Publish(t.Context(), "other", make([]byte, 63<<10))
	require.NoError(t, err)

	load := background(t, "load", "fake:100", "--table", "t", "--nats", address, "--db", testbed.SQLite(t))
	load.awaitLog(`no progress for .* the broker refuses to store it .*: resource limits exceeded for account, error 10002 \(make room`)
	require.NoError(t, js.DeleteStream(t.Context(), "other"))
	load.exits(0)
}

func TestJetStreamDomainBehindALeafNode(t *testing.T) {
	t.Parallel()
	port, err := server.FreePort(t.Context())
	require.NoError(t, err)
	hubURL := url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", port)}
	hub := configuredNATS(t, fmt.Sprintf("jetstream {domain: hub}\nleafnodes {listen: %q}", hubURL.Host))
	leaf := configuredNATS(t, fmt.Sprintf("leafnodes {remotes: [{url: %q}]}", &hubURL))
	require.Eventually(t, func() bool { return hub.NumLeafNodes() == 1 && leaf.NumLeafNodes() == 1 }, testTimeout, poll)

	failed := exits(t, 1, "run", "gate", "--nats", leaf.ClientURL(), "--db", testbed.SQLite(t))
	assert.Regexp(t, `no JetStream.*--nats-domain.*"tranche@DOMAIN"`, failed.stderr.String())
	loadsThrough(t, 100, "--nats", leaf.ClientURL(), "--nats-domain", "hub")
	loadsThrough(t, 100, "--nats", leaf.ClientURL(), "--namespace", "tranche@hub")

	path := testbed.SQLite(t)
	background(t, "--profile", "worker", "--nats", hub.ClientURL(), "--db", path)
	exits(t, 0, "run", "gate", "--profile", "manager", "--nats", leaf.ClientURL(), "--nats-domain", "hub", "--db", path)
	exits(t, 2, "run", "gate", "--nats", leaf.ClientURL(), "--nats-domain", "a.b")
}
