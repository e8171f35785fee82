package sink

import (
	"context"
	"errors"
	"reflect"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/jobctx"
)

// A wrapper passes items on to other writers, and has every optional method of theirs.
type wrapper[T any] interface {
	chunk.Writer[T]
	chunk.Checker
	chunk.Preparer
	chunk.Resumer
	chunk.Checkpointer
	chunk.Finisher
}

// external is a wrapper around writers that are [chunk.External].
type external[T any] struct{ wrapper[T] }

func (external[T]) External() {}

func isExternal[T any](writer chunk.Writer[T]) bool {
	_, is := writer.(chunk.External)
	return is
}

// letSettle returns the context for a writer within a wrapper of T, and whether that wrapper
// may set Batch.Settled. If so, the inner writer may too.
func letSettle[T, Inner any](ctx context.Context, inner chunk.Writer[Inner]) (context.Context, bool) {
	scope := jobctx.From(ctx)
	if scope.StepWriter != reflect.TypeFor[external[T]]() {
		return ctx, false
	}
	scope.StepWriter = reflect.TypeOf(inner)
	return jobctx.With(ctx, scope), true
}

// noteUserWriter tells a table within a writer of the user's that it cannot take records back.
func noteUserWriter[T any](ctx context.Context, writer chunk.Writer[T]) context.Context {
	if chunkstep.IsUserWriter(writer) {
		return jobctx.WithUserWriter(ctx)
	}
	return ctx
}

func checkWrapped[T any](writer chunk.Writer[T]) error {
	if writer == nil {
		return errors.New("it is nil")
	}
	return chunkstep.CheckWriter(writer)
}

// callOptional calls an optional method, if the writer has it.
func callOptional[I, T any](ctx context.Context, writer chunk.Writer[T], step *chunk.Control, method func(I, context.Context, *chunk.Control) error) error {
	if optional, ok := writer.(I); ok {
		return method(optional, noteUserWriter(ctx, writer), step)
	}
	return nil
}
