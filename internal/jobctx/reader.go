package jobctx

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// ReaderLink is how a reader of files tells its manager things besides records.
// Outside a job it is nil, which ignores them.
type ReaderLink struct {
	advanced atomic.Bool

	mu     sync.Mutex
	checks []func(context.Context) error
}

// Advance says that input has been read, though it may yield no record.
func (r *ReaderLink) Advance() {
	if r != nil {
		r.advanced.Store(true)
	}
}

// Advanced reports whether input has been read since the last call.
func (r *ReaderLink) Advanced() bool { return r.advanced.Swap(false) }

// BeforeDone adds a check that the input must pass for the step to be done.
func (r *ReaderLink) BeforeDone(check func(context.Context) error) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.checks = append(r.checks, check)
	}
}

// Verify runs those checks.
func (r *ReaderLink) Verify(ctx context.Context) error {
	r.mu.Lock()
	checks := slices.Clone(r.checks)
	r.mu.Unlock()
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}
