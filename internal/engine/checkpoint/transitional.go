package checkpoint

// Absorb is FoldAll.
//
//go:fix inline
func (c Checkpoint) Absorb(spans []Span) Checkpoint { return c.FoldAll(spans) }

// Advance is Fold.
//
//go:fix inline
func (c Checkpoint) Advance(chunks []Span) Checkpoint { return c.Fold(chunks) }
