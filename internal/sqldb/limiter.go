package sqldb

import (
	"context"
	"runtime"
	"time"
)

// A BulkLimiter is a semaphore that keeps the number of bulk writes, such as large
// COPYs, down to that of the server's CPUs. More only preempt each other while they
// hold the locks on the WAL and on the table's end, and leave CPUs idle. A nil one
// makes nobody wait.
type BulkLimiter chan struct{}

// NewBulkLimiter returns the limiter for a server on this machine.
func NewBulkLimiter() BulkLimiter { return make(BulkLimiter, max(runtime.NumCPU(), 2)) }

// bulkWait is the longest that a write waits for a free CPU. A holder that takes
// longer is waiting for something else, perhaps for a lock of the next in line.
const bulkWait = 100 * time.Millisecond

// Acquire waits for a slot, but goes on without one after a short time.
func (l BulkLimiter) Acquire(ctx context.Context) (release func()) {
	if l != nil {
		select {
		case l <- struct{}{}:
			return func() { <-l }
		case <-time.After(bulkWait):
		case <-ctx.Done():
		}
	}
	return func() {}
}
