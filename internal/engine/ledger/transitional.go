package ledger

import "github.com/tranche/tranche/internal/sqldb"

// Identity is replaced by sqldb.Identity.
//
//go:fix inline
type Identity = sqldb.Identity
