package integration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

func TestFault08BrokerThatLosesItsStoreNeedsNoRestart(t *testing.T) {
	t.Parallel()
	r, broker := newRig(t, testbed.Postgres(t)), testbed.PrivateNATS(t)
	r.env = append(r.env, "TRANCHE_NATS="+broker.URL())
	records := r.input(200)
	gate := r.gate(afterWrite, 55, hold)
	r.worker("--concurrency=1")
	manager := r.run(asManager, unshared)
	gate.reached(1)
	require.NoError(t, broker.Kill())
	require.NoError(t, broker.Wipe())
	gate.open()
	r.awaitRows(60) // a commit whose reply is lost as well
	require.Less(t, r.rows(), 200)
	require.NoError(t, broker.Start(t.Context()))
	r.exact(manager, records)
	assert.Equal(t, []string{"COMPLETED"}, r.statuses())
}

func TestClusterThatComesBackWithoutOneNodeNeedsNoRestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	cluster, err := server.StartCluster(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	r.env = append(r.env, "TRANCHE_NATS="+cluster.URL())
	records := r.input(200)
	gate := r.gate(atProcess, 55, hold)
	r.worker()
	manager := r.run(asManager, "--window=1")
	gate.reached(1)
	for _, node := range cluster.Nodes {
		require.NoError(t, node.Kill())
	}
	gate.open()
	for _, node := range cluster.Nodes[1:] {
		require.NoError(t, node.Start(t.Context()))
	}
	r.exact(manager, records)
	assert.Equal(t, []string{"COMPLETED"}, r.statuses())
}

func TestFault09CrashedPostgresNeedsNoRestart(t *testing.T) {
	t.Parallel()
	postgres := testbed.PrivatePostgres(t, "fsync=off") // the process crashes, not the machine
	r := newRig(t, postgres.URL())
	r.useBroker(testbed.NATS(t), 2*time.Second)
	records := r.input(200)
	gate := r.gate(afterWrite, 55, hold)
	worker := r.worker()
	manager := r.run(asManager, "--window=1")
	gate.reached(1)
	require.NoError(t, postgres.Crash())
	gate.open()
	worker.says("cannot use its database")
	require.NoError(t, postgres.Start(t.Context()))
	r.db = testbed.Open(t, postgres.URL())
	r.exact(manager, records)
	assert.Equal(t, []string{"COMPLETED"}, r.statuses())
}

func sprung(trap <-chan struct{}) bool {
	select {
	case <-trap:
		return true
	default:
		return false
	}
}

func TestFault10LostAnswerToCommitLeavesOneCopy(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testbed.Fault{"cut": testbed.Cut, "silent": testbed.Silence} {
		t.Run(name, func(t *testing.T) {
			r := remote(t)
			records := r.input(100)
			proxy := testbed.NewProxy(t, r.url)
			trap := proxy.LoseCommit("name-55", fault)
			worker := r.worker("--db="+proxy.URL(), "--concurrency=1")
			r.exact(r.run(asManager, "--window=1", "--chunk-timeout=3s"), records)
			assert.True(t, sprung(trap))
			worker.retire()
			assert.Equal(t, 100, r.rows())
		})
	}
}

func TestFault10LostAnswerToTheManagersCommitNeedsNoRestart(t *testing.T) {
	t.Parallel()
	for moment, marker := range map[string]string{
		"fence":   "DELETE FROM tranche_pace",
		"step":    "INSERT INTO batch_step_execution ",
		"prepare": "TRUNCATE",
		"end":     "lease_until = NULL, ending = ",
	} {
		t.Run(moment, func(t *testing.T) {
			r := remote(t)
			records := r.input(30)
			proxy := testbed.NewProxy(t, r.url)
			trap := proxy.LoseCommit(marker, testbed.Cut)
			r.worker()
			r.exact(r.run(asManager, "truncate=true", "--db="+proxy.URL()), records)
			assert.True(t, sprung(trap))
		})
	}
}

