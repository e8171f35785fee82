package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/wait"
)

// Class says what to do about an error.
type Class int

const (
	// Permanent errors, and those that are not a database's, end the step.
	Permanent Class = iota
	// BadData means that a record was refused; it will be refused again.
	BadData
	// Contended means that the transaction lost to another and may be retried.
	Contended
	// Unavailable means that the database cannot be reached, or takes no writes
	// for now. If it came from COMMIT, the transaction may have committed.
	Unavailable
)

// Transient reports whether trying again could help.
func (c Class) Transient() bool { return c == Contended || c == Unavailable }

// Cause singles out the errors that some caller treats apart from their class.
type Cause int

const (
	// OtherCause is that of all the rest.
	OtherCause Cause = iota
	// LoginRefused means wrong credentials, or a database that does not exist.
	LoginRefused
	// LockTimeout means that a wait for a lock passed the limit that was set for it.
	LockTimeout
	// StatementTimeout means that the database cancelled a statement, as it does a slow one.
	StatementTimeout
	// Deadlock means that the transaction was ended so that another could go on.
	Deadlock
	// WriteRefused means that the transaction or the database is read-only.
	WriteRefused
	// FailedEarlier means that COMMIT was refused because a statement had failed.
	FailedEarlier
	// Denied means that the role lacks a privilege.
	Denied
	// NoRowChanged is the failure of [Tx.QueueChange].
	NoRowChanged
	// SnapshotGone means that a snapshot could not be imported.
	SnapshotGone
	// NoRoom means that the server, the database or the role has all the connections that it may.
	NoRoom
)

// A Diagnosis is what a dialect makes of one of its driver's errors.
type Diagnosis struct {
	Class Class
	Cause Cause
}

// registered are the dialects that this program links.
var registered []Dialect

// Register makes a dialect's errors known to [Classify], which also gets errors from
// connections that a job's own code has opened. Only an init function may call it.
func Register(d Dialect) { registered = append(registered, d) }

// diagnose returns a nil dialect unless err is from a driver.
func diagnose(err error) (Dialect, Diagnosis) {
	for _, d := range registered {
		if diagnosis, ok := d.Diagnose(err); ok {
			return d, diagnosis
		}
	}
	return nil, Diagnosis{}
}

// Classify judges an error from a transaction.
func Classify(err error) Class {
	if _, ok := errors.AsType[unavailableError](err); ok || errors.Is(err, driver.ErrBadConn) {
		return Unavailable
	}
	_, diagnosis := diagnose(err)
	return diagnosis.Class
}

// CauseOf returns the cause of an error from a transaction.
func CauseOf(err error) Cause {
	if errors.Is(err, errNoRowChanged) {
		return NoRowChanged
	}
	_, diagnosis := diagnose(err)
	return diagnosis.Cause
}

type unavailableError struct{ error }

func (u unavailableError) Unwrap() error { return u.error }

// MarkUnavailable puts err in the class [Unavailable].
func MarkUnavailable(err error) error { return unavailableError{err} }

// ConnError marks err as coming from the connection, not from a statement. That
// makes it [Unavailable], unless the login was refused, which waiting does not fix.
func ConnError(ctx context.Context, err error) error {
	if ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	if CauseOf(err) == LoginRefused {
		return err
	}
	return MarkUnavailable(err)
}

// RefuseUnlessTransient marks an error from a launch's first checks as a refusal.
// A database that is down is not one: schedulers retry a failure, but not that.
func RefuseUnlessTransient(err error) error {
	if Classify(err).Transient() || errors.Is(err, errs.ErrUnreachable) {
		return err
	}
	return errs.Refuse(err)
}

// ExplainRollback returns nil unless the database answered the statement that failed
// with err by rolling back the whole transaction. Its result then replaces err,
// and blames no record, as there is no transaction left to reject one in.
func ExplainRollback(ctx context.Context, tx *sqlx.Tx, err error) error {
	source, _ := diagnose(err)
	if d, ok := source.(WritableDialect); ok && Classify(err) == BadData {
		return d.ExplainRollback(ctx, tx, err)
	}
	return nil
}

// Retry calls fn until it succeeds, fails for good, or ctx ends. It pauses
// with jitter between calls, and returns fn's last error.
func Retry(ctx context.Context, fn func() error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, MaxInterval: 500 * time.Millisecond,
		Multiplier: 2, RandomizationFactor: 0.5,
	}
	for {
		err := fn()
		if err == nil || !Classify(err).Transient() || !wait.Sleep(ctx, pauses.NextBackOff()) {
			return err
		}
	}
}

// RetryFor is Retry for a call with a result. It starts no call after the
// timeout, but lets a running one go on until ctx ends.
func RetryFor[T any](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) (result T, err error) {
	retrying, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = Retry(retrying, func() error {
		result, err = fn(ctx)
		return err
	})
	return result, err
}
