package query

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Pages start small and grow to about pageBytes, so wide rows take no more memory.
// A slow page suggests a key with no index, for which every page costs a scan of
// the whole source; then they grow further, to be fewer.
const (
	firstPage     = 32
	rowOverhead   = 64
	pageBytes     = 4 << 20
	slowPage      = 200 * time.Millisecond
	slowPageBytes = 16 << 20
)

// A decoder turns rows into items.
type decoder[T any] struct {
	selected string
	// targets returns what Scan fills from the selected columns.
	targets func(item *T) ([]any, error)
	// complete finishes an item that is scanned, and returns about its size.
	complete func(item *T) (int, error)
	// shortcut, if set, is a quicker way to a page, which it may decline.
	shortcut func(ctx context.Context, keys chunk.Range, size, maxBytes int) (page[T], bool)
}

// pageLimits are the rows of the first page, and the bytes that later ones grow to.
type pageLimits struct{ first, bytes, slowBytes int }

type page[T any] struct {
	keys  [][]byte
	items []T
	bytes int
	full  bool
	// seen counts the rows by the end of the range that they equal.
	seen [3]int
	// release, if set, lets the page's memory be used again.
	release func()
}

// repeats counts a row, and reports whether another had its key.
func (p *page[T]) repeats(key []byte, end int) bool {
	p.seen[end]++
	return p.seen[atAfter] > 1 || p.seen[atBefore] > 1 || len(p.keys) > 0 && bytes.Equal(key, p.keys[len(p.keys)-1])
}

func (p *page[T]) rows() int { return p.seen[inside] + p.seen[atAfter] + p.seen[atBefore] }

func (p *page[T]) add(key []byte, item T, size int) {
	p.keys, p.items, p.bytes = append(p.keys, key), append(p.items, item), p.bytes+size+len(key)+rowOverhead
}

// nextSize is how many rows to ask for after this page, which was full at size.
func (p *page[T]) nextSize(size, budget int) int {
	return max(1, min(16*size, budget/(p.bytes/len(p.items))))
}

func read[T any](ctx context.Context, s *session, keys chunk.Range, decode decoder[T], emit func(key []byte, item T) error) error {
	if len(s.key) == 0 {
		return readOnce(ctx, s, keys, decode, emit)
	}
	if keys.Before == nil && slices.ContainsFunc(s.key, func(c column) bool { return len(s.keyFlaws(c)) > 0 }) {
		if err := s.inTx(ctx, s.refuseFlawedKeys); err != nil {
			return err
		}
	}
	if s.splitter.hasBegun() {
		_, err := s.splitter.split(ctx, s, keys, s.splitter.rowBytes)
		return err
	}
	return readPages(ctx, s, keys, pageLimits{firstPage, pageBytes, slowPageBytes}, decode, emit)
}

func readPages[T any](ctx context.Context, s *session, keys chunk.Range, limits pageLimits, decode decoder[T], emit func(key []byte, item T) error) error {
	for size := limits.first; ; {
		size = cmp.Or(s.PageSize, size)
		began, budget := time.Now(), limits.bytes
		p, err := readPage(ctx, s, keys, size, 2*limits.slowBytes, decode)
		if err != nil {
			return err
		}
		if time.Since(began) > slowPage {
			budget = limits.slowBytes
		}
		for i, item := range p.items {
			if err := emit(p.keys[i], item); err != nil {
				return err
			}
		}
		more := p.full && len(p.items) > 0
		if more {
			keys.After, size = bytes.Clone(p.keys[len(p.keys)-1]), p.nextSize(size, budget)
		}
		if p.release != nil {
			p.release()
		}
		if !more {
			return nil
		}
		if taken, err := s.splitter.takeOver(ctx, s, keys, len(p.items), p.bytes); taken || err != nil {
			return err
		}
	}
}

// readPage stops short of size if the rows have grown so wide that they pass maxBytes.
func readPage[T any](ctx context.Context, s *session, keys chunk.Range, size, maxBytes int, decode decoder[T]) (p page[T], err error) {
	if decode.shortcut != nil {
		if p, ok := decode.shortcut(ctx, keys, size, maxBytes); ok {
			return p, nil
		}
	}
	err = s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		p, err = fetch(ctx, tx, s, keys, size, maxBytes, decode)
		return err
	})
	return p, err
}

