package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/tranche/tranche/internal/errs"
)

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	return signals
}

// watchSignals returns a context that ends at the first signal, and one that
// ends at the second.
func watchSignals(ctx context.Context, signals <-chan os.Signal) (stopping, leaving context.Context, end func()) {
	leaving, leave := context.WithCancel(ctx)
	stopping, stop := context.WithCancel(leaving)
	go func() {
		for _, step := range []func(){stop, leave} {
			select {
			case <-signals:
				step()
			case <-leaving.Done():
			}
		}
	}()
	return stopping, leaving, func() { stop(); leave() }
}

// startUp calls open, and abandons it soon after a signal: a pipe with no writer
// or a silent server would otherwise hold up the stop.
func startUp[T any](s *session, open func() (T, error)) (T, error) {
	opened, err := errs.Await(s.stopping, open)
	if p, panicked := errors.AsType[*errs.Panic](err); panicked {
		s.log.Error("the start-up panicked", "panic", p.Message, "stack", p.Stack)
	}
	return opened, err
}

var errStoppedEarly = fmt.Errorf("%w while starting", errs.ErrStopped)

// stoppedIfSignalled replaces a start-up error that follows a signal. Drivers
// report a cancellation in many ways, and a real fault recurs on the next run.
func (s *session) stoppedIfSignalled(err error) error {
	if err == nil || s.stopping.Err() == nil || exitCode(err) == exitStopped {
		return err
	}
	s.log.Debug("the start-up was interrupted", "cause", withoutPasswords(err.Error()))
	return errStoppedEarly
}

// abortOnCrash makes a panic, a fatal error, SIGQUIT and SIGABRT end the process
// by SIGABRT. Only someone who asked Go for a core dump gets one, as it would
// hold passwords and records.
func abortOnCrash() {
	debug.SetTraceback("crash")
	if os.Getenv("GOTRACEBACK") != "crash" {
		disableCoreDumps()
	}
}
