package manager_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/enginetest"
)

// serial is a writer that asks for its chunks one at a time.
type serial struct{ enginetest.Writer }

func (serial) Check(ctx context.Context, _ *chunk.Control) error {
	jobctx.From(ctx).Writer.Serial.Store(true)
	return nil
}

func TestASerialWriterGetsOneChunkAtATime(t *testing.T) {
	r := newRig(t)
	requests, err := r.NATS.SubscribeSync("tranche.requests.>")
	require.NoError(t, err)
	_, err = r.Launch(r.Config(enginetest.Job(step{Writer: serial{}}), tuning{StallTimeout: time.Second})).Wait()
	require.ErrorContains(t, err, "no progress")
	require.NoError(t, r.NATS.Flush())
	published := map[string]bool{} // a chunk may have been sent twice
	for message, err := requests.NextMsg(0); err == nil; message, err = requests.NextMsg(0) {
		published[string(message.Data)] = true
	}
	assert.LessOrEqual(t, len(published), 1)
}
