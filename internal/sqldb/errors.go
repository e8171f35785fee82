package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jmoiron/sqlx"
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
		return classifyPostgres(server)
	}
	if engine, ok := errors.AsType[sqliteError](err); ok {
		return classifySQLite(engine.Code())
	}
	return Permanent
}

// serverLimits are the files of PostgreSQL's source that report limits of the
// server: transaction ids, commands and the size of a table. They share their
// code with a value that is too large, and their messages may be translated.
var serverLimits = []string{"varsup.c", "multixact.c", "xact.c", "md.c", "bufmgr.c", "localbuf.c"}

func classifyPostgres(server *pq.Error) Class {
	code := string(server.Code)
	switch code {
	case "21000", "44000", "P0001":
		return BadData
	case "2200H": // a sequence has run out
		return Permanent
	case "42501": // a row that a policy forbids, or else a missing privilege
		if server.Routine == "ExecWithCheckOptions" {
			return BadData
		}
	case "54000":
		if !slices.Contains(serverLimits, server.File) {
			return BadData
		}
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

// ExplainRollback returns nil unless SQLite answered the statement that failed
// with err by rolling back the whole transaction. Its result then replaces err,
// and blames no record, as there is no transaction left to reject one in.
func ExplainRollback(ctx context.Context, tx *sqlx.Tx, err error) error {
	if DialectOf(tx) != SQLite || Classify(err) != BadData {
		return nil
	}
	// BEGIN fails inside a transaction. Outside one, it keeps any later statement
	// from committing by itself.
	if _, inside := tx.ExecContext(ctx, "BEGIN"); inside != nil {
		return nil //nolint:nilerr // that failure is the answer
	}
	return fmt.Errorf("a record made SQLite roll back its whole chunk, so it cannot be skipped: %s; "+
		"fix the record, or change RAISE(ROLLBACK) or ON CONFLICT ROLLBACK to ABORT in the schema, and run the job again", err.Error())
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