func (s *session) mayBeNull(c column) bool {
	if s.query.Table == nil {
		return true
	}
	described, _ := s.query.Table.Find(c.Name)
	return !described.NotNull
}

func (s *session) keyFlaws(c column) (flaws []sqldb.Flaw) {
	if s.mayBeNull(c) {
		flaws = append(flaws, sqldb.Flaw{Condition: s.isNull(s.list([]column{c}, "%s")), Problem: nullInKey})
	}
	return append(flaws, c.Form.KeyFlaws...)
}

// refuseFlawedKeys looks for the rows that no comparison of keys would be sure to find.
func (s *session) refuseFlawedKeys(ctx context.Context, tx *sqlx.Tx) error {
	for _, c := range s.key {
		for _, flaw := range s.keyFlaws(c) {
			var found []int
			query := s.query.With + "SELECT 1 FROM tranche_source q WHERE " + flaw.Condition + " LIMIT 1"
			if err := tx.SelectContext(ctx, &found, query, s.query.Args...); err != nil {
				return err
			}
			if len(found) > 0 {
				return flawedKey(c, flaw.Problem)
			}
		}
	}
	return nil
}

const nullInKey = "is NULL in some rows; choose a key that is never NULL"

func flawedKey(c column, problem string) error {
	return errs.Refuse(fmt.Errorf("its key column %q %s", c.Name, problem))
}

func (s *session) repeatedKey(key []byte) error {
	return fmt.Errorf("its key (%s) is %s in more than one row; add a column that makes it unique", strings.Join(sqldb.NamesOf(s.key), ", "), formatKey(key))
}

func fetch[T any](ctx context.Context, tx *sqlx.Tx, s *session, keys chunk.Range, size, maxBytes int, decode decoder[T]) (p page[T], err error) {
	st, limit := s.newStatement(), size+2 // for the ends
	query := st.markedPage(keys, decode.selected+", "+s.exactKey(), limit)
	if st.err != nil {
		return p, st.err
	}
	if err := s.setUp(ctx, tx); err != nil {
		return p, err
	}
	rows, err := tx.QueryContext(ctx, query, st.args...)
	if err != nil {
		return p, err
	}
	defer rows.Close()
	scanner := rowScanner[T]{session: s, decode: decode, values: make([]any, len(s.key))}
	for rows.Next() {
		key, err := scanner.scan(rows)
		if err != nil {
			return p, err
		}
		if p.repeats(key, scanner.end) {
			return p, s.repeatedKey(key)
		}
		if scanner.end != inside {
			continue
		}
		n, err := decode.complete(&scanner.item)
		if err != nil {
			return p, fmt.Errorf("the row with key %s: %w", formatKey(key), err)
		}
		if p.add(key, scanner.item, n); p.bytes > maxBytes {
			p.full = true
			return p, nil
		}
	}
	p.full = p.rows() == limit
	return p, rows.Err()
}

type rowScanner[T any] struct {
	*session
	decode  decoder[T]
	targets []any

	item   T
	values []any
	end    int
}

// scan fills the item, and returns its key.
func (r *rowScanner[T]) scan(rows *sql.Rows) (key []byte, err error) {
	r.item = *new(T)
	own, err := r.decode.targets(&r.item)
	if err != nil {
		return nil, err
	}
	r.targets = append(r.targets[:0], own...)
	for i := range r.values {
		r.targets = append(r.targets, &r.values[i])
	}
	r.targets = append(r.targets, &r.end)
	if err := rows.Scan(r.targets...); err != nil {
		return nil, err
	}
	return r.keyOf(r.values)
}

// keyOf encodes the values that exactKey has selected.
func (s *session) keyOf(values []any) ([]byte, error) {
	for i, value := range values {
		if value == nil {
			return nil, flawedKey(s.key[i], nullInKey)
		}
		// Some drivers give text as bytes, which would go back without a collation.
		if text, ok := value.([]byte); ok && !s.paging.DynamicTypes && !s.isBinary(s.key[i]) {
			values[i] = string(text)
		}
	}
	return encodeKey(values)
}
