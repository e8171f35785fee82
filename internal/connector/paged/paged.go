// Package paged reads a service by its cursors. Each item's key says where to go on, and
// has a digest of all the items so far, so a page that comes back otherwise is noticed.
package paged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// ErrExpired is source.ErrCursorExpired.
var ErrExpired = errors.New("the cursor has expired")

// Source is source.Pages, which documents it.
type Source[T any] struct {
	Fetch   func(ctx context.Context, cursor string) (items []T, next string, err error)
	ID      func(item T) string
	Timeout time.Duration
}

// reading is one call of Read.
type reading[T any] struct {
	Source[T]
	canonicalizer codec.Canonicalizer[T]
	emit          func(key []byte, item T) error
	// done is the items that are committed or emitted. until is the key of the committed
	// item that ends a gap, or zero.
	done  prefix
	until key

	buffer []byte
}

// Read emits the items within keys.
func (s Source[T]) Read(ctx context.Context, keys chunk.Range, emit func(key []byte, item T) error) error {
	after, afterErr := parseKey(keys.After)
	until, untilErr := parseKey(keys.Before)
	canonicalizer, err := codec.NewCanonicalizer[T](codec.Fields[T]())
	if err := cmp.Or(afterErr, untilErr, err); err != nil {
		return err
	}
	r := &reading[T]{Source: s, canonicalizer: canonicalizer, emit: emit, done: after.through, until: until}
	if jobctx.HasLooped(ctx) { // only a reading from the first page knows every cursor
		after.resume = bookmark{}
	}
	err = r.readFrom(ctx, after.resume)
	for expiredAt := int64(-1); errors.Is(err, ErrExpired) && ctx.Err() == nil; err = r.readFrom(ctx, bookmark{}) {
		if r.done.Items == expiredAt {
			return errs.Advise(err, "that happened again with no new item read, so the service's cursors must last longer")
		}
		expiredAt = r.done.Items
		jobctx.Logger(ctx).WarnContext(ctx, "a cursor has expired; fetching from the first page, past the items that were read", "items", r.done.Items)
	}
	return err
}

func (r *reading[T]) readFrom(ctx context.Context, page bookmark) error {
	first, cursors := page, map[uint64]bool{}
	for _, hash := range page.Trail {
		cursors[hash] = true
	}
	for stored := page.cursor != ""; !page.End && !r.reachedGapEnd(page.Preceding); stored = false {
		items, cursor, err := r.fetch(ctx, page.cursor)
		if err != nil {
			return explain(err, page, stored)
		}
		hash := xxh3.HashString(cursor)
		if cursors[hash] {
			if link := jobctx.From(ctx).Reader; link != nil {
				link.Looped.Store(true)
			}
			return looped(page, first, hash)
		}
		cursors[hash] = true
		if page, err = r.take(ctx, page, items, cursor); err != nil {
			return err
		}
	}
	if page.Preceding.Items < r.done.Items || r.until.through.Items > 0 && page.Preceding != r.until.before {
		return r.changed(max(r.done.Items, r.until.before.Items))
	}
	return nil
}

func (r *reading[T]) reachedGapEnd(at prefix) bool { return at.Items+1 == r.until.through.Items }

// take emits the page's items that are wanted, and returns where it has come to.
func (r *reading[T]) take(ctx context.Context, page bookmark, items []T, nextCursor string) (bookmark, error) {
	k := key{through: page.Preceding, resume: page}
	for i := range items {
		hash, err := r.hash(&items[i])
		if err != nil {
			return page, err
		}
		k.before, k.through = k.through, prefix{k.through.Items + 1, k.through.Digest.Append(hash)}
		if i == len(items)-1 {
			k.resume = page.following(nextCursor, k.through)
		}
		switch n := k.through.Items; {
		case n == r.done.Items && k.through != r.done, n == r.until.through.Items && k.through != r.until.through:
			return page, r.changed(n)
		case n == r.until.through.Items:
			return page.following("", k.before), nil
		case n <= r.done.Items:
			jobctx.From(ctx).Reader.Advance()
		default:
			r.buffer, r.done = k.append(r.buffer[:0]), k.through
			if err := r.emit(r.buffer, items[i]); err != nil {
				return page, err
			}
		}
	}
	return page.following(nextCursor, k.through), nil
}

func (r *reading[T]) hash(item *T) (hash uint64, err error) {
	if r.ID != nil {
		return xxh3.HashString(r.ID(*item)), nil
	}
	r.buffer, err = r.canonicalizer.Append(r.buffer[:0], item)
	return xxh3.Hash(r.buffer), err
}

// looped is the error for a page whose next cursor, which has the hash, has been used. If that
// was before this reading's first page, the loop may have led through committed ones.
func looped(page, first bookmark, hash uint64) error {
	err := fmt.Errorf("the page after item %d gives a cursor that was used before, so the pages would never end", page.Preceding.Items)
	if slices.Contains(first.Trail[:], hash) && page.Preceding != first.Preceding {
		err = fmt.Errorf("%w, and items after number %d may have been read twice", err, first.Preceding.Items)
	}
	return errs.Advise(err, `Fetch must return a new cursor with each page, and "" with the last`)
}

func (r *reading[T]) changed(items int64) error {
	what := "their IDs"
	if r.ID == nil {
		what = "all their fields, as source.Pages has no ID"
	}
	return fmt.Errorf("the service's first %d items are not those that it gave before (by %s), so to go on could lose or repeat some", items, what)
}

// fetch gets one page, with retries.
func (r *reading[T]) fetch(ctx context.Context, cursor string) (items []T, next string, err error) {
	timeout := cmp.Or(r.Timeout, time.Minute)
	for failures := 1; ctx.Err() == nil; failures++ {
		bounded, cancel := context.WithTimeout(ctx, timeout)
		items, next, err = r.Fetch(bounded, cursor)
		if bounded.Err() != nil { // even a page may have been cut short
			err = errs.Retry(fmt.Errorf("no answer within the Timeout of %s", timeout), 0)
		}
		if cancel(); err == nil || errors.Is(err, ErrExpired) {
			return items, next, err
		}
		if err := jobctx.AwaitReread(ctx, err, failures); err != nil {
			return nil, "", cmp.Or(ctx.Err(), err)
		}
	}
	return nil, "", ctx.Err()
}

// explain says which page Fetch failed at. stored says that its cursor is an earlier execution's.
func explain(err error, page bookmark, stored bool) error {
	err = fmt.Errorf("cannot fetch the page after item %d: %w", page.Preceding.Items, err)
	switch {
	case errors.Is(err, ErrExpired), errors.Is(err, errs.ErrUnreachable):
		return err
	case stored:
		return errs.Advise(err, "if that is because the cursor from before the restart has expired, have Fetch return source.ErrCursorExpired")
	}
	return errs.Mark(errs.ErrAdvised, err) // it does not show that the input has changed
}
