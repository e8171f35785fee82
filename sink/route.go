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
		r.names, r.writers, r.All = append(r.names, quoteKey(k)), append(r.writers, writers[k]), append(r.All, counted[T]{writers[k]})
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
	writers []chunk.Writer[T]
	// All has each writer as it is called, and forwards the optional methods.
	All[T]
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
	return r.writeShares(ctx, batch, shares)
}

// writeShares gives each writer the items that have the indexes in its share. If an external one
// names what it rejects, the next are given the items before the first that it has not settled.
func (r router[T, K]) writeShares(ctx context.Context, batch *chunk.Batch[T], shares [][]int) error {
	var rejections []error
	settled := len(batch.Items)
	for route, share := range shares {
		end, _ := slices.BinarySearch(share, settled)
		if share = share[:end]; len(share) == 0 {
			continue
		}
		own := partOf(batch, share)
		inner, settles := letSettle[T](jobctx.WithMember(ctx, memberSuffix(route)), r.writers[route])
		err := r.All[route].Write(inner, own)
		if err == nil {
			continue
		}
		_, allNamed := errs.NamedRejections(err, len(share))
		if err = renumber(err, share); !settles || !allNamed || own.Settled < 0 || own.Settled > len(share) {
			return err
		}
		if rejections = append(rejections, err); own.Settled < len(share) {
			settled = share[own.Settled]
		}
	}
	if len(rejections) > 0 {
		batch.Settled = settled
	}
	return errors.Join(rejections...)
}

// partOf returns a batch of the items that have the given indexes.
func partOf[T any](batch *chunk.Batch[T], share []int) *chunk.Batch[T] {
	part := &chunk.Batch[T]{
		Items: make([]T, len(share)), Tx: batch.Tx,
		Position: func(i int) int64 { return batch.Position(share[i]) },
		Key:      func(i int) string { return batch.Key(share[i]) },
	}
	for i, index := range share {
		part.Items[i] = batch.Items[index]
	}
	return part
}

// renumber makes the error of a share name its items as the whole batch does.
func renumber(err error, share []int) error {
	named, only := errs.NamedRejections(err, len(share))
	switch {
	case len(named) == 0:
		return err
	case len(named) == 1 || !only: // the outer index hides any others
		return chunk.RejectItem(share[named[0].Item], err)
	}
	all := make([]error, len(named))
	for i, rejection := range named {
		all[i] = chunk.RejectItem(share[rejection.Item], rejection)
	}
	return errors.Join(all...)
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
		return r.checkEach(ctx, step)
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
	return r.All.Prepare(ctx, step)
}
