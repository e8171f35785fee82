package integration

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
)

func TestAWorkerFrozenWhileItStartsServesOnWaking(t *testing.T) {
	r := remote(t)
	records := r.input(30)
	manager := r.run(asManager)
	r.awaitOpenStep(manager)

	// The lock holds the worker in its first query, which then fails while it is
	// frozen, as it would at any deadline.
	const waiting = ` FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`
	var worker *process
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	require.NoError(t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `LOCK tranche_schema`)
		worker = r.worker()
		r.await("its first query", func() bool { return err != nil || r.number(`SELECT count(*)`+waiting) > 0 })
		worker.signal(syscall.SIGSTOP)
		r.number(`SELECT count(pg_terminate_backend(pid))` + waiting)
		r.await("the query's end", func() bool { return r.number(`SELECT count(*)`+waiting) == 0 })
		return err
	}))
	time.Sleep(time.Second) // the fault itself
	require.Zero(t, r.rows())

	worker.signal(syscall.SIGCONT)
	r.await("the end of either", func() bool { return worker.Ended() || manager.Ended() })
	worker.retire()
	r.exact(manager, records)
}
