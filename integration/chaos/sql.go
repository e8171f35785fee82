package main

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/database"
)

// retryTimeout gets past the connections that a crash has left in the pool.
const retryTimeout = time.Minute

// write may run change again after it has committed.
func write(ctx context.Context, db *database.DB, change func(context.Context, database.Tx) error) error {
	_, err := database.PersistFor(ctx, retryTimeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, db.Write(ctx, change) })
	return err
}

func query[T any](ctx context.Context, db *database.DB, statement string, args ...any) ([]T, error) {
	return database.PersistFor(ctx, retryTimeout, func(ctx context.Context) ([]T, error) {
		return database.View(ctx, db, func(ctx context.Context, tx database.Tx) ([]T, error) {
			return database.Select[T](ctx, tx, statement, args...)
		})
	})
}

// queryRow is for an aggregate, which always has a row.
func queryRow[T any](ctx context.Context, db *database.DB, statement string, args ...any) (row T, err error) {
	rows, err := query[T](ctx, db, statement, args...)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}
