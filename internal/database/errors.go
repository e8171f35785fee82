package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/lib/pq"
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

type unavailableError struct{ error }

func (u unavailableError) Unwrap() error { return u.error }

// unavailable marks err as coming from the connection, not from a statement.
func unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	// Wrong credentials and a missing database do not mend themselves.
	if server, ok := errors.AsType[*pq.Error](err); ok && slices.Contains([]string{"28", "3D"}, string(server.Code.Class())) {
		return err
	}
	return unavailableError{err}
}

type sqliteError interface {
	error
	Code() int
}

// refusedByServer reports whether err is a live server's answer.
func refusedByServer(err error) bool {
	_, postgres := errors.AsType[*pq.Error](err)
	_, sqlite := errors.AsType[sqliteError](err)
	return (postgres || sqlite) && Classify(err) != Unavailable
}

// Classify judges an error from a transaction.
func Classify(err error) Class {
	if _, ok := errors.AsType[unavailableError](err); ok || errors.Is(err, driver.ErrBadConn) {
		return Unavailable
	}
	if server, ok := errors.AsType[*pq.Error](err); ok {
		return classifyPostgres(string(server.Code))
	}
	if engine, ok := errors.AsType[sqliteError](err); ok {
		return classifySQLite(engine.Code())
	}
	return Permanent
}

func classifyPostgres(code string) Class {
	switch code {
	case "21000", "44000", "P0001":
		return BadData
	case "40001", "40P01", "55P03", "57014":
		return Contended
	case "57P01", "57P02", "57P03", "53300", "25006", "25P03":
		return Unavailable
	}
	switch code[:min(2, len(code))] {
	case "22", "23":
		return BadData
	case "08":
		return Unavailable
	}
	return Permanent
}

func classifySQLite(extendedCode int) Class {
	const busy, locked, tooBig, constraint, mismatch = 5, 6, 18, 19, 20
	switch extendedCode & 0xff {
	case busy, locked:
		return Contended
	case tooBig, constraint, mismatch:
		return BadData
	}
	return Permanent
}

// Persist calls fn until it succeeds, fails for good, or ctx ends. It pauses
// with jitter between calls, and returns fn's last error.
func Persist(ctx context.Context, fn func() error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, MaxInterval: 500 * time.Millisecond,
		Multiplier: 2, RandomizationFactor: 0.5,
	}
	for {
		err := fn()
		if err == nil || !Classify(err).Transient() {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
