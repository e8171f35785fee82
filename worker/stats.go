package worker

import (
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/worker/internal/attempt"
)

// Stats are a worker's totals since it started, for metrics.
type Stats struct {
	// Ready reports that it is pulling chunks and can reach the broker.
	Ready bool
	// Holding counts the chunks that it has received and not yet answered.
	Holding int

	// Written, Filtered and Rejected count the records that it has committed.
	Written, Filtered, Rejected int64
	// Committed, Failed and HandedBack count chunks, and Retries failed attempts.
	Committed, Failed, HandedBack, Retries int64
	// Garbage counts the messages that were not chunks.
	Garbage int64
	// Processing and Writing add up the time of committed attempts.
	Processing, Writing time.Duration
}

type counters struct {
	ready                                           atomic.Bool
	written, filtered, rejected                     atomic.Int64
	committed, failed, handedBack, retries, garbage atomic.Int64
	processing, writing                             atomic.Int64
}

func (c *counters) add(r attempt.Result) {
	c.written.Add(r.Counts.Written)
	c.filtered.Add(r.Counts.Filtered)
	c.rejected.Add(r.Counts.Rejected())
	c.committed.Add(r.Counts.Commits)
	c.processing.Add(int64(r.Processing))
	c.writing.Add(int64(r.Writing))
}

// Stats returns the worker's totals. Any goroutine may call it.
func (w *Worker) Stats() Stats {
	c := &w.stats
	return Stats{
		Ready: c.ready.Load() && w.bus.Connected(), Holding: len(w.inFlight.list()),
		Written: c.written.Load(), Filtered: c.filtered.Load(), Rejected: c.rejected.Load(),
		Committed: c.committed.Load(), Failed: c.failed.Load(), HandedBack: c.handedBack.Load(), Retries: c.retries.Load(),
		Garbage: c.garbage.Load(), Processing: time.Duration(c.processing.Load()), Writing: time.Duration(c.writing.Load()),
	}
}
