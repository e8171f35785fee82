// Package arena lends Tranche's own decoders memory that lasts for one attempt at
// a chunk. Using it again halves what a load leaves to the garbage collector.
package arena

import "context"

const (
	blockSize = 64 << 10
	// mostBlocks bounds what is kept. It is enough for two chunks of the usual size.
	mostBlocks = 32
)

// An Arena is for one goroutine. A nil one allocates.
type Arena struct {
	blocks [][]byte
	taken  int
}

// Take returns an empty slice with room for at least size bytes.
func (a *Arena) Take(size int) []byte {
	if a == nil || size > blockSize || a.taken == mostBlocks {
		return make([]byte, 0, max(size, blockSize))
	}
	if a.taken == len(a.blocks) {
		a.blocks = append(a.blocks, make([]byte, 0, blockSize))
	}
	a.taken++
	return a.blocks[a.taken-1]
}

// Reset takes everything back. Nothing that was lent may be used after it.
func (a *Arena) Reset() { a.taken = 0 }

type key struct{}

// With returns a context that carries a.
func With(ctx context.Context, a *Arena) context.Context { return context.WithValue(ctx, key{}, a) }

// From returns the context's arena, or nil.
func From(ctx context.Context) *Arena {
	a, _ := ctx.Value(key{}).(*Arena)
	return a
}
