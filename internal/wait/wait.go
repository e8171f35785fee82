// Package wait has the waits that the standard library lacks: a sleep that a
// context cuts short, and a retry after the process has been frozen.
package wait

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/internal/errs"
)

// Sleep pauses for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

const (
	tick = 100 * time.Millisecond
	// shortestFreeze is below every deadline of a start-up.
	shortestFreeze = time.Second
	maxCalls       = 5
)

// RetryIfFrozen calls fn, and again if it failed and the process was frozen
// meanwhile, as by SIGSTOP or a paused virtual machine. Otherwise the servers would
// be blamed for the deadlines that it missed.
func RetryIfFrozen(fn func() error) error {
	for call := 1; ; call++ {
		froze, err := watch(fn)
		if err == nil || !froze || call == maxCalls || errors.Is(err, errs.ErrUsage) {
			return err
		}
	}
}

// watch calls fn, and reports whether a timer was ever very late meanwhile.
func watch(fn func() error) (froze bool, err error) {
	last, result := time.Now(), make(chan error, 1)
	go func() { result <- fn() }()
	for running := true; running; {
		select {
		case err = <-result:
			running = false
		case <-time.After(tick):
		}
		now := time.Now()
		froze, last = froze || now.Sub(last) >= shortestFreeze, now
	}
	return froze, err
}
