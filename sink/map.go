package sink

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
)

// Map returns a writer that converts each item for a writer of another type, so that
// the writers of an [All] or a [Route] may differ in theirs. It is otherwise that writer,
// with its optional methods and its guarantee.
//
// An error from convert rejects the record. It runs in the chunk's transaction, and may
// see an item again, so slow work and filtering belong in the step's Process.
func Map[In, Out any](convert func(In) (Out, error), to chunk.Writer[Out]) chunk.Writer[In] {
	m := mapper[In, Out]{convert, to}
	if isExternal(to) {
		return external[In]{m}
	}
	return m
}

type mapper[In, Out any] struct {
	convert func(In) (Out, error)
	to      chunk.Writer[Out]
}

func (m mapper[In, Out]) Write(ctx context.Context, batch *chunk.Batch[In]) (err error) {
	items := make([]Out, len(batch.Items))
	for i, item := range batch.Items {
		if items[i], err = m.convert(item); err != nil {
			return chunk.RejectItem(i, err)
		}
	}
	ctx, _ = letSettle[In](noteUserWriter(ctx, m.to), m.to)
	mapped := &chunk.Batch[Out]{Items: items, Tx: batch.Tx, Position: batch.Position, Key: batch.Key}
	err = m.to.Write(ctx, mapped)
	batch.Settled = mapped.Settled
	return err
}

func (m mapper[In, Out]) Check(ctx context.Context, step *chunk.Control) error {
	if m.convert == nil {
		return errs.Usage(fmt.Errorf("sink.Map: the function for its %T is nil", m.to))
	}
	if err := checkWrapped(m.to); err != nil {
		return errs.Usage(fmt.Errorf("sink.Map: its writer: %w", err))
	}
	return callOptional(ctx, m.to, step, chunk.Checker.Check)
}

func (m mapper[In, Out]) Prepare(ctx context.Context, step *chunk.Control) error {
	return callOptional(ctx, m.to, step, chunk.Preparer.Prepare)
}

func (m mapper[In, Out]) Resume(ctx context.Context, step *chunk.Control) error {
	return callOptional(ctx, m.to, step, chunk.Resumer.Resume)
}

func (m mapper[In, Out]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	return callOptional(ctx, m.to, step, chunk.Checkpointer.Checkpoint)
}

func (m mapper[In, Out]) Finish(ctx context.Context, step *chunk.Control) error {
	return callOptional(ctx, m.to, step, chunk.Finisher.Finish)
}
