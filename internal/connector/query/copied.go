package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file has the database write a page's lines, as by COPY TO. They are the same as those
// of lines.go. After any error the page is read in the ordinary way, which retries or explains it.

const (
	// worthCopying is the least page for which a manager opens another connection.
	worthCopying = 1000
	// copyPause is how long pages stay ordinary after an error.
	copyPause = 10 * time.Second
)

type copier struct {
	sqldb.LineCopier
	failed atomic.Pointer[time.Time]
}

// addCopier gives the session a copier, if it can use one. The user's arguments cannot be
// quoted, since only the database knows where the query has them.
func (s *session) addCopier() {
	if s.reader == nil || len(s.Args) > 0 {
		return
	}
	if lines := s.reader.NewLineCopier(); lines != nil {
		closeRest := s.close
		s.copier, s.close = &copier{LineCopier: lines}, func() error { lines.Close(); return closeRest() }
	}
}

// copiedLines is lines for all the columns. It copies the pages of at least so many rows.
func (s *session) copiedLines(least int) decoder[row.Line] {
	decode := s.lines(s.query.Columns, s.columns)
	if s.copier == nil || s.snapshot != nil {
		return decode
	}
	decode.shortcut = func(ctx context.Context, keys chunk.Range, size, maxBytes int) (page[row.Line], bool) {
		if failed := s.copier.failed.Load(); size < least || failed != nil && time.Since(*failed) < copyPause {
			return page[row.Line]{}, false
		}
		p, err := s.copyPage(ctx, keys, size, maxBytes)
		if err != nil && ctx.Err() == nil {
			s.copier.failed.Store(new(time.Now()))
			jobctx.Logger(ctx).Debug("reading "+s.name()+" without COPY for a while", "cause", err)
		}
		return p, err == nil
	}
	return decode
}

var errPageTooLarge = errors.New("the rows have grown much wider")

func (s *session) copyPage(ctx context.Context, keys chunk.Range, size, maxBytes int) (page[row.Line], error) {
	st := &statement{session: s, literal: s.copier.Literal}
	st.with = with(st.narrowed())
	selected := sqldb.Join(s.query.Columns, ", ", func(c column) string {
		if s.copier.WritesExactly(c.Type) {
			return s.list([]column{c}, "%s")
		}
		return s.list([]column{c}, s.paging.Exact)
	})
	c, limit, write := s.newCollector(maxBytes), size+2, st.plainPage
	if c.marked {
		write = st.markedPage
	}
	query, setup := write(keys, selected, limit), s.paging.Setup
	if st.err != nil {
		return c.page, st.err
	}
	if s.imported != "" {
		setup = s.ranging().ImportSnapshot(s.imported) + "; " + setup
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.Timeout, pageTimeout))
	defer cancel()
	err := s.copier.Copy(ctx, setup, query, c.add)
	if c.full = c.rows() == limit; errors.Is(err, errPageTooLarge) {
		c.full, err = true, nil
	}
	return c.page, err
}

// A collector makes a page of the lines that the database writes.
type collector struct {
	*session
	page[row.Line]
	maxBytes int
	// marked says that each line ends with the mark of a markedPage.
	marked bool
	// keyFields and instants are positions in a line, and fields has room up to the last of them.
	keyFields, instants []int
	binary              []bool
	fields              [][]byte
	// data holds the keys and the lines.
	data []byte
}

// collectors keeps the memory of pages, which would otherwise be most of what reading allocates.
var collectors = sync.Pool{New: func() any { return new(collector) }}

func (s *session) newCollector(maxBytes int) *collector {
	c := collectors.Get().(*collector) //nolint:forcetypeassert // it holds nothing else
	*c = collector{session: s, maxBytes: maxBytes, marked: !s.byPrimaryKey(), data: c.data[:0], page: page[row.Line]{keys: c.keys[:0], items: c.items[:0]}}
	c.release = func() { collectors.Put(c) }
	for _, part := range s.key {
		c.keyFields, c.binary = append(c.keyFields, slices.Index(s.query.Columns, part)), append(c.binary, s.isBinary(part))
	}
	for i, column := range s.columns {
		if column.Kind == row.Instant {
			c.instants = append(c.instants, i)
		}
	}
	c.fields = make([][]byte, 1+slices.Max(slices.Concat(c.keyFields, c.instants)))
	return c
}

func (c *collector) add(line row.Line) error {
	end := inside
	if c.marked {
		end, line = int(line[len(line)-1]-'0'), line[:len(line)-len("\t0")]
	}
	for i, rest := 0, []byte(line); i < len(c.fields); i++ {
		c.fields[i], rest, _ = bytes.Cut(rest, []byte{'\t'})
	}
	start := len(c.data)
	if err := c.appendKey(); err != nil {
		return err
	}
	key := c.data[start:len(c.data):len(c.data)]
	if c.repeats(key, end) {
		return c.repeatedKey(key)
	} else if end != inside {
		return nil
	}
	start = len(c.data)
	c.appendLine(line)
	if c.page.add(key, c.data[start:len(c.data):len(c.data)], len(line)); c.bytes > c.maxBytes {
		return errPageTooLarge
	}
	return nil
}

// appendKey encodes the key as keyOf does.
func (c *collector) appendKey() error {
	for i, at := range c.keyFields {
		switch field := c.fields[at]; {
		case string(field) == row.Null:
			return flawedKey(c.key[i], nullInKey)
		case c.binary[i]:
			value, err := hex.DecodeString(strings.TrimPrefix(string(field), `\\x`))
			if err != nil {
				return err
			}
			c.data = appendPart(c.data, tagBytes, value)
		default:
			c.data = appendPart(c.data, tagText, row.Unescape(field))
		}
	}
	return nil
}

func (c *collector) appendLine(line []byte) {
	copied, at, field := 0, 0, 0
	for _, instant := range c.instants {
		for ; field < instant; field++ {
			at += len(c.fields[field]) + 1
		}
		if text := c.fields[instant]; string(text) != row.Null {
			c.data, copied = appendServerInstant(append(c.data, line[copied:at]...), text), at+len(text)
		}
	}
	c.data = append(c.data, line[copied:]...)
}

// appendServerInstant is appendInstant, with shortcuts for the server's usual forms.
func appendServerInstant(line, text []byte) []byte {
	if bytes.HasSuffix(text, []byte("+00")) && text[len("2026")] == '-' {
		return append(append(line, text...), ":00"...)
	}
	if at, err := time.Parse(time.DateTime+"Z07", string(text)); err == nil && at.UTC().Year() >= 1 {
		return row.AppendTime(line, row.Instant, at)
	}
	return appendInstant(line, string(text))
}
