package sqldb

import (
	"context"
	"time"
)

// View runs a short read-only transaction for its result.
func View[T any](ctx context.Context, db *DB, fn func(context.Context, Tx) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	err = db.Read(ctx, func(ctx context.Context, tx Tx) error {
		result, err = fn(ctx, tx)
		return err
	})
	return result, err
}

// ShortTx is Write for a short transaction on Tranche's own tables. If this
// process freezes in the middle, the server ends it and frees its locks.
func (db *DB) ShortTx(ctx context.Context, fn func(context.Context, Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return db.Write(ctx, func(ctx context.Context, tx Tx) error {
		if db.Dialect == Postgres {
			if err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5s'`); err != nil {
				return err
			}
		}
		return fn(ctx, tx)
	})
}

// RetryFor is Retry for a call with a result. It starts no call after
// patience has run out, but lets a running one go on until ctx ends.
func RetryFor[T any](ctx context.Context, patience time.Duration, fn func(context.Context) (T, error)) (result T, err error) {
	retrying, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = Retry(retrying, func() error {
		result, err = fn(ctx)
		return err
	})
	return result, err
}
