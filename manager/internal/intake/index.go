package intake

import (
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
)

// Index is what it takes, besides its message, to describe a part of a chunk.
// Raw records without keys add nothing to it.
type Index struct {
	headerHash uint64
	// itemHashes are those of the typed items, whose content is not their bytes.
	itemHashes []uint64
	// keys are the records' keys in a row, and keyEnds where each ends.
	keys    []byte
	keyEnds []int
}

func (x *Index) add(e *entry) {
	if e.Form == wire.Item {
		x.itemHashes = append(x.itemHashes, e.hash)
	}
	if len(e.key) > 0 {
		x.keys = append(x.keys, e.key...)
		x.keyEnds = append(x.keyEnds, len(x.keys))
	}
}

func (x *Index) key(i int64) []byte {
	if i == 0 {
		return x.keys[:x.keyEnds[0]]
	}
	return x.keys[x.keyEnds[i-1]:x.keyEnds[i]]
}

// hashOf returns what a header adds to the hash of each record under it.
func hashOf(h chunk.Header) uint64 {
	if len(h.Bytes) == 0 {
		return 0
	}
	return xxh3.Hash(h.Bytes)
}

// Part returns the span that a chunk of count records from start would have had,
// or an empty one if they are not all in c.
func (c Chunk) Part(start, count int64) checkpoint.Span {
	if start < c.Span.Start || count < 1 || count > c.Span.End()-start {
		return checkpoint.Span{}
	}
	part, itemHashes := checkpoint.Span{Start: start, Count: count}, c.Index.itemHashes
	for position, record := range wire.Unseal(c.Message, c.Head).Records() {
		hash := xxh3.Hash(record.Bytes) ^ c.Index.headerHash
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
