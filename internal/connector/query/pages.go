package query

import (
	"bytes"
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
}

type page[T any] struct {
	keys  [][]byte
	items []T
	bytes int
	full  bool
}

// nextSize is how many rows to ask for after this page, which was full at size.
func (p page[T]) nextSize(size, budget int) int {
	return max(1, min(16*size, budget/(p.bytes/len(p.items))))
}

func read[T any](ctx context.Context, s *session, keys chunk.Range, decode decoder[T], emit func(key []byte, item T) error) error {
	if len(s.key) == 0 {
		return readOnce(ctx, s, keys, decode, emit)
	}
	if keys.Before == nil {
		if err := s.inTx(ctx, s.refuseNullKeys); err != nil {
			return err
		}
	}
	size := firstPage
	for {
		if s.PageSize > 0 {
			size = s.PageSize
		}
		var p page[T]
		began, budget := time.Now(), pageBytes
		err := s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
			p, err = fetch(ctx, tx, s, keys, size, decode)
			return err
		})
		if err != nil {
			return err
		}
		if time.Since(began) > slowPage {
			budget = slowPageBytes
		}
		for i, item := range p.items {
			if err := emit(p.keys[i], item); err != nil {
				return err
			}
		}
		if !p.full || len(p.items) == 0 {
			return nil
		}
		keys.After = p.keys[len(p.keys)-1]
		size = p.nextSize(size, budget)
	}
}

// refuseNullKeys looks for the rows that no comparison of keys would find.
func (s *session) refuseNullKeys(ctx context.Context, tx *sqlx.Tx) error {
	for _, c := range s.key {
		if s.query.Table != nil {
			if described, _ := s.query.Table.Find(c.Name); described.NotNull {
				continue
			}
		}
		var found []int
		query := s.query.With + "SELECT 1 FROM tranche_source q WHERE q." + s.paging.Quote(c.Name) + " IS NULL LIMIT 1"
		if err := tx.SelectContext(ctx, &found, query, s.query.Args...); err != nil {
			return err
		}
		if len(found) > 0 {
			return nullKey(c)
		}
	}
	return nil
}

func nullKey(c column) error {
	return errs.Refuse(fmt.Errorf("its key column %q is NULL in some rows; choose a key that is never NULL", c.Name))
}

func (s *session) repeatedKey(key []byte) error {
	return fmt.Errorf("its key (%s) is %s in more than one row; add a column that makes it unique", strings.Join(sqldb.NamesOf(s.key), ", "), formatKey(key))
}

// Which end of the range a row's key equals.
const (
	inside = iota
	atAfter
	atBefore
)

// pageQuery includes the range's ends and marks the rows that equal them. Each
// should be one row that is already read; a second shows that the key is not
// unique, by the database's own idea of equal, where > would skip it in silence.
func (s *session) pageQuery(keys chunk.Range, selected string, limit int) (query string, args []any, err error) {
	args = slices.Clone(s.query.Args)
	tuple := s.list(s.key, "%s")
	compare := func(operator string, key []byte) string {
		values, parseErr := parseKey(key)
		if parseErr != nil || len(values) != len(s.key) {
			err = errDamagedKey
		}
		marks := make([]string, len(values))
		for i, value := range values {
			args = append(args, value)
			marks[i] = s.paging.Placeholder(len(args))
		}
		return "(" + tuple + ") " + operator + " (" + strings.Join(marks, ", ") + ")"
	}
	ends := [][]byte{atAfter: keys.After, atBefore: keys.Before}
	mark, where := "CASE WHEN 1 = 0 THEN 0", "1 = 1"
	for end, key := range ends {
		if key != nil {
			mark += fmt.Sprintf(" WHEN %s THEN %d", compare("=", key), end)
		}
	}
	for end, key := range ends {
		if key != nil {
			where += " AND " + compare([]string{atAfter: ">=", atBefore: "<="}[end], key)
		}
	}
	return fmt.Sprintf("%sSELECT %s, %s, %s ELSE 0 END FROM tranche_source q WHERE %s ORDER BY %s LIMIT %d",
		s.query.With, selected, s.exactKey(), mark, where, tuple, limit), args, err
}

func fetch[T any](ctx context.Context, tx *sqlx.Tx, s *session, keys chunk.Range, size int, decode decoder[T]) (p page[T], err error) {
	limit := size + 2 // for the ends
	query, args, err := s.pageQuery(keys, decode.selected, limit)
	if err != nil {
		return p, err
	}
	if err := s.setUp(ctx, tx); err != nil {
		return p, err
	}
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return p, err
	}
	defer rows.Close()
	var seen [3]int
	scanner := rowScanner[T]{session: s, decode: decode, values: make([]any, len(s.key))}
	for rows.Next() {
		key, err := scanner.scan(rows)
		if err != nil {
			return p, err
		}
		seen[scanner.end]++
		if seen[atAfter] > 1 || seen[atBefore] > 1 || len(p.keys) > 0 && bytes.Equal(key, p.keys[len(p.keys)-1]) {
			return p, s.repeatedKey(key)
		}
		if scanner.end != inside {
			continue
		}
		n, err := decode.complete(&scanner.item)
		if err != nil {
			return p, fmt.Errorf("the row with key %s: %w", formatKey(key), err)
		}
		p.keys, p.items, p.bytes = append(p.keys, key), append(p.items, scanner.item), p.bytes+n+len(key)+rowOverhead
		if p.bytes > 2*slowPageBytes { // the rows have grown much wider
			p.full = true
			return p, nil
		}
	}
	p.full = seen[inside]+seen[atAfter]+seen[atBefore] == limit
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
	for i, value := range r.values {
		if value == nil {
			return nil, nullKey(r.key[i])
		}
		// Some drivers give text as bytes, which would go back without a collation.
		if text, ok := value.([]byte); ok && !r.paging.DynamicTypes && !r.isBinary(r.key[i]) {
			r.values[i] = string(text)
		}
	}
	return encodeKey(r.values)
}

// list fills format's %s with each of the columns.
func (s *session) list(columns []column, format string) string {
	return sqldb.Join(columns, ", ", func(c column) string { return fmt.Sprintf(format, "q."+s.paging.Quote(c.Name)) })
}

// exactKey selects the key so that it can be sent back unchanged. The drivers
// would take the text of a binary column for its bytes.
func (s *session) exactKey() string {
	return sqldb.Join(s.key, ", ", func(c column) string {
		if s.isBinary(c) {
			return s.list([]column{c}, "%s")
		}
		return s.list([]column{c}, s.paging.Exact)
	})
}

func (s *session) isBinary(c column) bool {
	return !s.paging.DynamicTypes && (c.Type == "BYTEA" || strings.Contains(c.Type, "BINARY") || strings.Contains(c.Type, "BLOB"))
}
