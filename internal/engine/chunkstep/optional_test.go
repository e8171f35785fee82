package chunkstep

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/chunk"
)

type table[T any] struct{}

func (table[T]) Read(context.Context, *chunk.Feed[T]) error                   { return nil }
func (table[T]) ReadRange(context.Context, chunk.Range, *chunk.Feed[T]) error { return nil }

type ranger interface {
	chunk.Reader[int]
	chunk.RangeReader[int]
}

type (
	plain               struct{ table[int] }
	plainGeneric[T any] struct{ *table[T] }
	plainInterface      struct{ ranger }
	both                struct{ table[int] } //nolint:unused // the embedding is what is tested
	bothGeneric[T any]  struct{ table[T] }   //nolint:unused // the embedding is what is tested
	rangeOnly           struct{ readOnly }
	readOnly            struct{ table[int] }
	readByPointer       struct{ *table[int] }
	readGeneric[T any]  struct{ table[T] }
	readOverAnInterface struct{ ranger }
	embedsAnOverride    struct{ readOnly }
)

func (both) Read(context.Context, *chunk.Feed[int]) error                           { return nil }
func (*both) ReadRange(context.Context, chunk.Range, *chunk.Feed[int]) error        { return nil }
func (bothGeneric[T]) Read(context.Context, *chunk.Feed[T]) error                   { return nil }
func (bothGeneric[T]) ReadRange(context.Context, chunk.Range, *chunk.Feed[T]) error { return nil }
func (rangeOnly) ReadRange(context.Context, chunk.Range, *chunk.Feed[int]) error    { return nil }
func (readOnly) Read(context.Context, *chunk.Feed[int]) error                       { return nil }
func (*readByPointer) Read(context.Context, *chunk.Feed[int]) error                 { return nil }
func (readGeneric[T]) Read(context.Context, *chunk.Feed[T]) error                   { return nil }
func (readOverAnInterface) Read(context.Context, *chunk.Feed[int]) error            { return nil }

func TestAReadThatAnEmbeddedReadRangeHidesIsRefused(t *testing.T) {
	for _, reader := range []chunk.Reader[int]{
		table[int]{}, &table[int]{}, plain{}, &plain{}, plainGeneric[int]{}, plainInterface{}, struct{ plain }{}, &both{}, bothGeneric[int]{}, rangeOnly{},
	} {
		assert.NoError(t, checkReader(reader), "%T", reader)
	}
	for _, reader := range []chunk.Reader[int]{readOnly{}, &readOnly{}, &readByPointer{}, readGeneric[int]{}, readOverAnInterface{}, embedsAnOverride{}} {
		assert.ErrorContains(t, checkReader(reader), "override ReadRange too", "%T", reader)
	}
}
