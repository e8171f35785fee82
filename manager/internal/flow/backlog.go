package flow

import (
	"cmp"
	"time"
)

// maxBacklog is how many bytes of input may be folded and not yet sent, and how many may
// be past the watermark. Both wait in the ledger.
const maxBacklog = 48 << 20

// A Send asks for the records before Watermark to be passed on. Unless it says Flush, a
// few may be kept back for a larger batch.
type Send struct {
	Watermark int64
	Flush     bool
}

// backlog is what folds have passed, and a writer has yet to send elsewhere.
type backlog struct {
	// folds are the watermarks that sending has not reached, with the bytes that each added.
	folds []Chunk
	bytes int64

	watermark, flushed int64
	nextFlush          time.Time
	underWay           *Send
}

// add takes 0 bytes for an unknown number, as of a user's partitions. The reader then waits until they are sent.
func (b *backlog) add(watermark, bytes int64) {
	if b != nil && watermark > b.watermark {
		bytes = cmp.Or(bytes, maxBacklog)
		b.folds, b.bytes, b.watermark = append(b.folds, Chunk{End: watermark, Bytes: bytes}), b.bytes+bytes, watermark
	}
}

func (b *backlog) isFull() bool    { return b != nil && b.bytes >= maxBacklog }
func (b *backlog) isSending() bool { return b != nil && b.underWay != nil }

// StartSending says that the step's records are to be sent on, and that those before
// watermark are left from earlier executions. No chunk is taken until they have been.
func (m *Machine) StartSending(now time.Time, watermark int64) {
	m.config.Distance.Bytes = min(m.config.Distance.Bytes, max(maxBacklog, 2*m.config.Window.Bytes))
	m.backlog = &backlog{nextFlush: now.Add(m.config.CheckpointInterval)}
	m.backlog.add(watermark, 0)
}

func (m *Machine) considerSend(now time.Time) {
	b := m.backlog
	if b == nil || b.underWay != nil || m.cause != nil || m.inputEnded && m.window.open.Chunks == 0 {
		return
	}
	if flush := b.flushed < b.watermark && !now.Before(b.nextFlush); flush || len(b.folds) > 0 {
		b.underWay = &Send{b.watermark, flush}
		m.ready.Send = b.underWay
	}
}

// Sent reports the position before which a [Send] has been done.
func (m *Machine) Sent(now time.Time, done int64) {
	b := m.backlog
	for len(b.folds) > 0 && b.folds[0].End <= done {
		b.folds, b.bytes = b.folds[1:], b.bytes-b.folds[0].Bytes
	}
	if b.underWay.Flush && done >= b.underWay.Watermark {
		b.flushed, b.nextFlush = done, now.Add(m.config.CheckpointInterval)
	}
	b.underWay = nil
	m.ReaderAdvanced(now)
}

// IsHeldBack reports whether the reader waits for records to be sent on.
func (m *Machine) IsHeldBack() bool {
	return m.backlog.isFull() || m.inputEnded && m.backlog.isSending()
}
