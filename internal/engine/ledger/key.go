package ledger

import "github.com/zeebo/xxh3"

// keyOf hashes a name to a bigint. Keys are stored, and releases must agree on
// their advisory locks, so it can never change.
func keyOf(name string) int64 { return int64(xxh3.HashString(name) >> 1) }
