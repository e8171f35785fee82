package attempt

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

var (
	// ErrTimedOut says that the attempt's own work outlasted the step's Timeout.
	ErrTimedOut = errors.New("not finished within the chunk timeout")
	// ErrBusy says that the attempt got no transaction to write in.
	ErrBusy = errors.New("the database did not answer within the chunk timeout, or other transactions held it for as long")

	errLate = errors.New("the transaction began too late to have its full time")
)

// orTimeout returns ctx's cause in place of an error that its end probably caused.
func orTimeout(ctx context.Context, err error) error {
	if _, panicked := errors.AsType[*errs.Panic](err); err == nil || panicked || ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// transact claims the chunks and calls write, in one transaction. The attempt's
// timeout runs only from the claim, as a wait for a connection, for SQLite's lock or
// for the step's other chunks is not these chunks' fault. That wait has its own
// bound.
func (a *attempt) transact(ctx context.Context, exclusive bool, write func(context.Context, sqldb.Tx) error) error {
	for began := time.Now(); time.Since(began) < a.Timeout; {
		if err := a.transactOnce(ctx, exclusive, write); !errors.Is(err, errLate) {
			return err
		}
	}
	return ErrBusy
}

// transactOnce must set the transaction's deadline before it knows how long it
// will wait. So it allows for a short wait, and gives up after a longer one.
func (a *attempt) transactOnce(ctx context.Context, exclusive bool, write func(context.Context, sqldb.Tx) error) error {
	asked, shortWait, timeLeft := time.Now(), max(time.Second, a.Timeout/10), a.timeLeft
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, timeLeft+shortWait, ErrBusy)
	defer cancel()
	claim := a.Ref.Claim
	if exclusive {
		claim = a.Ref.ClaimExclusive
	}
	var claimed atomic.Pointer[time.Time]
	err := errs.Call(ctx, func() error {
		return a.Ref.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			a.noteBegin(time.Since(asked))
			if err := claim(ctx, tx, a.claims); err != nil {
				return err
			}
			if time.Since(asked) > shortWait {
				return errLate
			}
			claimed.Store(new(time.Now()))
			timeout := time.AfterFunc(timeLeft, func() { abort(ErrTimedOut) })
			context.AfterFunc(ctx, func() { timeout.Stop() })
			return write(ctx, tx)
		})
	})
	err, since := orTimeout(ctx, err), claimed.Load()
	switch {
	case since == nil && statementTimedOut(err):
		return errLate
	case since == nil:
		return err
	case errors.Is(err, ErrBusy):
		return ErrTimedOut
	}
	a.timeLeft -= time.Since(*since)
	return err
}

// noteBegin may lose a race, which the next call makes up for.
func (s *Step) noteBegin(took time.Duration) {
	if quickest := s.RoundTrip(); quickest == 0 || took < quickest {
		s.quickestBegin.Store(int64(took))
	}
}

// RoundTrip estimates how far away the database is. It is 0 before the first transaction.
func (s *Step) RoundTrip() time.Duration { return time.Duration(s.quickestBegin.Load()) }

// TooSlow reports whether an attempt ran out of time, by the step's Timeout or by
// the server's statement_timeout.
func TooSlow(err error) bool { return errors.Is(err, ErrTimedOut) || statementTimedOut(err) }

func statementTimedOut(err error) bool { return sqldb.CauseOf(err) == sqldb.StatementTimeout }

// contention decides when a step's transactions run one at a time. A deadlock costs
// a second, so each is followed by a longer serial run than the last: a rare
// deadlock slows a load little, and a load that is prone to them meets few.
type contention struct {
	mu           sync.Mutex
	run, runLeft int
}

func (c *contention) observe() {
	const firstRun, maxRun = 64, 1 << 24
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run = min(max(firstRun, 4*c.run), maxRun)
	c.runLeft = c.run
}

// exclusive reports whether the next transaction is to keep the others out.
func (c *contention) exclusive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runLeft == 0 {
		return false
	}
	c.runLeft--
	return true
}
