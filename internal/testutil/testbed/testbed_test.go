package testbed_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestEveryDatabaseStartsEmpty(t *testing.T) {
	for range 2 {
		testbed.EachDatabase(t, func(t *testing.T, url string) {
			db := testbed.Open(t, url)
			testbed.Exec(t, db, "CREATE TABLE t (n integer); INSERT INTO t VALUES (1), (2)")
			require.Equal(t, []int{1, 2}, testbed.Query[int](t, db, "SELECT n FROM t ORDER BY n"))
			require.Equal(t, 2, testbed.Get[int](t, db, "SELECT n FROM t WHERE n > $1", 1))
		})
	}
}

func TestNATSHasJetStream(t *testing.T) {
	conn, err := nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "s"})
	require.NoError(t, err)
}
