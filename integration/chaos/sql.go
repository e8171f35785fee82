package main

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// retryTimeout gets past the connections that a crash has left in the pool.
const retryTimeout = time.Minute

// write may run change again after it has committed.
func write(ctx context.Context, db *sqldb.DB, change func(context.Context, sqldb.Tx) error) error {
	_, err := sqldb.RetryFor(ctx, retryTimeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, db.Write(ctx, change) })
	return err
}

func query[T any](ctx context.Context, db *sqldb.DB, statement string, args ...any) ([]T, error) {
	return sqldb.RetryFor(ctx, retryTimeout, func(ctx context.Context) ([]T, error) {
		return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) ([]T, error) {
			return sqldb.Select[T](ctx, tx, statement, args...)
		})
	})
}

// queryRow is for an aggregate, which always has a row.
func queryRow[T any](ctx context.Context, db *sqldb.DB, statement string, args ...any) (row T, err error) {
	rows, err := query[T](ctx, db, statement, args...)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}
