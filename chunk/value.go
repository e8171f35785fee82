package chunk

import (
	"context"

	"github.com/tranche/tranche/internal/jobctx"
)

// A Value names an entry of the execution context, which carries small things
// from one step to the later ones and from the manager to the workers:
//
//	const total = chunk.Value[int64]("total")
//
// Entries are stored as JSON and survive restarts. A name that starts with a
// dot is private to its step.
type Value[T any] string

// Set stores the entry with the step's next transaction. It works on the
// manager: in a task, in a writer's optional methods, and in a reader until it
// emits its first record. Elsewhere, as in a hook or on a worker, it fails. A
// step's entries may take up 1 MiB.
func (v Value[T]) Set(ctx context.Context, value T) error {
	return jobctx.Set(ctx, string(v), value)
}

// Get returns the entry, and false if there is none that decodes as a T.
// Goroutines share the result, so it must not be changed.
func (v Value[T]) Get(ctx context.Context) (T, bool) {
	return jobctx.Get[T](ctx, string(v))
}