func TestFault11StaleAndMeaninglessMessagesAreIgnoredAndCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	r.useBroker(testbed.NATS(t), 2*time.Second)
	overheard := make(chan *nats.Msg, 1000)
	for _, subject := range []string{"tranche.replies.>", recordsSubject} {
		_, err := r.js.Conn().ChanSubscribe(subject, overheard)
		require.NoError(t, err)
	}
	require.NoError(t, r.js.Conn().FlushTimeout(timeout))
	records := r.input(200)
	gate := r.gate(atProcess, 105, "not yet")
	worker := r.worker()
	r.run(asManager, "--window=1").exits(failed)
	worker.retire()
	gate.open()

	// The new run's chunks have the old ones' numbers, and no worker has had them.
	old := len(overheard)
	manager := r.run(asManager)
	r.awaitOpenStep(manager)
	replies := fmt.Sprintf("tranche.replies.%s.2", testbed.Get[string](t, r.db, `SELECT step_id FROM tranche_step`))
	sent := map[string]int{}
	send := func(subject string, data []byte) {
		require.NoError(t, r.js.Conn().Publish(subject, data))
		sent[subject]++
	}
	for range old {
		if message := <-overheard; message.Subject == recordsSubject {
			send(recordsSubject, message.Data)
			send(recordsSubject, message.Data[:len(message.Data)-1])
		} else {
			send(replies, message.Data)
		}
	}
	garbage := []string{"", "{}", "\x00\xff", "TRNC\x01 but no more"}
	for _, text := range garbage {
		send(recordsSubject, []byte(text))
		send(replies, []byte(text))
	}
	require.Greater(t, sent[replies], 10)
	r.await("the manager to count them", func() bool {
		return sent[replies] == r.number(`SELECT coalesce((progress::json #>> '{steps,0,ignored_replies}')::int, 0) FROM tranche_execution WHERE job_execution_id = 2`)
	})

	worker = r.worker("--metrics=127.0.0.1:0")
	r.exact(manager, records)
	r.awaitEmptyQueue()
	assert.Equal(t, (sent[recordsSubject]-len(garbage))/2+len(garbage), worker.metric("tranche_worker_garbage_total"), "the truncated chunks and the rest")
	assert.Equal(t, 200, r.rows())
}

func TestFault13StallIsReportedWithItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*rig)
		cause   string
	}{
		"no worker": {func(*rig) {}, "no worker listens for job records"},
		"a worker that has lost its database": {func(r *rig) {
			proxy := testbed.NewProxy(r.t, r.url)
			r.worker("--db=" + proxy.URL()).says("serving")
			r.awaitWorker()
			proxy.Break(testbed.Cut)
		}, "cannot read its database"},
		"a worker on another database": {func(r *rig) {
			r.worker("--db=" + testbed.SQLite(r.t))
			r.awaitWorker()
		}, "give the workers the manager's --target"},
		"a worker of another version": {func(r *rig) {
			r.start(r.commandWith(envJobVersion+"=2", jobsBinary, asWorker))
			r.awaitWorker()
		}, `this worker has version "2"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := remote(t)
			r.input(30)
			c.arrange(r)
			waiting := r.run(asManager).says("no progress for ").says(c.cause)
			seconds, err := strconv.Atoi(regexp.MustCompile(`no progress for (\d*)`).FindStringSubmatch(waiting.Stderr.String())[1])
			require.NoError(t, err)
			assert.LessOrEqual(t, seconds, 10)
			waiting.signal(syscall.SIGKILL).wait()

			failure := r.run(asManager, "--stall-timeout=4s").exits(failed).Error
			assert.True(t, strings.HasPrefix(failure, "no progress for 4s: chunk 1 ("), failure)
			assert.Contains(t, failure, c.cause)
			assert.Zero(t, r.rows())
		})
	}
}
