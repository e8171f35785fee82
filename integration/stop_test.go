package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A stopper asks a manager, which runs this execution, to stop.
type stopper func(r *rig, manager *process, execution int)

func bySignal(signal syscall.Signal) stopper {
	return func(_ *rig, manager *process, _ int) { manager.signal(signal) }
}

func byCommand(flags ...string) stopper {
	return func(r *rig, _ *process, execution int) {
		stop := r.tranche(append([]string{"stop", strconv.Itoa(execution)}, flags...)...)
		assert.Equal(r.t, "STOPPED", stop.exits(completed).Status)
	}
}

var stoppers = []stopper{bySignal(syscall.SIGTERM), byCommand(), bySignal(syscall.SIGINT), byCommand("--now")}

// A stop that is held up gets shortShutdown. It must then end well before the
// chunk timeout of a minute could have freed it, however busy the machine is.
const (
	shortShutdown = "--shutdown-timeout=2s"
	deadline      = 30 * time.Second
)

func TestFault16StopsAtSeededMomentsLeaveNoLaterRow(t *testing.T) {
	r := remote(t)
	records, moments := r.input(3000), rand.New(rand.NewPCG(16, 16))
	end := r.gate(atEndOfInput, every, hold) // so that the job cannot finish first
	r.worker()
	r.worker()
	written := 0
	for execution := 1; execution <= 2*len(stoppers); execution++ {
		manager := r.run(asManager, longLease, "--rate=200", "--window=8", fmt.Sprint("--chunk-size=", 1+moments.IntN(20))).says("writing to")
		r.awaitRows(min(written+moments.IntN(100), len(records)))
		stoppers[execution%len(stoppers)](r, manager, execution)
		written = int(manager.exits(stopped).Written)
		require.Equal(t, written, r.rows())
	}
	end.open()
	last := r.exact(r.run(asManager, "--chunk-size=500"), records)
	assert.Equal(t, len(records)-written, r.number(`SELECT write_count FROM batch_step_execution WHERE job_execution_id = $1`, last.Execution))
}

func TestFault16StopDoesNotWaitForABlockedWriter(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	gate := r.gate(afterWrite, 55, block)
	worker := r.worker()
	manager := r.run(asManager, shortShutdown)
	gate.reached(1)
	asked := time.Now()
	res := manager.signal(syscall.SIGTERM).exits(stopped)
	assert.Less(t, time.Since(asked), deadline)

	before := r.snapshot()
	gate.open()
	worker.retire()
	assert.Equal(t, before, r.snapshot())
	assert.EqualValues(t, r.rows(), res.Written)
	r.worker()
	r.exact(r.run(asManager), records)
}

func TestFault16StopDoesNotWaitForAWorker(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	read := r.gate(atEndOfInput, every, note)
	manager := r.run(asManager, shortShutdown)
	read.reached(1)
	asked := time.Now()
	manager.signal(syscall.SIGTERM).exits(stopped)
	assert.Less(t, time.Since(asked), deadline)

	r.worker()
	r.awaitEmptyQueue()
	assert.Zero(t, r.rows())
	r.exact(r.run(asManager), records)
}

func TestFault17KillAfterASavepointLosesNoProgress(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		gate := r.gate(atProcess, 55, hold)
		first := r.run("--window=1", "--shutdown-timeout=5m")
		gate.reached(1)
		first.signal(syscall.SIGTERM)
		r.awaitStatus(1, "STOPPING")
		gate.open()
		assert.EqualValues(t, 60, first.exits(stopped).Written, "the chunk in flight is drained")
		assert.Equal(t, 60, r.number(`SELECT watermark FROM tranche_checkpoint WHERE kind = 'savepoint' AND status = 'COMPLETED'`))

		gate = r.gate(atProcess, 141, die)
		require.Equal(t, dead, r.run("--window=1").wait())
		gate.open()

		processed := r.gate(atProcess, every, note)
		r.exact(r.run().says("140 records done"), records)
		assert.Len(t, processed.arrivals(), 60)
		assert.Equal(t, []int{60, 80, 60}, testbed.Query[int](t, r.db, `SELECT write_count FROM batch_step_execution ORDER BY job_execution_id`))
	})
}

func TestFault18PanicStopAndSignalAtOnceEndWithThePanic(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		bomb, handler := r.gate(atProcess, 55, explode), r.gate(atPanicHandler, every, block)
		run := r.run()
		handler.reached(1)
		asked := time.Now()
		run.signal(syscall.SIGTERM)
		handler.open()
		assert.Contains(t, run.exits(failed).Error, "the processor exploded")
		assert.Less(t, time.Since(asked), deadline)
		assert.Contains(t, testbed.Get[string](t, r.db, `SELECT exit_message FROM batch_job_execution`), "the processor exploded")

		bomb.open()
		r.exact(r.run(), records)
	})
}

func TestFault18WorkerThatStopsAfterAPanicExitsWithIt(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	bomb, handler := r.gate(atProcess, 55, explode), r.gate(atPanicHandler, every, block)
	worker, manager := r.worker(), r.run(asManager)
	handler.reached(1)
	worker.signal(syscall.SIGTERM)
	handler.open()
	require.Equal(t, failed, worker.wait())
	assert.Regexp(t, `the processor exploded\n$`, worker.Stderr.String())

	bomb.open()
	r.worker()
	r.exact(manager, records)
}

// pipe starts "producer | tranche load -" as one process group, as a shell does.
func pipe(r *rig, producer string) (group int, load *process) {
	from, to, err := os.Pipe()
	require.NoError(r.t, err)
	defer from.Close()
	defer to.Close()
	inGroup := func(cmd *exec.Cmd) *process {
		cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, group
		return r.start(cmd)
	}
	first, second := r.command("sh", "-c", producer), r.command(stockBinary, "load", "-", "--table=records")
	first.Stdout, second.Stdin = to, from
	// The load leads, as a quick producer's group could be gone before the load joined it.
	load = inGroup(second)
	group = load.PID()
	inGroup(first)
	return group, load
}

func TestFault32InterruptedPipeIsStoppedNotCompleted(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(3000)
		cut := strings.Index(csv(records), "name-2500") + len("name-2") // what is left of the line would load
		group, load := pipe(r, fmt.Sprintf("head -c %d %s; exec sleep 600", cut, inputFile))
		r.awaitRows(2499)
		require.NoError(t, syscall.Kill(-group, syscall.SIGINT))
		assert.EqualValues(t, 2499, load.exits(stopped).Written)

		_, load = pipe(r, "exec cat "+inputFile)
		assert.EqualValues(t, 1, r.exact(load, records).Instance)
	})
}

func TestSecondSignalLeavesAtOnce(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		gate := r.gate(atProcess, 55, block)
		run := r.run("--shutdown-timeout=1h", "--chunk-timeout=1h")
		gate.reached(1)
		run.signal(syscall.SIGINT)
		r.awaitStatus(1, "STOPPING")
		assert.Equal(t, stopped, run.signal(syscall.SIGINT).wait())
		gate.open()
		r.exact(r.run(), records)
	})
}

func TestSignalledWorkerFinishesWhatItHolds(t *testing.T) {
	r := remote(t)
	records := r.input(10)
	gate := r.gate(afterWrite, 5, hold)
	worker, manager := r.worker("--shutdown-timeout=5m"), r.run(asManager)
	gate.reached(1)
	worker.signal(syscall.SIGTERM)
	gate.open()
	worker.prints()
	r.exact(manager, records)
}
