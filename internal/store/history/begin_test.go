package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestALaunchThatTimesOutOnALockTriesAgain(t *testing.T) {
	t.Parallel()
	h := History{DB: testbed.Open(t, testbed.Postgres(t))}
	require.NoError(t, migrate.Up(t.Context(), h.DB, false, migrate.Spring, migrate.Repository))
	holder, err := h.DB.Pool().BeginTxx(t.Context(), nil)
	require.NoError(t, err)
	_, err = holder.ExecContext(t.Context(), `LOCK tranche_execution`)
	require.NoError(t, err)

	began := make(chan error, 1)
	go func() {
		_, err := h.Begin(t.Context(), Request{Job: "job", Token: "instance"})
		began <- err
	}()
	tries := map[string]bool{}
	require.Eventually(t, func() bool {
		for _, start := range testbed.Query[string](t, h.DB, `SELECT xact_start::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`) {
			tries[start] = true
		}
		return len(tries) > 1 || len(began) > 0
	}, time.Minute, 20*time.Millisecond)
	require.NoError(t, holder.Rollback())
	require.NoError(t, <-began)
}
