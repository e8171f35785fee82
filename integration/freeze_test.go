package integration

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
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

func TestALoadFrozenAfterItsTruncateIsTakenOver(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	r.exec(`ALTER TABLE records ADD PRIMARY KEY (id)`) // whose definition cannot be read past that lock
	records := r.input(20)
	truncates := func(state string) bool {
		return r.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'TRUNCATE%' AND wait_event = $1`, state) > 0
	}
	r.exec(`CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(14); RETURN NULL; END $$;
		CREATE TRIGGER gate AFTER TRUNCATE ON records EXECUTE FUNCTION gate()`)
	var frozen *process
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	require.NoError(t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(14)`)
		frozen = r.load("--mode=truncate")
		r.await("a TRUNCATE", func() bool { return err != nil || truncates("advisory") })
		frozen.signal(syscall.SIGSTOP)
		return err
	}))
	r.await("its end", func() bool { return truncates("ClientRead") })

	r.exact(r.load("--mode=truncate").says("ended a transaction of execution 1"), records)
	before := r.snapshot()
	frozen.signal(syscall.SIGCONT).exits(failed)
	require.Equal(t, before, r.snapshot())
}
