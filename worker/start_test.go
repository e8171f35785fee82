package worker_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/worker"
)

func TestAWorkerAsksForNoChunkUntilItHasStarted(t *testing.T) {
	r := newRig(t)
	js, err := jetstream.New(r.NATS)
	require.NoError(t, err)
	// While this stream has its subject, the second job gets no queue.
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "squatter", Subjects: []string{"tranche.requests.second"}, Storage: jetstream.MemoryStorage})
	require.NoError(t, err)
	requests := make(chan *nats.Msg, 1000)
	_, err = r.NATS.ChanSubscribe("$JS.API.CONSUMER.>", requests)
	require.NoError(t, err)

	first, second := enginetest.Job(step{}), enginetest.Job(step{})
	second.Name = "second"
	w := r.Serve(worker.Config{}, first, second)
	for tries := 0; tries < 2; {
		subject := enginetest.Receive(t, requests).Subject
		assert.NotContains(t, subject, "MSG.NEXT")
		if subject == "$JS.API.CONSUMER.INFO.tranche-requests-second.workers" {
			tries++
		}
	}
	assert.False(t, w.Stats().Ready)
}
