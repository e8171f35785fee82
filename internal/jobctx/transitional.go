package jobctx

import (
	"context"
)

// IsWrapped is InsideUserWriter.
//
//go:fix inline
func IsWrapped(ctx context.Context) bool { return InsideUserWriter(ctx) }

// SharesStep is MayHaveOtherWriters.
//
//go:fix inline
func SharesStep(ctx context.Context) bool { return MayHaveOtherWriters(ctx) }

// WithPieces is replaced by the transaction's flag.
func WithPieces(ctx context.Context) context.Context {
	s := From(ctx)
	s.pieces = true
	return With(ctx, s)
}

// InPieces is replaced by the transaction's flag.
func InPieces(ctx context.Context) bool { return From(ctx).pieces }

// MetaSchema is replaced by sqldb.TxOf(tx).DB.MetaSchema.
func MetaSchema(ctx context.Context) string {
	if target := From(ctx).DefaultDB; target != nil {
		return target.MetaSchema
	}
	return ""
}
