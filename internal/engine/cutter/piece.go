package cutter

import (
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
)

// A Piece is consecutive records that a worker has read of a partition. Only the final one
// may have none.
type Piece struct {
	Chunk
	Final bool
}

// UsedUp reports whether the records from a position on are in later pieces.
func (p Piece) UsedUp(from int64) bool { return !p.Final && from >= p.Span.End() }

// PartOf returns at most limit records of the partition whole, from a position that follows
// the key after. At the partition's ends a part is widened, so that neighbours adjoin in
// both their positions and their keys.
func (p Piece) PartOf(whole wire.Head, from int64, after []byte, limit int64) (part wire.Chunk) {
	if rest := p.Span.End() - from; rest > 0 {
		part = wire.Unseal(p.Message, p.Head)
		if count := min(limit, rest); count < p.Span.Count {
			part = part.Slice(p.Part(from, count))
		}
	} else {
		part.Section, part.Span = whole.Section, checkpoint.Span{Start: from, LastKey: after}
	}
	part.ID = whole.ID
	span := &part.Span
	if span.Start == whole.Span.Start {
		span.FirstKey = whole.Span.FirstKey
	}
	if p.Final && span.End() >= p.Span.End() {
		span.Vacant = whole.Span.End() - span.End()
		span.Count += span.Vacant
		if last := whole.Partition.LastKey; last != nil {
			span.LastKey = last
		}
	}
	return part
}
