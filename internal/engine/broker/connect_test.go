package broker_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

type logWatcher func(line string)

func (w logWatcher) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
}

func TestConnectWaitsForABrokerThatIsStarting(t *testing.T) {
	server := testbed.PrivateNATS(t)
	require.NoError(t, server.Kill())
	var started sync.Once
	watcher := logWatcher(func(line string) {
		if strings.Contains(line, "waiting for the broker") {
			started.Do(func() { require.NoError(t, server.Start(t.Context())) })
		}
	})

	conn, err := broker.Connect(broker.Address{URL: server.URL()}, slog.New(slog.NewTextHandler(watcher, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, err)
	defer conn.Close()
	require.True(t, conn.IsConnected())
}
