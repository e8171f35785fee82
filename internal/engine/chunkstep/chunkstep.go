// Package chunkstep hides a chunk step's item types from the engine. The manager
// sees an [Input] that yields bytes, and a worker an [Output] that takes them.
package chunkstep

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/record/row"
)

// Typed is the part of a chunk step that depends on its item types.
type Typed[In, Out any] struct {
	Reader       chunk.Reader[In]
	Process      func(context.Context, In) (Out, error)
	Expand       func(context.Context, In) ([]Out, error)
	ProcessBatch func(context.Context, []In) ([]chunk.Result[Out], error)
	Writer       chunk.Writer[Out]
}

// Hook is one of a writer's optional methods, or nil.
type Hook func(context.Context, *chunk.Control) error

// Step is a chunk step without its types.
type Step struct {
	Name      string
	ChunkSize int
	SkipLimit string
	Rate      float64
	Open      func(context.Context) (func(), error)

	Input Input
	// ByPartitions returns the input of a reader that is a chunk.Partitioner. It is nil for any other.
	ByPartitions func() Input
	NewOutput    func() Output
	// Processes says that there is a user's processor, and External that the writer is
	// chunk.External. With either, a record may be slow.
	Processes, External bool
	// Batches says that the processor takes a chunk at a time.
	Batches bool
	// Rereads says that the reader is the user's own code, and so is called again if it asks for a retry.
	Rereads bool
	// HasUserReader and HasUserWriter say that it is of the user's own type, even if it
	// wraps one of Tranche's.
	HasUserReader, HasUserWriter bool
	// SkipWatcher is the writer, if it is one.
	SkipWatcher SkipWatcher
	WriterType  reflect.Type
	// Mask hides the job's secrets in an error that was taken out of a masked one.
	Mask func(error) error

	Check, Prepare, Resume, Checkpoint, Finish Hook
}

// Hooks returns the writer's optional methods, for wrapping. Any may be nil.
func (step *Step) Hooks() []*Hook {
	return []*Hook{&step.Check, &step.Prepare, &step.Resume, &step.Checkpoint, &step.Finish}
}

// Fill checks the typed part of a step, and adds it to step.
func (t Typed[In, Out]) Fill(step *Step) error {
	if err := t.validate(); err != nil {
		return err
	}
	decoder, _ := t.Reader.(chunk.Decoder[In])
	items, codecErr := codec.New[In]()
	if codecErr != nil && decoder == nil {
		return codecErr
	}
	transform, err := t.transform()
	if err != nil {
		return err
	}
	whole := input[In]{t.Reader, decoder != nil, items, codecErr}
	step.Input = whole
	if partitioner, ok := t.Reader.(chunk.Partitioner[In]); ok {
		step.ByPartitions = func() Input { return &namedPartitions[In]{input: whole, partitioner: partitioner} }
	}
	step.NewOutput = func() Output {
		plain := &output[In, Out]{decoder: decoder, codec: items, codecErr: codecErr, transform: transform, writer: t.Writer}
		if t.ProcessBatch != nil {
			return &batchOutput[In, Out]{output: plain, processBatch: t.ProcessBatch}
		}
		return plain
	}
	_, ofLines := any(t.Process).(func(context.Context, row.Line) (row.Line, error)) // which only Tranche can name
	step.Batches = t.ProcessBatch != nil
	step.Processes = t.Process != nil && !ofLines || t.Expand != nil || step.Batches
	_, step.External = t.Writer.(chunk.External)
	step.SkipWatcher, _ = t.Writer.(SkipWatcher)
	step.HasUserReader, step.HasUserWriter = !isBuiltIn(reflect.TypeOf(t.Reader)), IsUserWriter(t.Writer)
	step.Rereads = step.HasUserReader || reflect.TypeOf(t.Reader).Kind() == reflect.Func // which is source.Func
	step.WriterType, step.Mask = reflect.TypeOf(t.Writer), func(err error) error { return err }
	step.Check = hook(t.Writer, chunk.Checker.Check)
	step.Prepare = hook(t.Writer, chunk.Preparer.Prepare)
	step.Resume = hook(t.Writer, chunk.Resumer.Resume)
	step.Checkpoint = hook(t.Writer, chunk.Checkpointer.Checkpoint)
	step.Finish = hook(t.Writer, chunk.Finisher.Finish)
	return nil
}

// IsUserWriter reports whether a writer is of the user's own type.
func IsUserWriter[T any](writer chunk.Writer[T]) bool { return !isBuiltIn(reflect.TypeOf(writer)) }

// isBuiltIn compares packages, because a user's type that embeds one of Tranche's
// readers or writers has all its methods.
func isBuiltIn(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	module := path.Dir(reflect.TypeFor[chunk.Control]().PkgPath())
	within, isOurs := strings.CutPrefix(t.PkgPath(), module+"/")
	folder, _, _ := strings.Cut(within, "/")
	return isOurs && slices.Contains([]string{"source", "sink", "ext", "internal"}, folder)
}

func hook[Optional, W any](writer W, method func(Optional, context.Context, *chunk.Control) error) Hook {
	optional, ok := any(writer).(Optional)
	if !ok {
		return nil
	}
	return func(ctx context.Context, c *chunk.Control) error { return method(optional, ctx, c) }
}

func (t Typed[In, Out]) validate() error {
	switch {
	case t.Reader == nil:
		return errors.New("its Reader is required")
	case t.Writer == nil:
		return errors.New("its Writer is required")
	case t.Process != nil && t.Expand != nil:
		return errors.New("it has both Process and Expand; keep one")
	case t.ProcessBatch != nil && (t.Process != nil || t.Expand != nil):
		return errors.New("it has ProcessBatch as well as Process or Expand; keep one")
	}
	if err := checkReader(t.Reader); err != nil {
		return err
	}
	return CheckWriter(t.Writer)
}

// A transform appends the items that one record yields.
type transform[In, Out any] func(ctx context.Context, items []Out, record In) ([]Out, error)

func (t Typed[In, Out]) transform() (transform[In, Out], error) {
	switch {
	case t.ProcessBatch != nil:
		return nil, nil
	case t.Process != nil:
		return func(ctx context.Context, items []Out, record In) ([]Out, error) {
			item, err := t.Process(ctx, record)
			return append(items, item), err
		}, nil
	case t.Expand != nil:
		return func(ctx context.Context, items []Out, record In) ([]Out, error) {
			more, err := t.Expand(ctx, record)
			return append(items, more...), err
		}, nil
	}
	pass := transform[In, In](func(_ context.Context, items []In, record In) ([]In, error) { return append(items, record), nil })
	if same, ok := any(pass).(transform[In, Out]); ok {
		return same, nil
	}
	return nil, fmt.Errorf("it needs a Process function to turn %s into %s", reflect.TypeFor[In](), reflect.TypeFor[Out]())
}
