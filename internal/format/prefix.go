package format

import "github.com/zeebo/xxh3"

// A Prefix identifies a file's header and its first records. It is stored, so its
// definition can never change.
type Prefix struct {
	Records int64
	Digest  uint64
}

// HeaderPrefix is the prefix that has no records yet.
func HeaderPrefix(info Info) Prefix { return Prefix{Digest: xxh3.Hash(info.Header)} }

// With returns the prefix that is one record longer.
func (p Prefix) With(record []byte) Prefix {
	return Prefix{p.Records + 1, xxh3.HashSeed(record, p.Digest)}
}
