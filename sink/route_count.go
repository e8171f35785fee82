package sink

import (
	"context"
	"math"
	"strconv"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/jobctx"
)

// counted tells a route's writer how many items it has had, which the step's counts cannot. A
// table needs that to know that it has lost rows. Each batch leaves its size in a part, as
// chunks would wait for each other at one counter, and checkpoints add those up.
type counted[T any] struct{ to chunk.Writer[T] }

const routeCountValue = chunk.Value[routeCount](".routeCount")

// routeCount is stored, so fields may be added but not changed.
type routeCount struct {
	parts.Stage
	// Items leaves out those of the parts that are still there.
	Items int64 `json:"items"`
}

// plusParts returns the count with that of the parts before a position.
func (c routeCount) plusParts(ctx context.Context, step *chunk.Control, before int64) (routeCount, error) {
	err := c.Visit(ctx, step.Tx, 0, before, func(_ int64, body []byte) error {
		items, err := strconv.ParseInt(string(body), 10, 64)
		c.Items += items
		return err
	})
	return c, err
}

// callCounted is callOptional with the count of all the committed items.
func callCounted[I, T any](ctx context.Context, to chunk.Writer[T], step *chunk.Control, method func(I, context.Context, *chunk.Control) error) (err error) {
	count, prepared := routeCountValue.Get(ctx)
	if prepared {
		if count, err = count.plusParts(ctx, step, math.MaxInt64); err != nil {
			return err
		}
	}
	return callOptional(jobctx.WithRoutedItems(ctx, count.Items), to, step, method)
}

func (c counted[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	size := strconv.Itoa(len(batch.Items))
	count, prepared := routeCountValue.Get(ctx)
	if err := c.to.Write(ctx, batch); err != nil || !prepared || batch.Tx == nil {
		return err
	}
	return count.Insert(ctx, batch.Tx, []parts.Run{{Position: batch.Position(0)}}, func(parts.Run) []byte { return []byte(size) })
}

func (c counted[T]) Check(ctx context.Context, step *chunk.Control) error {
	return callCounted(ctx, c.to, step, chunk.Checker.Check)
}

func (c counted[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	count := routeCount{Stage: parts.StageOf(step)}
	count.StepID += "_0" // which is no writer's
	if err := routeCountValue.Set(ctx, count); err != nil {
		return err
	}
	return callCounted(ctx, c.to, step, chunk.Preparer.Prepare)
}

// Resume adds up all the parts, as an edit of the input may give their positions to other records.
func (c counted[T]) Resume(ctx context.Context, step *chunk.Control) error {
	if err := addUpParts(ctx, step, math.MaxInt64); err != nil {
		return err
	}
	return callCounted(ctx, c.to, step, chunk.Resumer.Resume)
}

func (c counted[T]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	if err := addUpParts(ctx, step, step.Watermark); err != nil {
		return err
	}
	return callCounted(ctx, c.to, step, chunk.Checkpointer.Checkpoint)
}

func (c counted[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return callCounted(ctx, c.to, step, chunk.Finisher.Finish)
}

// addUpParts moves the sizes before a position, where no chunk may still commit, to the stored count.
func addUpParts(ctx context.Context, step *chunk.Control, before int64) error {
	count, _ := routeCountValue.Get(ctx) // the router has seen that it is prepared
	count, err := count.plusParts(ctx, step, before)
	if err != nil {
		return err
	}
	if err := count.DeleteBefore(ctx, step.Tx, before); err != nil {
		return err
	}
	return routeCountValue.Set(ctx, count)
}
