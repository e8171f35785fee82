package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

const envParent = "TESTBED_BE_PARENT"

// TestMain can also be a process that starts a server, and waits to be killed.
func TestMain(m *testing.M) {
	if os.Getenv(envParent) == "" {
		os.Exit(m.Run())
	}
	postgres, err := server.StartSharedPostgres(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(postgres.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = postgres.Close()
}

func TestServerEndsWithItsKilledParent(t *testing.T) {
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env, parent.Stderr = append(os.Environ(), envParent+"=1"), os.Stderr
	stdin, err := parent.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address, err := url.Parse(strings.TrimSpace(line))
	require.NoError(t, err)
	dir := filepath.Dir(testbed.Get[string](t, testbed.Open(t, address.String()), "SHOW data_directory"))
	require.DirExists(t, dir)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())

	require.Eventually(t, func() bool { _, err := os.Stat(dir); return os.IsNotExist(err) }, time.Minute, 10*time.Millisecond)
	_, err = new(net.Dialer).DialContext(t.Context(), "tcp", address.Host)
	require.Error(t, err)
}

func TestPostgresRecoversFromACrash(t *testing.T) {
	postgres := testbed.PrivatePostgres(t, "work_mem=7MB")
	url := postgres.URL()
	testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t AS SELECT 42 AS n")

	require.NoError(t, postgres.Crash())
	require.NoError(t, postgres.Start(t.Context()))

	require.Contains(t, postgres.Log(), "automatic recovery")
	require.Equal(t, "42 on 7MB", testbed.Get[string](t, testbed.Open(t, url),
		"SELECT concat_ws(' ', n, current_setting('fsync'), current_setting('work_mem')) FROM t"))
}

func TestMissingProgramsAreNamed(t *testing.T) {
	t.Setenv(server.EnvPostgresBin, t.TempDir())
	_, err := server.StartPostgres(t.Context())
	require.ErrorContains(t, err, server.EnvPostgresBin)

	t.Setenv(server.EnvNATSServer, filepath.Join(t.TempDir(), "nats-server"))
	_, err = server.StartNATS(t.Context())
	require.ErrorContains(t, err, server.EnvNATSServer)
}

func TestFailedStartShowsTheLog(t *testing.T) {
	_, err := server.StartNATS(t.Context(), "--no-such-flag")
	require.ErrorContains(t, err, "no-such-flag")
}

func connect(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url, nats.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}

func TestNATSRestartsWithOrWithoutItsStore(t *testing.T) {
	ctx, broker := t.Context(), testbed.PrivateNATS(t)
	url := broker.URL()
	_, err := connect(t, url).CreateStream(ctx, jetstream.StreamConfig{Name: "s"})
	require.NoError(t, err)
	require.Error(t, broker.Wipe(), "it is running")

	require.NoError(t, broker.Kill())
	require.NoError(t, broker.Start(ctx))
	_, err = connect(t, url).Stream(ctx, "s")
	require.NoError(t, err)

	require.NoError(t, broker.Kill())
	require.NoError(t, broker.Wipe())
	require.NoError(t, broker.Start(ctx))
	_, err = connect(t, url).Stream(ctx, "s")
	require.ErrorIs(t, err, jetstream.ErrStreamNotFound)
}

func TestClusterElectsAnotherLeader(t *testing.T) {
	ctx := t.Context()
	cluster, err := server.StartCluster(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	_, err = connect(t, cluster.URL()).CreateStream(ctx, jetstream.StreamConfig{Name: "s", Replicas: 3})
	require.NoError(t, err)

	first, err := cluster.Leader(ctx, "s")
	require.NoError(t, err)
	require.NoError(t, first.Kill())
	second, err := cluster.Leader(ctx, "s")
	require.NoError(t, err)
	require.NotSame(t, first, second)
}
