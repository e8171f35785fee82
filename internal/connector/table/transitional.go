package table

import (
	"context"

	"github.com/jmoiron/sqlx"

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
