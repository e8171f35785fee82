package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/engine/wire"
)

// stepCache holds the steps that this worker has had chunks of lately.
type stepCache struct {
	mu      sync.Mutex
	entries map[stepKey]*stepEntry
}

type stepKey struct {
	job, step string
	epoch     int64
}

func keyOf(job string, id wire.ID) stepKey { return stepKey{job, id.Step, id.Epoch} }

type stepEntry struct {
	// users and lastUsed belong to the cache's lock.
	users    int
	lastUsed time.Time

	step atomic.Pointer[step]
	// loading lets one goroutine load the step. A failure is kept for a moment, so
	// that a window of chunks which cannot be served costs one query.
	loading  sync.Mutex
	failure  error
	failedAt time.Time
}

const failureMemory = handBackDelay / 2

// use returns the step, loading it if need be. Call done afterwards, even on error.
func (c *stepCache) use(ctx context.Context, key stepKey, load func(context.Context) (*step, error)) (s *step, done func(), err error) {
	c.mu.Lock()
	if c.entries == nil {
		c.entries = map[stepKey]*stepEntry{}
	}
	entry := c.entries[key]
	if entry == nil {
		entry = &stepEntry{}
		c.entries[key] = entry
	}
	entry.users++
	c.mu.Unlock()
	done = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		entry.users--
		entry.lastUsed = time.Now()
	}

	entry.loading.Lock()
	defer entry.loading.Unlock()
	if entry.step.Load() == nil && time.Since(entry.failedAt) > failureMemory {
		if s, entry.failure = load(ctx); entry.failure == nil {
			entry.step.Store(s)
		} else {
			entry.failedAt = time.Now()
		}
	}
	return entry.step.Load(), done, entry.failure
}

// groupRoom is step.groupRoom, for a step that is loaded.
func (c *stepCache) groupRoom(d *delivery) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.entries[keyOf(d.job, d.ID)]; entry != nil && entry.step.Load() != nil {
		return entry.step.Load().groupRoom(d)
	}
	return 0
}

// closeIdle closes the steps that have not been used for so long, each on its own
// goroutine, as the job's code may block. It returns a function that waits for them.
func (c *stepCache) closeIdle(idle time.Duration) (wait func()) {
	var closing sync.WaitGroup
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		s, limit := entry.step.Load(), idle
		if s == nil || s.over() {
			limit = min(idle, time.Second)
		}
		if entry.users == 0 && time.Since(entry.lastUsed) >= limit {
			if delete(c.entries, key); s != nil {
				closing.Go(s.close)
			}
		}
	}
	return closing.Wait
}
