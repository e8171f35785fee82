// Package suspend keeps a process that was frozen, as by SIGSTOP or a paused
// virtual machine, from blaming its servers for the deadlines that it missed.
package suspend

import (
	"errors"
	"time"

	"github.com/tranche/tranche/internal/errs"
)

const (
	tick = 100 * time.Millisecond
	// shortestFreeze is below every deadline of a start-up.
	shortestFreeze = time.Second
	mostCalls      = 5
)

// Retry calls fn, and again if it failed and the process stood still meanwhile.
func Retry(fn func() error) error {
	for call := 1; ; call++ {
		froze, err := watch(fn)
		if err == nil || !froze || call == mostCalls || errors.Is(err, errs.ErrUsage) {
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
