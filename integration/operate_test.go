package integration

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestStopWaitsForTheChunksInFlight(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		gate := r.gate(atProcess, 55, hold)
		run := r.run(longLease, "--window=1", "--shutdown-timeout=5m")
		gate.reached(1)
		stop := r.tranche("stop", "1")
		run.says("stopping")
		gate.open()
		assert.EqualValues(t, 60, stop.exits(completed).Written)
		assert.EqualValues(t, 60, run.exits(stopped).Written)
		r.exact(r.jobs("restart", "1"), records)
	})
}

func TestStopNowGivesUpTheChunksInFlight(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		gate := r.gate(atProcess, 55, block)
		run := r.run(longLease, "--window=1", "--shutdown-timeout=1h", "--chunk-timeout=1h")
		gate.reached(1)
		assert.Equal(t, "STOPPED", r.tranche("stop", "1", "--now").exits(completed).Status)
		assert.EqualValues(t, 50, run.exits(stopped).Written)
		gate.open()
		r.exact(r.jobs("restart"), records)
	})
}

func TestStopNowFencesADeadManagersChunks(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	gate := r.gate(afterWrite, 55, block)
	worker, manager := r.worker(), r.run(asManager, "--window=1")
	gate.reached(1)
	manager.Kill()
	res := r.tranche("stop", "1", "--now").exits(completed)
	assert.Equal(t, "STOPPED", res.Status)
	assert.EqualValues(t, 50, res.Written)

	gate.open()
	worker.retire()
	assert.Equal(t, 50, r.rows())
	r.exact(r.run(), records)
	assert.Equal(t, []string{"STOPPED", "COMPLETED"}, r.statuses())
}

func TestTerminalStatusNeverChanges(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(20)
		gate := r.gate(atProcess, 5, "not yet")
		r.run().exits(failed)
		assert.Equal(t, "FAILED", r.tranche("stop", "1").exits(completed).Status)
		gate.open()
		r.exact(r.run(), records)
		assert.Equal(t, "COMPLETED", r.tranche("stop", "2", "--now").exits(completed).Status)
		assert.NotEqual(t, completed, r.tranche("abandon", "2").wait())
		assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
	})
}

func TestAbandonKeepsTheRowsAndFreesTheParameters(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		gate := r.gate(atProcess, 55, hold)
		run := r.run("--window=1", longLease)
		gate.reached(1)
		assert.Equal(t, alreadyRunning, r.tranche("abandon", "1").wait())
		gate.set("hopeless")
		run.exits(failed)
		gate.open()

		assert.Equal(t, "ABANDONED", r.tranche("abandon", "1").exits(completed).Status)
		assert.Equal(t, 50, r.rows())
		assert.Contains(t, r.jobs("restart", "1").exits(refused).Error, "abandoned")
		r.exec(`DELETE FROM records`)
		assert.EqualValues(t, 2, r.exact(r.run(), records).Instance)
	})
}

// endAs leaves an instance that writes to table failed, stopped or dead.
func endAs(r *rig, table string, ending int) {
	gate := r.gate(atProcess, 15, hold)
	args := []string{"table=" + table, "--window=1"}
	if ending != dead {
		args = append(args, longLease)
	}
	run := r.run(args...)
	gate.reached(1)
	switch ending {
	case failed:
		gate.set("not yet")
		run.exits(failed)
	case stopped:
		r.tranche("stop", r.lastExecution(), "--now").exits(completed)
		run.exits(stopped)
	case dead:
		run.Kill()
	}
	gate.open()
}

func (r *rig) lastExecution() string {
	return testbed.Get[string](r.t, r.db, `SELECT max(job_execution_id) FROM batch_job_execution`)
}

func (r *rig) assertExact(table string, instance int64, records []record) {
	r.t.Helper()
	got, err := exact.Take(r.t.Context(), r.db, table, r.db, instance)
	require.NoError(r.t, err)
	assert.Equal(r.t, exact.Expect(records, 0, 0), got, table)
}

func TestRestartAllResumesEveryUnfinishedInstance(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records, tables := r.input(30), []string{"failed", "stopped", "dead"}
		for i, ending := range []int{failed, stopped, dead} {
			endAs(r, tables[i], ending)
		}
		assert.Equal(t, misused, r.jobs("restart").says("several executions").wait())
		r.jobs("restart", "--all").prints()
		for i, table := range tables {
			r.assertExact(table, int64(i+1), records)
		}
		assert.Equal(t, []string{"FAILED", "STOPPED", "FAILED", "COMPLETED", "COMPLETED", "COMPLETED"}, r.statuses())
	})
}

func TestStandbyTakesOverOnlyFromTheDead(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(30)
		endAs(r, "failed", failed)
		endAs(r, "stopped", stopped)
		gate := r.gate(atProcess, 15, hold)
		doomed := r.run("--lease=5s")
		gate.reached(1)
		standby := r.jobs("restart", "--watch", longLease).says("standing by")
		doomed.Kill()
		gate.open()

		r.awaitStatus(4, "COMPLETED")
		standby.signal(syscall.SIGTERM).prints()
		r.assertExact("records", 3, records)
		assert.Equal(t, []string{"FAILED", "STOPPED", "FAILED", "COMPLETED"}, r.statuses())
	})
}

func TestStandbyGivesUpOnAnInstanceThatKillsItsManagers(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	r.input(30)
	standby := func(lease string) *process { return r.jobs("restart", "--watch", "--max-takeovers=2", lease) }
	poison := r.gate(atEndOfInput, every, die)
	require.Equal(t, dead, r.run("table=poisoned").wait())
	require.Equal(t, dead, standby("--lease=5s").wait())
	require.Equal(t, dead, standby("--lease=5s").wait())

	// A standby that takes the later death over has passed the earlier one by.
	require.Equal(t, dead, r.run().wait())
	poison.open()
	last := standby(longLease).says("leaving execution 3 to an operator")
	r.awaitStatus(5, "COMPLETED")
	last.signal(syscall.SIGTERM).prints()
	assert.Equal(t, 3, r.number(`SELECT count(*) FROM batch_job_execution WHERE job_instance_id = 1`))
}
