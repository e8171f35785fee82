package sink

import (
	"context"
	"errors"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/errs"
)

// Text writes a file of your own making, such as a report or lines of fixed width: a
// header, each item's text in the input's order, and a footer. It adds nothing to them,
// not even line ends. The file is written and put in place as a [File] is.
type Text[T any] struct {
	// Path is as in [File]. Required.
	Path string
	// Render returns an item's text, on a worker. An error rejects the record. Required.
	Render func(item T) (string, error)
	// Sums returns what an item adds to the sums of those names, on a worker. They
	// are stored among the step's values, so the names should be few.
	Sums func(item T) map[string]int64
	// Header and Footer return what stands before and after the items. Both are called
	// on the manager when all are written, perhaps more than once, with the count and
	// the sums of just the items in the file. An error fails the job.
	Header, Footer func(ctx context.Context, count int64, sums map[string]int64) (string, error)
}

func (t Text[T]) writer() file.Writer {
	return file.Writer{Path: t.Path, Frame: &file.Frame{Header: t.Header, Footer: t.Footer}}
}

// Write implements [chunk.Writer].
func (t Text[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	return file.StageText(ctx, batch, func(item T) (rendered file.TextItem, err error) {
		text, err := t.Render(item)
		if rendered.Text = []byte(text); err == nil && t.Sums != nil {
			rendered.Sums = t.Sums(item)
		}
		return rendered, err
	})
}

// Check implements [chunk.Checker].
func (t Text[T]) Check(ctx context.Context, step *chunk.Control) error {
	if t.Render == nil {
		return errs.Usage(errors.New("sink.Text: Render is required"))
	}
	return t.writer().Check(ctx, step)
}

// Prepare implements [chunk.Preparer].
func (t Text[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	return t.writer().Prepare(ctx, step)
}

// Resume implements [chunk.Resumer].
func (t Text[T]) Resume(ctx context.Context, step *chunk.Control) error {
	return t.writer().Resume(ctx, step)
}

// Checkpoint implements [chunk.Checkpointer].
func (t Text[T]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	return t.writer().Checkpoint(ctx, step)
}

// Finish implements [chunk.Finisher].
func (t Text[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return t.writer().Finish(ctx, step)
}
