package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// All gives each item to several writers, in order and in one transaction: an
// item that one rejects is written by none. None may be [chunk.External], and no two
// may have the same file.
type All[T any] []chunk.Writer[T]

// Write implements [chunk.Writer].
func (a All[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	for i, writer := range a {
		own := *batch
		own.Items = slices.Clone(batch.Items) // a writer may reorder them
		if err := writer.Write(jobctx.WithMember(ctx, memberSuffix(i)), &own); err != nil {
			return err
		}
	}
	return nil
}

func memberSuffix(i int) string { return "_" + strconv.Itoa(i+1) }

// forward calls an optional method of each writer that has it.
func forward[I, T any](ctx context.Context, a All[T], step *chunk.Control, method func(I, context.Context, *chunk.Control) error) error {
	for i, writer := range a {
		own := *step
		own.StepID += memberSuffix(i)
		if err := callOptional(jobctx.WithMember(ctx, memberSuffix(i)), writer, &own, method); err != nil {
			return err
		}
	}
	return nil
}

// Check implements [chunk.Checker].
func (a All[T]) Check(ctx context.Context, step *chunk.Control) error {
	if len(a) == 0 {
		return errs.Usage(errors.New("sink.All has no writers"))
	}
	for i, writer := range a {
		switch writer.(type) {
		case nil:
			return errs.Usage(fmt.Errorf("sink.All: writer %d is nil", i+1))
		case chunk.External:
			return errs.Usage(fmt.Errorf("sink.All: writer %d, a %T, works outside the transaction; give it a step of its own", i+1, writer))
		}
		if err := chunkstep.CheckWriter(writer); err != nil {
			return errs.Usage(fmt.Errorf("sink.All: writer %d: %w", i+1, err))
		}
	}
	return a.checkEach(ctx, step)
}

// checkEach lets the step start over only if no writer would get an item twice.
func (a All[T]) checkEach(ctx context.Context, step *chunk.Control) error {
	lost := 0
	err := forward(jobctx.WithTargets(ctx), a, step, func(checker chunk.Checker, ctx context.Context, step *chunk.Control) error {
		err := checker.Check(ctx, step)
		if errors.Is(err, chunk.ErrStartOver) {
			lost++
			return nil
		}
		return err
	})
	switch {
	case err != nil, lost == 0:
		return err
	case lost == len(a), step.Committed == 0:
		return chunk.ErrStartOver
	}
	return errs.Refuse(errs.Errorf(
		"one of the step's writers has lost its output, and starting over would repeat %d records in the others; %s", step.Committed, errs.StartAfresh))
}

// Prepare implements [chunk.Preparer].
func (a All[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	return forward(ctx, a, step, chunk.Preparer.Prepare)
}

// Resume implements [chunk.Resumer].
func (a All[T]) Resume(ctx context.Context, step *chunk.Control) error {
	return forward(ctx, a, step, chunk.Resumer.Resume)
}

// Checkpoint implements [chunk.Checkpointer].
func (a All[T]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	return forward(ctx, a, step, chunk.Checkpointer.Checkpoint)
}

// Finish implements [chunk.Finisher].
func (a All[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return forward(ctx, a, step, chunk.Finisher.Finish)
}
