// Package codec carries typed items over the wire, as CBOR, and hashes them for
// the ledger.
package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

// Codec encodes and decodes items of one type.
type Codec[T any] struct {
	encoder cbor.UserBufferEncMode
	decoder cbor.DecMode
}

// New returns a codec, unless a T could lose something on the way.
func New[T any]() (Codec[T], error) {
	if err := checkType(reflect.TypeFor[T](), "", map[reflect.Type]bool{}); err != nil {
		return Codec[T]{}, fmt.Errorf("items of type %s cannot be sent to workers: %w", reflect.TypeFor[T](), err)
	}
	encoder, err := encoderOptions().UserBufferEncMode()
	if err != nil {
		return Codec[T]{}, err
	}
	decoder, err := cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		TextUnmarshaler:  cbor.TextUnmarshalerTextString,
		MaxNestedLevels:  256,
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
		// A worker built without a field must not drop it in silence.
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode()
	return Codec[T]{encoder, decoder}, err
}

// encoderOptions are deterministic, because idempotency keys are made from it.
func encoderOptions() cbor.EncOptions {
	return cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339Nano, TextMarshaler: cbor.TextMarshalerTextString}
}

// Encode appends the item to buffer.
func (c Codec[T]) Encode(buffer *bytes.Buffer, item *T) error {
	return c.encoder.MarshalToBuffer(item, buffer)
}

// Decode reads an item.
func (c Codec[T]) Decode(encoded []byte) (item T, err error) {
	err = c.decoder.Unmarshal(encoded, &item)
	return item, err
}
