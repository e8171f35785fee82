package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/wait"
)

const (
	// blockerInterval is how often an idle step looks for a blocker.
	blockerInterval = 500 * time.Millisecond
	// blockerMemory is how long a blocker stays current. It covers the pauses between a
	// transaction's tries for a lock.
	blockerMemory = 3 * time.Second
)

var errBlocked = errors.New("waiting for a lock held by")

// seenBlocker is when a session was last seen to block one of a step's transactions.
type seenBlocker struct {
	session string
	at      time.Time
}

func (s seenBlocker) current(now time.Time) bool { return now.Sub(s.at) < blockerMemory }

func (s seenBlocker) String() string { return errBlocked.Error() + " " + s.session }

// explain adds the blocker to a failure that it may have caused.
func (s seenBlocker) explain(now time.Time, err error) error {
	if err == nil || !s.current(now) || errors.Is(err, ErrStopped) || errors.Is(err, errBlocked) {
		return err
	}
	return fmt.Errorf("%w; it was %w %s", err, errBlocked, s.session)
}

// reportingBlockers runs a fenced transaction outside a driver's loop. If that
// waits long for a lock, the log, the status and the error name the holder.
func reportingBlockers[T any](ctx context.Context, s *stepRun, transaction func() (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	last := make(chan seenBlocker, 1)
	go func() { last <- s.watchBlockers(ctx) }()
	result, err := transaction()
	cancel()
	return result, (<-last).explain(time.Now(), err)
}

// watchBlockers polls until ctx ends, and returns the last blocker that it saw.
func (s *stepRun) watchBlockers(ctx context.Context) (last seenBlocker) {
	began := time.Now()
	var logged time.Time
	restore := func() {}
	defer func() { restore() }()
	for pause := s.noticeTime(); wait.Sleep(ctx, pause); pause = blockerInterval {
		session, _ := s.owner.Blocker(ctx) // the transaction itself reports a database that does not answer
		now := time.Now()
		if session != "" {
			last = seenBlocker{session, now}
		}
		if restore(); !last.current(now) {
			continue
		}
		waiting := "the step is " + last.String()
		if restore = s.stats.showWaiting(s.step.Name, waiting); now.Sub(logged) >= idleReminder {
			logged = now
			s.log.Warn(fmt.Sprintf("no progress for %s: %s", now.Sub(began).Round(time.Second), waiting))
		}
	}
	return last
}
