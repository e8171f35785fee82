package jobctx

import "context"

type piecesKey struct{}

// WithPieces tells writers that their transaction is written piece by piece, to
// find bad records, and so holds locks from one Write to the next.
func WithPieces(ctx context.Context) context.Context {
	return context.WithValue(ctx, piecesKey{}, true)
}

// InPieces reports whether the context is from WithPieces.
func InPieces(ctx context.Context) bool { return ctx.Value(piecesKey{}) != nil }
