package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// Route returns a writer that gives each item to the writer of its key. The writers
// take their turns in the order of the keys, in one transaction, or else they are all
// [chunk.External]. An item whose key has no writer is rejected.
//
// A writer that gets no items still has its optional methods called: a [Truncate]
// empties its table, and a file is replaced by one with no items. The counts in their
// [chunk.Control] are those of the whole step.
//
// A launch is refused if two writers have the same file, or the same table unless both
// append. So is a restart with other keys, once records are committed.
func Route[T any, K cmp.Ordered](key func(T) K, writers map[K]chunk.Writer[T]) chunk.Writer[T] {
	r := router[T, K]{key: key, keys: slices.Sorted(maps.Keys(writers))}
	for _, k := range r.keys {
		r.writers, r.names = append(r.writers, writers[k]), append(r.names, quoteKey(k))
	}
	if slices.ContainsFunc(r.writers, isExternal[T]) {
		return external[T]{r}
	}
	return r
}

func quoteKey[K cmp.Ordered](key K) string { return strconv.Quote(fmt.Sprint(key)) }

// routeNames keeps the keys of a step's Route, as a writer finds what it has stored by
// its place among them.
const routeNames = chunk.Value[[]string](".routes")

// A router has a name and a writer at the index of each key.
type router[T any, K cmp.Ordered] struct {
	key     func(T) K
	keys    []K
	names   []string
	writers All[T]
}

func (r router[T, K]) WrapsUserWriter() bool {
	return slices.ContainsFunc(r.writers, chunkstep.IsUserWriter[T])
}

func (r router[T, K]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	if names, ok := routeNames.Get(ctx); ok && !slices.Equal(names, r.names) {
		return fmt.Errorf("sink.Route: the manager has the keys %s, and this worker %s; change the job's Version when they change", names, r.names)
	}
	shares := make([][]int, len(r.keys))
	for i, item := range batch.Items {
		key := r.key(item)
		route, found := slices.BinarySearch(r.keys, key)
		if !found {
			return chunk.RejectItem(i, fmt.Errorf("sink.Route has no writer for the key %s, only for %s", quoteKey(key), r.names))
		}
		shares[route] = append(shares[route], i)
	}
	for route, share := range shares {
		if err := writeShare(jobctx.WithMember(ctx, memberSuffix(route)), r.writers[route], batch, share); err != nil {
			return err
		}
	}
	return nil
}

// writeShare writes the batch's items that have the given indexes.
func writeShare[T any](ctx context.Context, to chunk.Writer[T], batch *chunk.Batch[T], share []int) error {
	if len(share) == 0 {
		return nil
	}
	own := &chunk.Batch[T]{
		Items: make([]T, len(share)), Tx: batch.Tx,
		Position: func(i int) int64 { return batch.Position(share[i]) },
		Key:      func(i int) string { return batch.Key(share[i]) },
	}
	for i, index := range share {
		own.Items[i] = batch.Items[index]
	}
	err := to.Write(ctx, own)
	switch rejection, ok := errors.AsType[*errs.Rejection](err); {
	case !ok || rejection.Item < 0:
		return err
	case rejection.Item >= len(share):
		return chunk.Reject(err)
	default:
		return chunk.RejectItem(share[rejection.Item], err)
	}
}

func (r router[T, K]) validate() error {
	if r.key == nil || len(r.writers) == 0 {
		return errors.New("sink.Route needs a function and at least one writer")
	}
	for i, writer := range r.writers {
		if err := checkWrapped(writer); err != nil {
			return fmt.Errorf("sink.Route: the writer of %s: %w", r.names[i], err)
		}
		if isExternal(writer) != isExternal(r.writers[0]) {
			return fmt.Errorf("sink.Route: of the writers of %s and %s, one works outside the transaction; give it a step of its own", r.names[0], r.names[i])
		}
	}
	return nil
}

func (r router[T, K]) Check(ctx context.Context, step *chunk.Control) error {
	if err := r.validate(); err != nil {
		return errs.Usage(err)
	}
	switch names, _ := routeNames.Get(ctx); {
	case !step.Prepared || slices.Equal(names, r.names):
		return r.writers.checkEach(jobctx.WithRoute(ctx), step)
	case step.Committed == 0:
		return chunk.ErrStartOver
	default:
		return errs.Refuse(fmt.Errorf("sink.Route: the keys have changed from %s to %s since %d records were committed; put that back, or start afresh with \"abandon\"",
			names, r.names, step.Committed))
	}
}

func (r router[T, K]) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := routeNames.Set(ctx, r.names); err != nil {
		return err
	}
	return r.writers.Prepare(jobctx.WithRoute(ctx), step)
}

func (r router[T, K]) Resume(ctx context.Context, step *chunk.Control) error {
	return r.writers.Resume(jobctx.WithRoute(ctx), step)
}

func (r router[T, K]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	return r.writers.Checkpoint(jobctx.WithRoute(ctx), step)
}

func (r router[T, K]) Finish(ctx context.Context, step *chunk.Control) error {
	return r.writers.Finish(jobctx.WithRoute(ctx), step)
}
