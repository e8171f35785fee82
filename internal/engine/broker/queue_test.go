package broker

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func ensuredQueues(t *testing.T, jobs ...string) (queues []*Queue) {
	conn, err := Connect(Address{URL: testbed.NATS(t)}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	for _, job := range jobs {
		q, err := Bus{conn: conn, namespace: "n"}.Queue(job)
		require.NoError(t, err)
		_, err = q.Ensure(t.Context())
		require.NoError(t, err, job)
		queues = append(queues, q)
	}
	return queues
}

func TestEachJobNameIsOneTokenOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, q := range ensuredQueues(t, "a.b", "a b", "a_b", "a=2e=b", "*", ">", "é/\\") {
		assert.Regexp(t, `^n\.requests\.[\w=-]+$`, q.subject)
		seen[q.subject] = true
	}
	assert.Len(t, seen, 7)
}

func TestATunedConsumerIsKeptAndOneAheadOfItsStreamIsReplaced(t *testing.T) {
	ctx, q := t.Context(), ensuredQueues(t, "job")[0]
	stream, info, err := q.inspect(ctx)
	require.NoError(t, err)
	info.Config.AckWait = time.Hour
	_, err = stream.UpdateConsumer(ctx, info.Config)
	require.NoError(t, err)
	_, info, err = q.inspect(ctx)
	require.NoError(t, err)
	assert.Equal(t, time.Hour, info.Config.AckWait)

	// Only a stream that is no work queue lets a consumer be put ahead on purpose.
	require.NoError(t, q.js.DeleteStream(ctx, q.stream))
	stream, err = q.js.CreateStream(ctx, jetstream.StreamConfig{Name: q.stream, Subjects: []string{q.subject}})
	require.NoError(t, err)
	ahead, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: ConsumerName, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: 100})
	require.NoError(t, err)
	delivered := 99
	if strings.HasPrefix(q.conn.ConnectedServerVersion(), "2.9.") {
		delivered = 0 // that server pulls the start back by itself
	}
	require.EqualValues(t, delivered, ahead.CachedInfo().Delivered.Stream)
	_, err = q.js.Publish(ctx, q.subject, nil)
	require.NoError(t, err)
	_, info, err = q.inspect(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1, info.NumPending)
}
