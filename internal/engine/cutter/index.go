package cutter

import (
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
)

// Index is what it takes, besides its message, to describe a part of a chunk.
// Raw records without keys add nothing to it.
type Index struct {
	hasher Hasher
	// itemHashes are those of the typed items, whose content is not their bytes.
	itemHashes []uint64
	// keys are the records' keys in a row, and keyEnds where each ends.
	keys    []byte
	keyEnds []int
}

func (x *Index) add(e *Entry) {
	if e.Form == wire.Item {
		x.itemHashes = append(x.itemHashes, e.Hash)
	}
	if len(e.Key) > 0 {
		x.keys = append(x.keys, e.Key...)
		x.keyEnds = append(x.keyEnds, len(x.keys))
	}
}

func (x *Index) key(i int64) []byte {
	if i == 0 {
		return x.keys[:x.keyEnds[0]]
	}
	return x.keys[x.keyEnds[i-1]:x.keyEnds[i]]
}

// A Hasher hashes the records under one header. The header goes into each hash, so that
// a changed header shows as changed records.
type Hasher uint64

// HasherFor returns the hasher of the records under h.
func HasherFor(h chunk.Header) Hasher {
	if len(h.Bytes) == 0 {
		return 0
	}
	return Hasher(xxh3.Hash(h.Bytes))
}

// Hash returns what a record adds to a checkpoint.Digest.
func (h Hasher) Hash(content []byte) uint64 { return xxh3.Hash(content) ^ uint64(h) }

// Part returns the span that a chunk of count records from start would have had,
// or an empty one if they are not all in c.
func (c Chunk) Part(start, count int64) checkpoint.Span {
	if start < c.Span.Start || count < 1 || count > c.Span.End()-start {
		return checkpoint.Span{}
	}
	part, itemHashes := checkpoint.Span{Start: start, Count: count}, c.Index.itemHashes
	for position, record := range wire.Unseal(c.Message, c.Head).Records() {
		hash := c.Index.hasher.Hash(record.Bytes)
		if record.Form == wire.Item {
			hash, itemHashes = itemHashes[0], itemHashes[1:]
		}
		if position >= part.End() {
			break
		}
		if position >= start {
			part.Digest = part.Digest.Append(hash)
		}
	}
	if int64(len(c.Index.keyEnds)) == c.Span.Count { // only a keyed reader gives every record one
		part.FirstKey, part.LastKey = c.Index.key(start-c.Span.Start), c.Index.key(part.End()-1-c.Span.Start)
	}
	return part
}
