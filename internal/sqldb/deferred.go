package sqldb

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/errs"
)

// DeferredCheck returns a function that fails if what the transaction has
// written from now on would be refused at COMMIT.
func (tx Tx) DeferredCheck(ctx context.Context) (check func() error, err error) {
	if tx.DB.Dialect == Postgres {
		return func() error { return tx.Run(ctx, `SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED`) }, nil
	}
	// SQLite can only list all violations, old ones included.
	const violations = `SELECT count(*) FROM pragma_foreign_key_check`
	old, err := Get[int64](ctx, tx, violations)
	return func() error {
		now, err := Get[int64](ctx, tx, violations)
		if err == nil && now > old {
			return errs.Reject(errors.New("a deferred FOREIGN KEY constraint failed"), errs.NoItem)
		}
		return err
	}, err
}
