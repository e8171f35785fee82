package query

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

// ReadItems is replaced by Items.
func ReadItems[T any](ctx context.Context, source Source, keys chunk.Range, emit func(key []byte, item T) error) error {
	return Items(ctx, source, jobctx.From(ctx).DefaultDB, keys, emit)
}

// ReadLines is replaced by Lines.
func ReadLines(ctx context.Context, source Source, keys chunk.Range, start func([]row.Column) error, emit func(key []byte, line row.Line) error) error {
	return Lines(ctx, source, jobctx.From(ctx).DefaultDB, keys, start, emit)
}

// Probe is replaced by the function.
func (s Source) Probe(ctx context.Context) error { return Probe(ctx, s, jobctx.From(ctx).DefaultDB) }
