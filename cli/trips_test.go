package cli_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/relay"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestASmallLoadTakesFewRoundTrips(t *testing.T) {
	address := testbed.Postgres(t)
	db := testbed.Open(t, address)
	testbed.Exec(t, db, `CREATE TABLE t (n bigint PRIMARY KEY)`)
	exits(t, 0, "migrate", "--db", address)
	near, err := relay.Start(t.Context(), address, 0)
	require.NoError(t, err)
	defer near.Close()

	began := time.Now()
	exits(t, 0, "load", fileWith(t, "t.csv", "n\n1\n2\n"), "--db", near.URL())
	// On a slow machine there is time for heartbeats, and for a connection to send them on.
	const needed, interval, perInterval = 55, 400 * time.Millisecond, 10
	assert.LessOrEqual(t, near.RoundTrips(), needed+perInterval*int(time.Since(began)/interval))
	assert.Equal(t, 2, testbed.Get[int](t, db, `SELECT count(*) FROM t`))
}
