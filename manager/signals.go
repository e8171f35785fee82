package manager

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/wait"
)

// signals are three contexts that end one after another as an execution stops.
type signals struct {
	// reading ends as soon as a stop is asked for.
	reading context.Context
	// working ends when the work in flight is given up.
	working context.Context
	// closing ends when even recording the outcome has taken too long.
	closing context.Context

	abort   context.CancelCauseFunc
	release func()
}

var errDrainOver = errors.New("the time for draining is over")

// stopSwitch cancels the reading context before request returns. Otherwise a reader
// that asks for a stop and then returns could be taken to have read the whole input.
type stopSwitch struct {
	mu         sync.Mutex
	requested  bool
	endReading context.CancelFunc
}

func (s *stopSwitch) request() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requested = true; s.endReading != nil {
		s.endReading()
	}
}

func (s *stopSwitch) connect(endReading context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endReading = endReading; s.requested {
		endReading()
	}
}

func newSignals(ctx context.Context, stop *stopSwitch, t Tuning) signals {
	closing, endClosing := context.WithCancel(context.WithoutCancel(ctx))
	working, abort := context.WithCancelCause(ctx)
	reading, endReading := context.WithCancel(working)
	stop.connect(endReading)
	go func() {
		defer endClosing()
		<-reading.Done()
		closingDue := time.After(t.ShutdownTimeout - closingTime)
		if wait.Sleep(working, t.drainTimeout()) {
			abort(errDrainOver)
		}
		// Closing also gets what the drain has left of the shutdown timeout, unless
		// the caller has cancelled.
		leave := ctx.Done()
		if errors.Is(context.Cause(ctx), errs.ErrFatal) {
			leave = nil
		}
		select {
		case <-closingDue:
		case <-leave:
		case <-closing.Done():
		}
		wait.Sleep(closing, closingTime)
	}()
	return signals{reading, working, closing, abort, func() { abort(nil); endReading(); endClosing() }}
}

// fail gives up the work in flight, and makes cause the execution's failure.
func (s signals) fail(cause error) { s.abort(errs.Mark(errs.ErrFatal, cause)) }

// interruption is why the execution is ending early, or nil.
func (s signals) interruption() error {
	switch cause := context.Cause(s.working); {
	case s.reading.Err() == nil:
		return nil
	case errors.Is(cause, errs.ErrFatal):
		return cause
	case cause == nil, errors.Is(cause, errDrainOver), errors.Is(cause, context.Canceled):
		return ErrStopped
	default:
		return fmt.Errorf("%w: %w", ErrStopped, cause)
	}
}

// orInterruption returns the interruption in place of an error that it probably caused.
func (s signals) orInterruption(ctx context.Context, err error) error {
	if _, panicked := errors.AsType[*errs.Panic](err); err == nil || panicked || ctx.Err() == nil {
		return err
	}
	if interruption := s.interruption(); interruption != nil {
		return interruption
	}
	return err
}
