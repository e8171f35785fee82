package table

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// Table is replaced by sqldb.Table.
//
//go:fix inline
type Table = sqldb.Table

// Column is replaced by sqldb.Column.
//
//go:fix inline
type Column = sqldb.Column

// Describe is replaced by sqldb.Tx.Describe.
func Describe(ctx context.Context, tx *sqlx.Tx, name string) (*Table, error) {
	return sqldb.Describe(ctx, sqldb.DialectOf(tx), tx, name)
}

// Canonical is replaced by the dialect's CanonicalName.
func Canonical(ctx context.Context, tx *sqlx.Tx, name string) (string, error) {
	own, err := sqldb.TxOf(tx)
	if err != nil {
		return "", err
	}
	return own.DB.Dialect.CanonicalName(ctx, own, name)
}

// WithDetail is replaced by sqldb.WithDetail.
//
//go:fix inline
func WithDetail(err error) error { return sqldb.WithDetail(err) }

// WithAdvice is replaced by sqldb.WithAdvice.
//
//go:fix inline
func WithAdvice(err error) error { return sqldb.WithAdvice(err) }

// Shifted is replaced by sqldb.Shift.
//
//go:fix inline
func Shifted(column string, moves []chunk.Move) string { return sqldb.ShiftOf(moves).Moved(column) }
