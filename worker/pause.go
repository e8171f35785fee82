package worker

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tranche/tranche/internal/wait"
)

const (
	// maxPausedBytes is room for several steps' default windows.
	maxPausedBytes = 128 << 20
	// taskBytes is roughly what a waiting task takes besides its records.
	taskBytes = 16 << 10
)

// slot is one goroutine's share of the worker's concurrency.
type slot struct {
	pool *semaphore.Weighted
	held bool
}

func (s *slot) release() {
	if s.held {
		s.held = false
		s.pool.Release(1)
	}
}

func (s *slot) acquire(ctx context.Context) bool {
	s.held = s.held || s.pool.Acquire(ctx, 1) == nil
	return s.held
}

// pause waits for a retry or the rate. It fails with errStopping if the worker
// stops or the execution ends first. Meanwhile other chunks have its slot, unless
// so many are waiting that the worker should take no more. A partition keeps its
// slot, which is all that bounds the open readers and what they have read ahead.
func (t *task) pause(length time.Duration) error {
	ctx, cancel := t.step.whileOpen(t.stopping)
	defer cancel()
	t.step.pausing.Add(1)
	defer t.step.pausing.Add(-1)

	bytes := int64(taskBytes)
	for _, c := range t.chunks {
		bytes += int64(c.Size())
	}
	if t.reader == nil && t.pausedBytes.TryAcquire(bytes) {
		defer t.pausedBytes.Release(bytes)
		t.slot.release()
	}
	if !wait.Sleep(ctx, length) || !t.slot.acquire(ctx) {
		return errStopping
	}
	return nil
}
