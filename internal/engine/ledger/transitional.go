package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// Identity is replaced by sqldb.Identity.
//
//go:fix inline
type Identity = sqldb.Identity

// Trouble is replaced by Incident.
//
//go:fix inline
type Trouble = Incident

// Advance is replaced by Fold.
//
//go:fix inline
func Advance(ctx context.Context, tx sqldb.Tx, step *Step) error { return Fold(ctx, tx, step) }

// AddParcel is replaced by StoreLargeChunk.
//
//go:fix inline
func AddParcel(ctx context.Context, tx sqldb.Tx, step *Step, position int64, message []byte) error {
	return StoreLargeChunk(ctx, tx, step, position, message)
}

// Parcel is replaced by LargeChunk.
//
//go:fix inline
func (ref StepRef) Parcel(ctx context.Context, position int64) ([]byte, error) {
	return ref.LargeChunk(ctx, position)
}
