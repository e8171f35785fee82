package chunkstep

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/wire"
)

// A SkipWatcher is a writer that must know of the records that it does not write.
type SkipWatcher interface {
	// NoteSkipped is called in the chunk's transaction, after the writing. No skip limit
	// covers its errors, and one from [chunk.RejectItem] fails the job at that record.
	NoteSkipped(ctx context.Context, tx *sqlx.Tx, header chunk.Header, records []Skipped) error
}

// Skipped is a record that was filtered or rejected.
type Skipped struct {
	wire.Record
	Position int64
	Rejected bool
}
