package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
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
func reportingBlockers[T any](ctx context.Context, s *stepRun, transaction func() (T, error)) (result T, err error) {
	err = holdUp{
		subject: "the step", log: s.log, notice: s.noticeTime(), blocker: s.owner.Blocker, failure: func() error { return nil },
		show: func(waiting string) func() { return s.stats.showWaiting(s.step.Name, waiting) },
	}.during(ctx, func() error {
		result, err = transaction()
		return err
	})
	return result, err
}

// reportingHoldUps is reportingBlockers for all the transactions of a part of the launch.
// It also reports the errors after which they are tried again.
func (e *execution) reportingHoldUps(ctx context.Context, part func(context.Context) error) error {
	var watch sqldb.Watch
	return holdUp{
		subject: "the launch", log: e.log, notice: e.noticeTime(), blocker: watch.Blocker, failure: watch.Failure,
		show: func(string) func() { return func() {} },
	}.during(ctx, func() error { return part(watch.Follow(ctx)) })
}

// holdUp finds out what a long call is waiting for, and says so.
type holdUp struct {
	subject string
	log     *slog.Logger
	notice  time.Duration
	blocker func(context.Context) (string, error)
	failure func() error
	show    func(waiting string) (restore func())
}

func (h holdUp) during(ctx context.Context, call func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	last := make(chan seenBlocker, 1)
	go func() { last <- h.watch(ctx) }()
	err := call()
	cancel()
	return (<-last).explain(time.Now(), err)
}

// watch polls until ctx ends, and returns the last blocker that it saw.
func (h holdUp) watch(ctx context.Context) (last seenBlocker) {
	began := time.Now()
	var logged time.Time
	restore := func() {}
	defer func() { restore() }()
	for pause := h.notice; wait.Sleep(ctx, pause); pause = blockerInterval {
		session, _ := h.blocker(ctx) // the transaction itself reports a database that does not answer
		now := time.Now()
		if session != "" {
			last = seenBlocker{session, now}
		}
		restore()
		var waiting string
		switch failure := h.failure(); {
		case last.current(now):
			waiting = h.subject + " is " + last.String()
		case failure != nil && sqldb.CauseOf(failure) != sqldb.LockTimeout: // whose holder the next try will show
			waiting = fmt.Sprintf("%s is waiting for the database: %v", h.subject, failure)
		default:
			continue
		}
		if restore = h.show(waiting); now.Sub(logged) >= idleReminder {
			logged = now
			h.log.Warn(fmt.Sprintf("no progress for %s: %s", now.Sub(began).Round(time.Second), waiting))
		}
	}
	return last
}
