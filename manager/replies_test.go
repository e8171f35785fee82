package manager_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/worker"
)

// hasSubscriber asks the broker, which answers a request that nobody hears.
func hasSubscriber(t *testing.T, conn *nats.Conn, subject string) bool {
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(t, err)
	require.NoError(t, conn.PublishRequest(subject, inbox.Subject, nil))
	require.NoError(t, conn.Flush())
	answers, _, err := inbox.Pending()
	require.NoError(t, err)
	return answers == 0
}

func TestRepliesAreSubscribedBeforeTheFenceOrAnyChunk(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	_, err := r.Run(failingAt(45), tuning{})
	require.Error(t, err)
	subject := fmt.Sprintf("tranche.replies.%s.2", testbed.Get[string](t, r.DB, `SELECT step_id FROM tranche_step`))
	require.False(t, hasSubscriber(t, r.NATS, subject))
	requests, err := r.NATS.SubscribeSync("tranche.requests.>")
	require.NoError(t, err)

	// Holding the step row stops the restart at the first statement of its fence.
	job := enginetest.Job(step{})
	var m enginetest.Managing
	ctx, cancel := context.WithTimeout(t.Context(), enginetest.Timeout)
	defer cancel()
	require.NoError(t, r.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.Run(ctx, `SELECT FROM tranche_step FOR NO KEY UPDATE`))
		m = r.Launch(r.Config(job, tuning{}))
		enginetest.Await(t, "the fence waits", func() bool {
			return testbed.Get[bool](t, r.DB, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
		})
		assert.True(t, hasSubscriber(t, r.NATS, subject), "the fence is being raised, and nobody listens for replies")
		published, _, err := requests.Pending()
		assert.Zero(t, published)
		return err
	}))
	r.Serve(worker.Config{}, job)
	_, err = m.Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestStrayRepliesAreCountedAndDropped(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	m := r.Launch(r.Config(job, tuning{}))
	m.AwaitInFlight(t, 10)
	id := testbed.Get[string](t, r.DB, `SELECT step_id FROM tranche_step`)
	for _, stray := range [][]byte{
		[]byte("garbage"),
		wire.Reply{Step: id, Epoch: 7, Committed: []wire.Commit{{Seq: 1}}}.Encode(),
		wire.Reply{Step: id, Epoch: 1, Committed: []wire.Commit{{Seq: 1, Digest: 5}, {Seq: 99}}}.Encode(),
	} {
		require.NoError(t, r.NATS.Publish("tranche.replies."+id+".1", stray))
	}
	enginetest.Await(t, "they are counted", func() bool { return m.Progress().Steps[0].IgnoredReplies == 4 })
	assert.Equal(t, 10, m.Progress().Steps[0].InFlight)
	r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	r.RequireExact(100)
}

func TestChunksThatTheBrokerLosesAreSentAgain(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	m := r.Launch(r.Config(job, tuning{}))
	js, err := jetstream.New(r.NATS)
	require.NoError(t, err)
	enginetest.Await(t, "the broker has the chunks", func() bool {
		stream, err := js.Stream(t.Context(), "tranche-requests-count")
		return err == nil && stream.CachedInfo().State.Msgs == 10
	})
	m.AwaitInFlight(t, 10)
	require.NoError(t, js.DeleteStream(t.Context(), "tranche-requests-count"))
	r.Serve(worker.Config{}, job)
	enginetest.Await(t, "they are committed", func() bool {
		progress := m.Progress().Steps[0]
		require.LessOrEqual(t, progress.Resent, int64(10), "the second copies have not arrived")
		return progress.Done == 100
	})
	_, err = m.Wait()
	require.NoError(t, err)
	r.RequireExact(100)
	assert.EqualValues(t, 10, m.Progress().Steps[0].Resent)
}

func TestAJobWithAnOddNameRuns(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{})
	job.Name = `night.* > "run"/é\ meta.x`
	_, err := r.Run(job, tuning{})
	require.NoError(t, err)
	r.RequireExact(100)
	assert.Equal(t, job.Name, testbed.Get[string](t, r.DB, `SELECT job_name FROM batch_job_instance`))
}
