package flow

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func newSendingScript(t *testing.T, left int64) *script {
	s := newScript(t, 0, func(c *Config) { c.Window.Bytes, c.Distance.Bytes = 1<<20, math.MaxInt64 })
	s.StartSending(s.now, left)
	return s
}

// foldLarge commits and folds a chunk of half the backlog.
func (s *script) foldLarge() {
	s.added++
	s.Add(s.now, Chunk{Start: 10*s.added - 10, End: 10 * s.added, Bytes: maxBacklog / 2})
	assert.True(s.t, s.commit(s.added).Ready(s.now).Fold)
	s.Folded(s.now, 10*s.added)
}

func TestTheReaderWaitsForWhatIsNotSent(t *testing.T) {
	s := newSendingScript(t, 0)
	s.foldLarge()
	s.expect("send {10 false}")
	assert.True(t, s.HasRoom())
	s.foldLarge()
	s.after(2 * stall).expect()
	assert.False(t, s.HasRoom())

	s.Sent(s.now, 5)
	assert.False(t, s.HasRoom())
	s.expect("send {20 true}")
	s.Sent(s.now, 10)
	assert.True(t, s.HasRoom())
	s.expect("send {20 true}")
	s.Sent(s.now, 20)
	s.after(interval).expect()
}

func TestTheReaderWaitsForChunksOfUnknownSize(t *testing.T) {
	s := newSendingScript(t, 0)
	s.Add(s.now, Chunk{End: 10})
	s.commit(1).Ready(s.now)
	s.Folded(s.now, 10)
	s.expect("send {10 false}")
	assert.False(t, s.HasRoom())
	s.Sent(s.now, 10)
	assert.True(t, s.HasRoom())
}

func TestWhatIsKeptBackIsFlushedAfterAnInterval(t *testing.T) {
	s := newSendingScript(t, 0)
	s.foldLarge()
	s.expect("send {10 false}")
	s.Sent(s.now, 10)
	s.expect()
	s.after(interval).expect("send {10 true}")
}

func TestWhatAnEarlierExecutionLeftIsSentFirst(t *testing.T) {
	s := newSendingScript(t, 30)
	s.expect("send {30 false}")
	assert.False(t, s.HasRoom())
	s.Sent(s.now, 30)
	assert.True(t, s.HasRoom())
}

func TestAStopWaitsForOneSendAndBeginsNoOther(t *testing.T) {
	s := newSendingScript(t, 30)
	s.expect("send {30 false}")
	s.Stop(s.now)
	s.expect()
	s.Sent(s.now, 10)
	s.expect("over")

	s = newSendingScript(t, 30)
	s.expect("send {30 false}")
	s.Stop(s.now)
	s.after(drain).expect("over")
}
