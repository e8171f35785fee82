package checkpoint

import (
	"cmp"
	"slices"
)

// A Span is a run of consecutive records of the input.
type Span struct {
	Start int64 `db:"position" json:"start,omitempty"`
	// Count is of positions. Vacant ones hold no record: a range of keys that a worker reads
	// is given more than it can need.
	Count  int64  `db:"records" json:"count,omitempty"`
	Vacant int64  `db:"vacant" json:"vacant,omitempty"`
	Digest Digest `db:"digest" json:"digest,omitempty,string"`
	// FirstKey and LastKey are set where the reader has keys.
	FirstKey []byte `db:"first_key" json:"first_key,omitempty"`
	LastKey  []byte `db:"last_key" json:"last_key,omitempty"`
}

// End is the position after the span's last record.
func (s Span) End() int64 { return s.Start + s.Count }

// Records counts the records in it.
func (s Span) Records() int64 { return s.Count - s.Vacant }

// Join returns s followed by next, which must start at its end.
func (s Span) Join(next Span) Span {
	if s.Count == 0 {
		return next
	}
	return Span{s.Start, s.Count + next.Count, s.Vacant + next.Vacant, s.Digest.Join(next.Digest, next.Records()), s.FirstKey, next.LastKey}
}

// A Checkpoint is the committed records that have no chunk row any more.
type Checkpoint struct {
	// Prefix runs from the start of the input to the watermark.
	Prefix Span `json:"prefix"`
	// Carried are the spans beyond it, in order, with a gap before each.
	Carried []Span `json:"carried,omitempty"`
}

// Watermark is the position before which every record is committed.
func (c Checkpoint) Watermark() int64 { return c.Prefix.Count }

// Records counts the committed records.
func (c Checkpoint) Records() int64 {
	total := c.Prefix.Records()
	for _, s := range c.Carried {
		total += s.Records()
	}
	return total
}

// VacantBefore counts the vacant positions of the spans that end by position.
func (c Checkpoint) VacantBefore(position int64) (vacant int64) {
	for _, s := range append([]Span{c.Prefix}, c.Carried...) {
		if s.End() <= position {
			vacant += s.Vacant
		}
	}
	return vacant
}

// FoldAll returns the checkpoint with all the spans folded in, which is safe only
// once their epoch is fenced. They must not overlap it or each other.
func (c Checkpoint) FoldAll(spans []Span) Checkpoint {
	all := slices.Concat(c.Carried, spans)
	slices.SortFunc(all, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := []Span{c.Prefix}
	for _, s := range all {
		if last := &merged[len(merged)-1]; last.End() == s.Start {
			*last = last.Join(s)
		} else {
			merged = append(merged, s)
		}
	}
	return Checkpoint{Prefix: merged[0], Carried: merged[1:]}
}

// Fold moves the watermark over the chunks and carried spans that adjoin it.
// Chunks beyond the new watermark are left out: while their epoch lasts,
// only their rows stop them from being written again.
func (c Checkpoint) Fold(chunks []Span) Checkpoint {
	prefix := c.FoldAll(chunks).Prefix
	beyond := slices.DeleteFunc(slices.Clone(c.Carried), func(s Span) bool { return s.Start < prefix.End() })
	return Checkpoint{Prefix: prefix, Carried: beyond}
}
