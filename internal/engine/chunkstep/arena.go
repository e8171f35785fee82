package chunkstep

import (
	"context"

	"github.com/tranche/tranche/chunk"
)

// An ArenaDecoder is one of Tranche's own decoders that builds its items in an
// [Arena], which halves what a load leaves to the garbage collector. A worker calls
// DecodeInto in place of Decode.
type ArenaDecoder[T any] interface {
	chunk.Decoder[T]
	DecodeInto(ctx context.Context, header chunk.Header, arena *Arena) (func(raw []byte) (T, error), error)
}

const (
	blockSize = 64 << 10
	// maxBlocks bounds what is kept. It is enough for two chunks of the usual size.
	maxBlocks = 32
)

// An Arena lends memory for the length of one attempt at a chunk, to one
// goroutine. A nil one allocates.
type Arena struct {
	blocks [][]byte
	taken  int
}

// Take returns an empty slice with room for at least size bytes.
func (a *Arena) Take(size int) []byte {
	if a == nil || size > blockSize || a.taken == maxBlocks {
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
