// Package sqlite is the SQLite dialect.
//
// It does not import its driver, modernc.org/sqlite, which is large: a program that
// wants SQLite links the driver itself, and this package finds it by name.
package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Dialect is SQLite. Its methods are documented at [sqldb.WritableDialect].
type Dialect struct{}

var _ sqldb.WritableDialect = Dialect{}

func (Dialect) Name() string     { return "sqlite" }
func (d Dialect) String() string { return d.Name() }

func (Dialect) SingleWriter() bool { return true }

func (Dialect) DeferredCheck(ctx context.Context, tx sqldb.Tx) (func() error, error) {
	// SQLite can only list all violations, old ones included.
	const violations = `SELECT count(*) FROM pragma_foreign_key_check`
	old, err := sqldb.Get[int64](ctx, tx, violations)
	return func() error {
		now, err := sqldb.Get[int64](ctx, tx, violations)
		if err == nil && now > old {
			return errs.Reject(errors.New("a deferred FOREIGN KEY constraint failed"), errs.NoItem)
		}
		return err
	}, err
}

func (Dialect) ExplainRollback(ctx context.Context, tx *sqlx.Tx, err error) error {
	// BEGIN fails inside a transaction. Outside one, it keeps any later statement
	// from committing by itself.
	if _, inside := tx.ExecContext(ctx, "BEGIN"); inside != nil {
		return nil //nolint:nilerr // that failure is the answer
	}
	return fmt.Errorf("a record made SQLite roll back its whole chunk, so it cannot be skipped: %s; "+
		"fix the record, or change RAISE(ROLLBACK) or ON CONFLICT ROLLBACK to ABORT in the schema, and run the job again", err.Error())
}

// driverError is the driver's error, whose type cannot be named without linking it.
type driverError interface {
	error
	Code() int
}

func (Dialect) Diagnose(err error) (diagnosis sqldb.Diagnosis, ok bool) {
	const busy, locked, readOnly, tooBig, constraint, mismatch = 5, 6, 8, 18, 19, 20
	failure, ok := errors.AsType[driverError](err)
	if !ok {
		return diagnosis, false
	}
	switch failure.Code() & 0xff { // the rest extends the code
	case busy, locked:
		diagnosis.Class = sqldb.Contended
	case tooBig, constraint, mismatch:
		diagnosis.Class = sqldb.BadData
	}
	if failure.Code() == readOnly { // its extensions are faults of the file, not of the statement
		diagnosis.Cause = sqldb.WriteRefused
	}
	return diagnosis, true
}

func (Dialect) FailUnlessChanged(string) string { return "" }
