package chunkstep

import (
	"reflect"

	"github.com/tranche/tranche/chunk"
)

// A Wrapper is one of Tranche's own writers that passes items on to others.
type Wrapper interface {
	// WrapsUserWriter reports whether [IsUserWriter] holds for any of those.
	WrapsUserWriter() bool
}

// IsUserWriter reports whether a writer is of the user's own type, or is a [Wrapper] of one.
func IsUserWriter[T any](writer chunk.Writer[T]) bool {
	wrapper, wraps := writer.(Wrapper)
	return writer != nil && !isBuiltIn(reflect.TypeOf(writer)) || wraps && wrapper.WrapsUserWriter()
}
