// Package connector joins rows to the places that they are read from and written
// to. Each kind of place has a package below this one.
package connector

import (
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/record/row"
)

// A Sink writes rows exactly once. Write runs on the workers, and the other
// methods on the manager. A sink may also be a [chunk.Checkpointer].
type Sink interface {
	chunk.Writer[row.Line]
	chunk.Checker
	chunk.Preparer
	chunk.Resumer
	chunk.Finisher
}
