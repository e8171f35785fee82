package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestManagerAndTwoWorkersLoadIntoANewTable(t *testing.T) {
	r := remote(t)
	records := r.input(100)
	r.tranche(asWorker).says("serving")
	r.tranche(asWorker).says("serving")
	r.accounts(r.tranche("load", inputFile, "--table=fresh", "--profile", "manager", "--chunk-size", "50"), "fresh", exact.Expect(records, 0, 0))
	assert.Equal(t, 2, r.number(`SELECT commit_count FROM batch_step_execution`))
}

func TestFault12TwoInstancesShareWorkers(t *testing.T) {
	r := remote(t)
	both := exact.Numbered(400)
	r.write("a.csv", csv(both[:200]))
	r.write("b.csv", csv(both[200:]))
	inA, inB := r.gate(atProcess, 5, hold), r.gate(atProcess, 205, hold)
	r.worker()
	r.worker()
	a, b := r.run(asManager, "file=a.csv", "table=a"), r.run(asManager, "file=b.csv", "table=b")
	inA.reached(1)
	inB.reached(1)
	inA.open()
	inB.open()
	r.accounts(a, "a", exact.Expect(both[:200], 0, 0))
	r.accounts(b, "b", exact.Expect(both[200:], 0, 0))
}

// The tests with twenty launches are not parallel: they are load enough.

func TestFault12TwentyDifferentLaunchesAllStart(t *testing.T) {
	r := newRig(t, testbed.Postgres(t)) // with no job tables yet, so they race to create those too
	r.useBroker(testbed.NATS(t), 5*time.Second)
	records := r.input(20)
	var managers []*process
	for i := range 20 {
		managers = append(managers, r.run(asManager, fmt.Sprint("table=t", i)))
	}
	r.worker()
	for i, manager := range managers {
		r.accounts(manager, fmt.Sprint("t", i), exact.Expect(records, 0, 0))
	}
	assert.Equal(t, 20, r.number(`SELECT count(*) FROM batch_job_instance`))
}

func TestFault12OfTwentyIdenticalLaunchesOneRuns(t *testing.T) {
	r := newRig(t, testbed.Postgres(t))
	r.useBroker(testbed.NATS(t), 5*time.Second)
	records := r.input(100)
	var running []*process
	for range 20 {
		running = append(running, r.run(asManager, longLease))
	}
	r.await("all but one to leave", func() bool {
		running = slices.DeleteFunc(running, func(p *process) bool {
			return p.Ended() && assert.EqualValues(t, 1, p.exits(alreadyRunning).Execution)
		})
		return len(running) <= 1
	})
	require.Len(t, running, 1)
	r.worker()
	r.exact(running[0], records)
	assert.Equal(t, []string{"COMPLETED"}, r.statuses())
}

func TestFault14ChunksSlowerThanTheAckWaitAreProcessedOnce(t *testing.T) {
	t.Parallel()
	const ackWait = 4 * time.Second
	r := newRig(t, testbed.Postgres(t))
	r.useBroker(testbed.NATS(t), ackWait)
	records := r.input(100)
	gate := r.gate(atProcess, every, hold)
	r.worker("--concurrency=30")
	r.worker("--concurrency=30")
	manager := r.run(asManager, "--chunk-size=1", "--window=100", "--chunk-timeout=5m")
	gate.reached(60)
	time.Sleep(2 * ackWait) // the fault itself, for the chunks in hand and those that wait
	gate.set(note)
	r.exact(manager, records)
	assert.Len(t, gate.arrivals(), 100)
}

func TestFault15FastReaderKeepsMemoryFlatAndTheLedgerSmall(t *testing.T) {
	r := remote(t)
	heap := r.gate(heapBytes, every, note)
	r.worker("--concurrency=1")
	manager := r.jobs("run", "flood", asManager, "--window=8", "--checkpoint-interval=50ms", "--checkpoint-retain=10")
	manager.says("writing to")
	watermarks, mostChunkRows := map[int]bool{}, 0
	r.await("the end", func() bool {
		watermarks[r.number(`SELECT watermark FROM tranche_step`)] = true
		mostChunkRows = max(mostChunkRows, r.number(`SELECT count(*) FROM tranche_chunk`))
		return manager.Ended()
	})
	r.exact(manager, exact.Numbered(floodRecords))

	samples := heap.arrivals()
	require.Len(t, samples, floodRecords/1000)
	for _, sample := range samples {
		assert.Less(t, sample.id-samples[0].id, int64(floodRecords*floodPadding/4), "the growth of the manager's heap")
	}
	assert.Greater(t, len(watermarks), 5)
	assert.Less(t, mostChunkRows, 60, "of 120 chunks")
	assert.Zero(t, r.number(`SELECT count(*) FROM tranche_chunk`))
	assert.Equal(t, 1, r.number(`SELECT count(*) FROM tranche_tally`))
	assert.Equal(t, 10, r.number(`SELECT count(*) FROM tranche_checkpoint`))
}

func TestRateHoldsOverAllWorkers(t *testing.T) {
	r := remote(t)
	records := r.input(400)
	processed := r.gate(atProcess, every, note)
	for range 3 {
		r.worker().says("serving")
	}
	began := time.Now()
	r.exact(r.run(asManager, "--rate=100"), records)
	assert.GreaterOrEqual(t, time.Since(began), 3900*time.Millisecond, "all but the first chunk wait their turn")
	arrivals := processed.arrivals()
	assert.True(t, slices.ContainsFunc(arrivals, func(a arrival) bool { return a.pid != arrivals[0].pid }), "one worker did it all")
}
