package operate_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestStopWaitsForAManagerThatOnlySeemedDead(t *testing.T) {
	p := newFixture(t, testbed.Postgres(t))
	p.Logger = slog.New(slog.DiscardHandler)
	db := p.repository.DB
	run, err := p.repository.Begin(t.Context(), request("a.csv", ""))
	require.NoError(t, err)
	testbed.Exec(t, db, `UPDATE tranche_execution SET lease_until = 1`)

	// Each attempt to seize the lease waits for the job's lock, and finds it renewed.
	stopped := make(chan error, 1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		key := int64(xxh3.HashString("tranche job load") >> 1)
		require.NoError(t, tx.Run(ctx, `SELECT pg_advisory_lock($1)`, key))
		go func() {
			e, err := p.Stop(t.Context(), run.ID, history.Savepoint)
			assert.Equal(t, history.Stopped, e.Status)
			stopped <- err
		}()
		for attempt := range 2 {
			for testbed.Get[int](t, db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`) == 0 {
				require.NoError(t, ctx.Err())
			}
			testbed.Exec(t, db, `UPDATE tranche_execution SET lease_until = $1`, time.Now().Add(time.Hour).UnixMilli()+int64(attempt))
			require.NoError(t, tx.Run(ctx, `SELECT pg_advisory_unlock($1), pg_advisory_lock($1)`, key))
		}
		return tx.Run(ctx, `SELECT pg_advisory_unlock($1)`, key)
	}))
	require.NoError(t, run.End(t.Context(), history.Outcome{Status: history.Stopped}, history.Progress{}))
	assert.NoError(t, <-stopped)
}
