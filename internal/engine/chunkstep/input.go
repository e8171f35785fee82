package chunkstep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
)

// Input is a step's reader.
type Input interface {
	// Ranged reports whether it reads ranges of keys.
	Ranged() bool
	// Fields lists the fields of its item type.
	Fields() []string
	// Read emits the records, or for a ranged reader those within keys. The
	// content of a typed item is its values of the given fields.
	Read(ctx context.Context, fields []string, keys chunk.Range, to Intake) error
	// ReadPartition emits the records of a partition that Read has emitted under header.
	// Each call needs a jobctx.ReaderLink of its own in ctx.
	ReadPartition(ctx context.Context, fields []string, header chunk.Header, p partition.Partition, to Records) error
}

// Intake takes what an Input reads on the manager.
type Intake interface {
	Records
	Partition(p partition.Partition) error
}

// Records takes records, and copies what it keeps.
type Records interface {
	// Record takes a record, the content by which it is recognised, and any key.
	Record(r wire.Record, content, key []byte) error
	Header(h chunk.Header) error
	Progress(done, total int64)
}

type input[T any] struct {
	reader   chunk.Reader[T]
	decodes  bool
	codec    codec.Codec[T]
	codecErr error
}

func (in input[T]) Ranged() bool {
	_, ranged := in.reader.(chunk.RangeReader[T])
	return ranged
}

func (input[T]) Fields() []string { return codec.Fields[T]() }

func (in input[T]) Read(ctx context.Context, fields []string, keys chunk.Range, to Intake) error {
	return in.feed(fields, in.Ranged(), to, func(feed *chunk.Feed[T]) error { return in.readRange(ctx, keys, feed) })
}

// ReadPartition calls the reader as Read does, and it finds out by [jobctx.Assigned].
func (in input[T]) ReadPartition(ctx context.Context, fields []string, header chunk.Header, p partition.Partition, to Records) error {
	if in.Ranged() == p.Counted() || !isBuiltIn(reflect.TypeOf(in.reader)) {
		return errs.Mark(partition.ErrUnreachable, errors.New("this worker's reader has no such partitions; deploy the manager's build"))
	}
	jobctx.From(ctx).Reader.Assignment = &partition.Assignment{Partition: p, Header: header}
	return in.feed(fields, in.Ranged(), to, func(feed *chunk.Feed[T]) error {
		return in.readRange(ctx, chunk.Range{After: p.After, Before: p.Before}, feed)
	})
}

func (in input[T]) readRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[T]) error {
	if ranges, ok := in.reader.(chunk.RangeReader[T]); ok {
		return ranges.ReadRange(ctx, keys, feed)
	}
	return in.reader.Read(ctx, feed)
}

// feed calls read with a feed that passes its records on.
func (in input[T]) feed(fields []string, ranged bool, to Records, read func(*chunk.Feed[T]) error) error {
	f := &feeder[T]{input: in, to: to, ranged: ranged, itemErr: in.codecErr}
	if f.itemErr == nil {
		f.canonicalizer, f.itemErr = codec.NewCanonicalizer[T](fields)
	}
	feed := &chunk.Feed[T]{
		Item:     func(item T) error { return f.keyed(nil, item) },
		Keyed:    f.keyed,
		Raw:      f.raw,
		Reject:   f.reject,
		Header:   func(h chunk.Header) error { return f.keepFirst(to.Header(h)) },
		Progress: to.Progress,
	}
	err := read(feed)
	if f.failure != nil {
		return f.failure
	}
	if _, transient := errors.AsType[*errs.Transient](err); errs.JudgesRecord(err) && !transient {
		return errs.Advise(err, "a reader that has returned cannot go on, so its error skips no record. "+
			"Pass a bad record on and have Process reject or filter it, or in a reader of your own give it to Feed.Reject")
	}
	return err
}

type feeder[T any] struct {
	input[T]
	to            Records
	ranged        bool
	canonicalizer codec.Canonicalizer[T]
	itemErr       error
	item          T
	encoded       bytes.Buffer
	content       []byte
	// failure is the first error that the reader was given. A reader that
	// ignores it must not end up with a hole in an input that looks complete.
	failure error
}

func (f *feeder[T]) keepFirst(err error) error {
	if f.failure == nil {
		f.failure = err
	}
	return f.failure
}

func (f *feeder[T]) emit(r wire.Record, content, key []byte) error {
	switch {
	case f.failure != nil:
		return f.failure
	case f.ranged && len(key) == 0:
		return f.keepFirst(errors.New("a RangeReader must give every record a key that is not empty, with Feed.Keyed or in Record.Key"))
	}
	return f.keepFirst(f.to.Record(r, content, key))
}

func (f *feeder[T]) keyed(key []byte, item T) (err error) {
	if f.itemErr != nil {
		return f.keepFirst(f.itemErr)
	}
	f.item = item
	f.encoded.Reset()
	if err = f.codec.Encode(&f.encoded, &f.item); err == nil {
		f.content, err = f.canonicalizer.Append(f.content[:0], &f.item)
	}
	if err != nil {
		return f.keepFirst(fmt.Errorf("cannot encode an item: %w", err))
	}
	return f.emit(wire.Record{Form: wire.Item, Bytes: f.encoded.Bytes()}, f.content, key)
}

func (f *feeder[T]) raw(r chunk.Record) error {
	if !f.decodes {
		return f.keepFirst(errors.New("the reader emits raw records but has no Decode method; if it wraps another reader, it must forward Decode"))
	}
	return f.emit(wire.Record{Form: wire.Raw, Line: r.Line, Bytes: r.Bytes}, r.Bytes, r.Key)
}

func (f *feeder[T]) reject(r chunk.Record, reason error) error {
	return f.emit(wire.Record{Form: wire.Unreadable, Line: r.Line, Bytes: r.Bytes, Reason: fmt.Sprint(reason)}, r.Bytes, r.Key)
}
