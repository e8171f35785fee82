// Package codec carries typed items over the wire, as CBOR, and hashes them for
// the ledger.
//
// It walks an item itself, and leaves to the CBOR library only the types that
// marshal themselves. The library's own walk changes data: it obeys omitempty,
// turns a pointer to a zero time into nil, and shifts a time whose zone offset
// has seconds.
package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/tranche/tranche/internal/record/row"
)

// Codec encodes and decodes items of one type.
type Codec[T any] struct {
	root *coder
}

// New returns a codec, unless a T could lose something on the way.
func New[T any]() (Codec[T], error) {
	if err := checkType(reflect.TypeFor[T](), "", map[reflect.Type]bool{}); err != nil {
		return Codec[T]{}, fmt.Errorf("items of type %s cannot be sent to workers: %w", reflect.TypeFor[T](), err)
	}
	s := coders{known: map[reflect.Type]*coder{}}
	var err error
	if s.marshaller, err = encoderOptions().EncMode(); err != nil {
		return Codec[T]{}, err
	}
	s.unmarshaller, err = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, TextUnmarshaler: cbor.TextUnmarshalerTextString}.DecMode()
	return Codec[T]{s.of(reflect.TypeFor[T]())}, err
}

// encoderOptions are deterministic, because idempotency keys are made from it.
func encoderOptions() cbor.EncOptions {
	return cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339Nano, TextMarshaler: cbor.TextMarshalerTextString}
}

// Encode appends the item to buffer.
func (c Codec[T]) Encode(buffer *bytes.Buffer, item *T) error {
	if line, ok := any(item).(*row.Line); ok && *line != nil {
		head := stream{data: buffer.AvailableBuffer()}
		head.put(binaryString, uint64(len(*line)))
		buffer.Write(append(head.data, *line...))
		return nil
	}
	s := stream{data: buffer.AvailableBuffer()}
	s.visit(c.root.write, reflect.ValueOf(item).Elem())
	buffer.Write(s.data)
	return s.err
}

// Decode reads an item. A row.Line, which nothing changes, shares encoded's memory.
func (c Codec[T]) Decode(encoded []byte) (item T, err error) {
	if line, ok := any(&item).(*row.Line); ok {
		s := stream{data: encoded}
		if *line = slices.Clip(s.takeString(binaryString)); s.expect(len(s.data) == 0) {
			return item, nil
		}
	}
	return c.decode(encoded)
}

func (c Codec[T]) decode(encoded []byte) (item T, err error) {
	s := stream{data: encoded}
	s.visit(c.root.read, reflect.ValueOf(&item).Elem())
	s.expect(len(s.data) == 0)
	return item, s.err
}
