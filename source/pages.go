package source

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/paged"
	"github.com/tranche/tranche/internal/errs"
)

// ErrCursorExpired from the Fetch of [Pages] says that the service no longer takes the
// cursor. The pages are then fetched from the first, past the items that were read.
var ErrCursorExpired = paged.ErrExpired

// Pages reads a service that gives its items a page at a time, each page with a
// cursor for the next.
//
// A restart fetches only the pages that have items which are not committed. It is
// refused unless they have the same items as before, up to the last committed one.
// For that the cursors are stored in the ledger, so they should hold no secret.
type Pages[T any] struct {
	// Fetch returns the page at a cursor, which is "" for the first, and the cursor
	// of the next, which is "" after the last. A page may be empty. It must be safe
	// to call again with the same cursor, as follows an error from [chunk.Retry] or
	// [chunk.RetryAfter], up to the retry limit for each page. Required.
	Fetch func(ctx context.Context, cursor string) (items []T, next string, err error)
	// ID identifies an item, so that the rest of it may change before a restart, as
	// when a bad one is fixed. By default all its fields are compared.
	ID func(item T) string
	// Timeout bounds each call of Fetch, which is then retried. The default is 1 minute.
	Timeout time.Duration
}

// Read implements [chunk.Reader].
func (p Pages[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	return p.ReadRange(ctx, chunk.Range{}, &chunk.Feed[T]{Keyed: func(_ []byte, item T) error { return feed.Item(item) }})
}

// ReadRange implements [chunk.RangeReader].
func (p Pages[T]) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[T]) error {
	switch {
	case p.Fetch == nil:
		return errs.Usage(errors.New("source.Pages: its Fetch function is required"))
	case p.Timeout < 0:
		return errs.Usage(errors.New("source.Pages: its Timeout may not be negative"))
	}
	return paged.Source[T](p).Read(ctx, keys, feed.Keyed)
}
