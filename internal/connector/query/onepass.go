package query

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
)

// ErrNoResume says that a source has no key, and that only some of its rows are committed.
var ErrNoResume = errors.New("it has no key, so nothing tells which of its rows are left")

// The rows of a source with no key have these in place of one. They are stored, and
// tell a restart whether the last row was reached.
var keyOfAny, keyOfLast = []byte{'.'}, []byte{'$'}

// IsOnePass reports whether the step's source, once it has given its header, has no key.
func IsOnePass(ctx context.Context) bool {
	key, pinned := keyColumns.Get(ctx)
	return pinned && len(key) == 0
}

// maxFetch bounds the memory of a page whose rows turn out wider than the last one's.
const maxFetch = 8192

// readOnce emits all the rows of one statement.
func readOnce[T any](ctx context.Context, s *session, keys chunk.Range, decode decoder[T], emit func(key []byte, item T) error) (err error) {
	switch {
	case keys.Before == nil && bytes.Equal(keys.After, keyOfLast):
		return nil
	case keys.Before != nil || keys.After != nil:
		return ErrNoResume
	}
	if s.snapshot == nil {
		borrowed := s.connection
		borrowed.close = leaveOpen
		if s.snapshot, err = takeSnapshot(ctx, borrowed); err != nil {
			return err
		}
		defer s.snapshot.close()
	}
	c := cursor[T]{session: s, decode: decode}
	if err := s.inTx(ctx, c.open); err != nil {
		return err
	}
	defer s.inTx(ctx, c.close) //nolint:errcheck // the snapshot's end closes it too
	var items []T
	for size, more := firstPage, true; more; {
		var p page[T]
		err := s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
			p, err = c.fetch(ctx, tx, size)
			return err
		})
		if err != nil {
			return err
		}
		// A row waits for the next, as only that shows that it is not the last.
		for items = append(items, p.items...); len(items) > 1; items = items[1:] {
			if err := emit(keyOfAny, items[0]); err != nil {
				return err
			}
		}
		if more = p.full; more {
			size = min(p.nextSize(size, pageBytes), maxFetch)
		}
	}
	if len(items) == 0 {
		return nil
	}
	return emit(keyOfLast, items[0])
}

// A cursor is a statement whose rows are taken a page at a time, so that others can use
// the transaction in between. It has a name if the server keeps it, and otherwise rows.
type cursor[T any] struct {
	*session
	decode decoder[T]
	id     string
	rows   *sql.Rows
}

func (c *cursor[T]) open(ctx context.Context, tx *sqlx.Tx) (err error) {
	if err := c.setUp(ctx, tx); err != nil {
		return err
	}
	query := c.query.With + "SELECT " + c.decode.selected + " FROM tranche_source q"
	if !c.paging.DeclaresCursors {
		c.rows, err = tx.QueryContext(ctx, query, c.query.Args...) //nolint:rowserrcheck // fetch does
		return err
	}
	c.snapshot.cursors++
	c.id = fmt.Sprint("tranche_", c.snapshot.cursors)
	_, err = tx.ExecContext(ctx, "DECLARE "+c.id+" NO SCROLL CURSOR FOR "+query, c.query.Args...)
	return err
}

func (c *cursor[T]) fetch(ctx context.Context, tx *sqlx.Tx, size int) (p page[T], err error) {
	rows := c.rows
	if rows == nil {
		if rows, err = tx.QueryContext(ctx, fmt.Sprintf("FETCH %d FROM %s", size, c.id)); err != nil {
			return p, err
		}
		defer rows.Close()
	}
	for len(p.items) < size && rows.Next() {
		var item T
		targets, err := c.decode.targets(&item)
		if err == nil {
			err = rows.Scan(targets...)
		}
		if err != nil {
			return p, err
		}
		n, err := c.decode.complete(&item)
		if err != nil {
			return p, err
		}
		p.items, p.bytes = append(p.items, item), p.bytes+n+rowOverhead
	}
	p.full = len(p.items) == size
	return p, rows.Err()
}

func (c *cursor[T]) close(ctx context.Context, tx *sqlx.Tx) error {
	if c.rows != nil {
		return c.rows.Close()
	}
	_, err := tx.ExecContext(ctx, "CLOSE "+c.id)
	return err
}
