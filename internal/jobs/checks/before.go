package checks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Without --atomic, --before commits as the step opens, and the ledger remembers that it has.

// beforeIsDue reports whether --before has yet to run. It refuses one that comes too
// late, as it might delete the rows that it was meant to make room for.
func (s tableSink) beforeIsDue(ctx context.Context, tx sqldb.Tx, step *chunk.Control) (bool, error) {
	if s.options.Before == "" {
		return false, nil
	}
	ran, err := ledger.BeforeDigest(ctx, tx, step.StepID)
	switch {
	case err != nil || ran == s.options.beforeDigest(tx):
		return false, err
	case step.Committed == 0 || s.table.Atomic:
		return true, nil
	case ran == "":
		err = errors.New("records were committed without --before, so it is too late to run it")
	default:
		err = errors.New("--before is not the SQL that ran before records were committed")
	}
	return false, errs.Advise(errs.Refuse(err), "run the command as it was, or start afresh with 'abandon'")
}

// beforeDigest covers only the arguments that are used, and not the comments between statements.
func (o Options) beforeDigest(tx sqldb.Tx) string {
	hash := sha256.New()
	for _, statement := range sqldb.SplitStatements(tx.DB.Dialect, o.Before) {
		query, values, _ := o.Args.Bind(statement) // if it fails, so does the statement
		fmt.Fprintf(hash, "%q %#v\n", query, values)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// openAfterBefore runs --before if it is due, and then the sink's Prepare or Resume, so
// that the SQL sees the rows that a truncate is about to remove.
func (s tableSink) openAfterBefore(ctx context.Context, tx sqldb.Tx, step *chunk.Control, open func() error) error {
	due, err := s.beforeIsDue(ctx, tx, step)
	if err != nil {
		return err
	}
	if !due || s.table.Atomic {
		return open()
	}
	existing, err := tx.Describe(ctx, s.table.Name)
	if err != nil {
		return err
	}
	before := func() error {
		if err := s.options.run(ctx, tx, Before, s.options.Before); err != nil {
			return errs.Advise(err, "nothing was written, so remove the cause and run the command again")
		}
		return ledger.NoteBefore(ctx, tx, step.StepID, s.options.beforeDigest(tx))
	}
	if existing != nil {
		return inTurn(before, open)
	}
	// The SQL may create the table, or may need it, as a nightly DELETE does on its first night.
	if err := tx.ExecAll(ctx, "SAVEPOINT tranche_before"); err != nil {
		return err
	}
	if err = before(); err == nil {
		return open()
	}
	if tx.ExecAll(ctx, "ROLLBACK TO tranche_before") != nil {
		return err
	}
	return inTurn(open, before)
}

func inTurn(first, second func() error) error {
	if err := first(); err != nil {
		return err
	}
	return second()
}
