package chunkstep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
)

// Output turns records into items, holds them, and writes them. One goroutine
// uses it at a time.
type Output interface {
	// SetHeader says that the records which follow come under the header.
	SetHeader(ctx context.Context, header chunk.Header) error
	// ProcessBatch, in a step that Batches, processes the chunk whose records Add is about
	// to be given. If it is called again before Reset, it drops the items, and keeps the
	// verdicts that are not transient.
	ProcessBatch(ctx context.Context, c wire.Chunk, transient func(error) bool) error
	// Add decodes and processes a record, and returns how many items it yielded.
	Add(ctx context.Context, r wire.Record) (items int, phase tally.Phase, err error)
	// Write hands items [from, to) to the writer.
	Write(ctx context.Context, from, to int, info BatchInfo) error
	// Reset drops the items, and keeps their memory for another attempt.
	Reset()
}

// BatchInfo is all of a chunk.Batch but its items.
type BatchInfo struct {
	Tx       *sqlx.Tx
	Position func(i int) int64
	Key      func(i int) string
	// Settled, unless it is nil, receives what the writer has left in the batch.
	Settled *int
}

// A ProcessingDecoder is one of Tranche's own decoders that does a processor's work too.
// A worker calls DecodeAndProcess in place of Decode.
type ProcessingDecoder[T any] interface {
	DecodeAndProcess(ctx context.Context, header chunk.Header, arena *Arena) (ProcessRaw[T], error)
}

// A ProcessRaw turns the record that starts at line into an item. If it fails, it says in
// which phase, and the error is as a decoder's or a processor's would be.
type ProcessRaw[T any] func(raw []byte, line int64) (T, tally.Phase, error)

type output[In, Out any] struct {
	decoder   chunk.Decoder[In]
	codec     codec.Codec[In]
	codecErr  error
	transform transform[In, Out]
	writer    chunk.Writer[Out]

	parse   func([]byte) (In, error)
	process ProcessRaw[Out]
	items   []Out
	arena   Arena
}

func (o *output[In, Out]) SetHeader(ctx context.Context, header chunk.Header) (err error) {
	switch decoder := o.decoder.(type) {
	case nil:
	case ArenaDecoder[In]:
		o.parse, err = decoder.DecodeInto(ctx, header, &o.arena)
	case ProcessingDecoder[Out]:
		o.process, err = decoder.DecodeAndProcess(ctx, header, &o.arena)
	default:
		o.parse, err = decoder.Decode(ctx, header)
	}
	return err
}

func (*output[In, Out]) ProcessBatch(context.Context, wire.Chunk, func(error) bool) error { return nil }

func (o *output[In, Out]) Add(ctx context.Context, r wire.Record) (int, tally.Phase, error) {
	if r.Form == wire.Raw && o.process != nil {
		return o.addProcessed(r)
	}
	record, err := o.decode(r)
	if err != nil {
		return 0, tally.Read, err
	}
	before := len(o.items)
	items, err := o.transform(ctx, o.items, record)
	if err != nil {
		return 0, tally.Process, err
	}
	o.items = items
	return len(items) - before, tally.Process, nil
}

func (o *output[In, Out]) addProcessed(r wire.Record) (int, tally.Phase, error) {
	item, phase, err := o.process(r.Bytes, r.Line)
	switch {
	case err == nil:
		o.items = append(o.items, item)
		return 1, phase, nil
	case phase == tally.Read:
		err = errs.Reject(err, errs.NoItem)
	}
	return 0, phase, err
}

func (o *output[In, Out]) decode(r wire.Record) (record In, err error) {
	switch {
	case r.Form == wire.Unreadable:
		return record, errs.Reject(errors.New(r.Reason), errs.NoItem)
	case r.Form == wire.Raw && o.parse != nil:
		record, err = o.parse(r.Bytes)
		return record, errs.Reject(err, errs.NoItem)
	case r.Form == wire.Raw || o.codecErr != nil:
		err = errors.New("it is in a form that this step's reader does not send")
	default:
		record, err = o.codec.Decode(r.Bytes)
	}
	if err != nil { // not the record's fault
		return record, fmt.Errorf("cannot decode the record: %w; if the manager and this worker are different builds, change the job's Version", err)
	}
	return record, nil
}

func (o *output[In, Out]) Reset() {
	clear(o.items)
	o.items, o.parse, o.process = o.items[:0], nil, nil
	o.arena.Reset()
}

func (o *output[In, Out]) Write(ctx context.Context, from, to int, f BatchInfo) error {
	// A copy, because the writer may keep it, or reorder it and be called again.
	items := slices.Clone(o.items[from:to])
	batch := &chunk.Batch[Out]{Items: items, Tx: f.Tx, Position: f.Position, Key: f.Key}
	err := o.writer.Write(ctx, batch)
	if f.Settled != nil {
		*f.Settled = batch.Settled
	}
	return err
}
