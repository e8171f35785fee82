// Package named is replaced by sqldb.NumberParams.
package named

import "github.com/tranche/tranche/internal/sqldb"

// Compile is replaced by sqldb.NumberParams.
//
//go:fix inline
func Compile(statement string) (string, []string) { return sqldb.NumberParams(statement) }
