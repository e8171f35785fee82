package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// RunCounted runs a statement on Tranche's own tables (see DB.Meta), and returns how
// many rows it changed.
func (tx Tx) RunCounted(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.ExecContext(Own(ctx), tx.DB.Meta(query), tx.DB.escapeText(query, args)...)
	if err != nil {
		return 0, err
	}
	changed, _ := result.RowsAffected() // DDL has no count
	return changed, nil
}

// Run is RunCounted for a caller that needs no count. It sends nothing if query is empty, as
// it is where a dialect has no need of it.
func (tx Tx) Run(ctx context.Context, query string, args ...any) error {
	if query == "" {
		return nil
	}
	_, err := tx.RunCounted(ctx, query, args...)
	return err
}

// Get scans the one row of a query on Tranche's own tables.
func Get[T any](ctx context.Context, tx Tx, query string, args ...any) (T, error) {
	var row T
	err := tx.GetContext(Own(ctx), &row, tx.DB.Meta(query), tx.DB.escapeText(query, args)...)
	return row, err
}

// Find is Get for a row that may not be there.
func Find[T any](ctx context.Context, tx Tx, query string, args ...any) (row T, found bool, err error) {
	row, err = Get[T](ctx, tx, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, false, nil
	}
	return row, err == nil, err
}

// Select scans all the rows of a query on Tranche's own tables.
func Select[T any](ctx context.Context, tx Tx, query string, args ...any) ([]T, error) {
	var rows []T
	err := tx.SelectContext(Own(ctx), &rows, tx.DB.Meta(query), tx.DB.escapeText(query, args)...)
	return rows, err
}

// RunShort is [Tx.Run] in a [DB.ShortTx] of its own.
func (db *DB) RunShort(ctx context.Context, query string, args ...any) error {
	return db.ShortTx(ctx, func(ctx context.Context, tx Tx) error { return tx.Queue(ctx, query, args...) })
}

// ViewRows is [Select] in a [View] of its own.
func ViewRows[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	return View(ctx, db, func(ctx context.Context, tx Tx) ([]T, error) { return Select[T](ctx, tx, query, args...) })
}

func (db *DB) escapeText(query string, args []any) []any {
	if escaper, ok := db.backend.(TextEscaper); ok && strings.Contains(query, "meta.") {
		return escaper.EscapeText(args)
	}
	return args
}
