package integration

import (
	"context"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/sqldb"
)

func TestFault04KilledManagerIsResumedByTheSameCommand(t *testing.T) {
	r := remote(t)
	records := r.input(200)
	open, unbegun := r.gate(afterWrite, 55, block), r.gate(atProcess, 125, block)
	r.worker()
	first := r.run(asManager, unshared)
	open.reached(1)
	r.awaitRows(180)
	first.Kill()

	// The worker still holds both chunks of the dead execution, one in a transaction.
	second := r.run(asManager, unshared)
	open.reached(2)
	unbegun.reached(2)
	open.open()
	unbegun.open()
	r.exact(second, records)
	assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
}

func TestFault04KilledLocalRunIsResumedByTheSameCommand(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		gate := r.gate(afterWrite, 125, die)
		require.Equal(t, dead, r.run("--window=4").wait())
		require.Positive(t, r.rows())
		gate.open()
		r.exact(r.run("--window=4"), records)
		assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
	})
}

func TestFault05KilledWorkerNeedsNoRestart(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]point{"in its transaction": afterWrite, "between commit and reply": afterCommit} {
		t.Run(name, func(t *testing.T) {
			r := remote(t)
			records := r.input(200)
			gate := r.gate(at, 51, block)
			r.worker()
			r.worker()
			manager := r.run(asManager, "--window=1")
			gate.reached(1).Kill()
			gate.open()
			r.exact(manager, records)
			assert.Equal(t, []string{"COMPLETED"}, r.statuses())
		})
	}
}

// freezeInsideCopy starts a worker, and freezes it while the server waits for
// its rows. A lock on the table holds the COPY back until it is frozen.
func freezeInsideCopy(r *rig) (worker *process) {
	copies := func(waitingFor string) bool {
		return r.number(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND state = 'active' AND query LIKE 'COPY%' AND wait_event = $1`, waitingFor) > 0
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
	defer cancel()
	require.NoError(r.t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK records IN SHARE MODE`)
		worker = r.worker()
		r.await("a COPY", func() bool { return err != nil || copies("relation") })
		worker.signal(syscall.SIGSTOP)
		return err
	}))
	r.await("the server to wait for rows", func() bool { return copies("ClientRead") })
	return worker
}

func TestFault06WorkerFrozenInsideCopyIsLeftBehind(t *testing.T) {
	r := remote(t)
	records := r.input(200)
	manager := r.run(asManager, "--chunk-timeout=5s")
	r.awaitOpenStep(manager)
	frozen := freezeInsideCopy(r)
	other := r.worker()
	r.exact(manager, records)
	other.retire()

	before := r.snapshot()
	frozen.signal(syscall.SIGCONT).retire()
	assert.Equal(t, before, r.snapshot())
}

func TestFault07ThawedManagerExitsAndChangesNothing(t *testing.T) {
	r := remote(t)
	records := r.input(200)
	gate := r.gate(atProcess, 55, hold)
	worker := r.worker()
	zombie := r.run(asManager, "--window=4", unshared)
	gate.reached(1)
	zombie.signal(syscall.SIGSTOP)
	gate.open()
	r.exact(r.run(asManager), records)

	before := r.snapshot()
	assert.Regexp(t, `taken the job over`, zombie.signal(syscall.SIGCONT).exits(failed).Error)
	worker.retire()
	assert.Equal(t, before, r.snapshot())
	assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
}

func TestFault19ChunkThatKillsEveryWorkerFailsTheJob(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	poison := r.gate(atProcess, 55, die)
	manager := r.run(asManager)
	for !manager.Ended() {
		require.LessOrEqual(t, len(poison.arrivals()), 6, "the chunk is still being tried")
		worker := r.worker()
		r.await("a death or the end", func() bool { return worker.Ended() || manager.Ended() })
	}
	failure := manager.exits(failed).Error
	assert.Contains(t, failure, "records.csv lines 52 to 61")
	assert.Contains(t, failure, "died")

	poison.open()
	r.worker()
	r.exact(r.run(asManager), records)
}

func TestFault23TruncateHappensOnceAcrossCrashes(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		r.exec(`INSERT INTO records VALUES (-1, 'old'), (-2, 'old')`)
		crashAt := func(at point, id int64) {
			gate := r.gate(at, id, die)
			require.Equal(t, dead, r.run("truncate=true", "--window=1").wait())
			gate.open()
		}
		crashAt(afterPrepare, 0)
		assert.Equal(t, 2, r.rows(), "a truncate that did not commit")
		crashAt(atProcess, 1)
		assert.Zero(t, r.rows())
		crashAt(afterWrite, 105)
		assert.Equal(t, 100, r.rows())
		r.exact(r.run("truncate=true"), records)
	})
}

func TestFault23TruncatingLoadSurvivesAKillAfterTheTruncate(t *testing.T) {
	r := remote(t)
	r.input(200)
	r.exec(`INSERT INTO records VALUES (-1, 'old'), (-2, 'old')`)
	first := r.load(asManager, "--mode=truncate")
	r.awaitOpenStep(first)
	first.Kill()
	assert.Zero(t, r.rows())
	r.tranche(asWorker)
	r.exact(r.load(asManager, "--mode=truncate"), exact.Numbered(200))
}
