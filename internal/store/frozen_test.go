package store

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestOnlyAnotherManagerThatHasNoLeaseAndIsInTheWayIsEvicted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, err := Open(ctx, Config{DB: testbed.Postgres(t)}, false)
	require.NoError(t, err)
	defer s.Close()
	repository, err := s.History(ctx)
	require.NoError(t, err)
	book, err := s.Ledger(ctx)
	require.NoError(t, err)
	run, err := repository.Begin(ctx, history.Request{Job: "job", Token: "instance", Launch: history.Launch{LogID: "its own"}})
	require.NoError(t, err)
	steps, err := book.Register(ctx, ledger.Launch{Instance: run.Token}, []ledger.Registration{{Name: "step"}})
	require.NoError(t, err)

	frozen, err := s.target.Pool().BeginTxx(ctx, nil)
	require.NoError(t, err)
	_, err = frozen.ExecContext(ctx, s.target.Dialect.BeginManager(sqldb.Tag{Step: steps[0].ID, Epoch: run.ID}, time.Minute)+`SELECT pg_advisory_xact_lock(1)`)
	require.NoError(t, err)
	evict := func(logID string) []int64 {
		evicted, err := s.EvictFrozen(ctx, logID)
		require.NoError(t, err)
		return evicted
	}
	assert.Empty(t, evict("another"), "nobody waits")

	waited := make(chan error, 1)
	go func() {
		waited <- s.target.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, `SELECT pg_advisory_xact_lock(1)`) })
	}()
	require.Eventually(t, func() bool {
		blocking, _ := s.target.Dialect.BlockingManagers(ctx, s.target)
		return len(blocking) > 0
	}, time.Minute, 5*time.Millisecond)
	assert.Empty(t, evict("its own"))
	testbed.Exec(t, s.repository, `UPDATE tranche_execution SET lease_until = lease_until + 3600000`)
	assert.Empty(t, evict("another"), "it is alive")
	testbed.Exec(t, s.repository, `UPDATE tranche_execution SET lease_until = NULL, instance_token = 'other'`)
	assert.Empty(t, evict("another"), "it is another repository's")
	testbed.Exec(t, s.repository, `UPDATE tranche_execution SET instance_token = 'instance'`)
	assert.Equal(t, []int64{run.ID}, evict("another"))
	require.NoError(t, <-waited)
}
