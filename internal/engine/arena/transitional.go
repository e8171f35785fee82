// Package arena is replaced by chunkstep.Arena and chunkstep.ArenaDecoder.
package arena

import (
	"context"

	"github.com/tranche/tranche/internal/engine/chunkstep"
)

// Arena is chunkstep.Arena.
//
//go:fix inline
type Arena = chunkstep.Arena

// From returns nil, which allocates. Implement chunkstep.ArenaDecoder instead.
func From(context.Context) *Arena { return nil }
