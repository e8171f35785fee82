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

type logWatcher func(publisher string)

func (w logWatcher) Write(publisher []byte) (int, error) {
	w(string(publisher))
	return len(publisher), nil
}

func TestConnectWaitsForABrokerThatIsStarting(t *testing.T) {
	server := testbed.PrivateNATS(t)
	require.NoError(t, server.Kill())
	var started sync.Once
	watcher := logWatcher(func(publisher string) {
		if strings.Contains(publisher, "waiting for the broker") {
			started.Do(func() { require.NoError(t, server.Start(t.Context())) })
		}
	})

	conn, err := broker.Connect(broker.Address{URL: server.URL()}, slog.New(slog.NewTextHandler(watcher, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, err)
	defer conn.Close()
	require.True(t, conn.IsConnected())
}
