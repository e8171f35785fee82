package sqldb

import "github.com/jmoiron/sqlx"

// Turns is replaced by BulkLimiter.
//
//go:fix inline
type Turns = BulkLimiter

// DialectOf is replaced by TxOf.
func DialectOf(tx *sqlx.Tx) Dialect {
	own, _ := TxOf(tx)
	return own.DB.Dialect
}
