// Package column decodes one column of a Parquet row group, a page at a time.
//
// It takes only the metadata's definitions from parquet-go. That library's own reader allocates
// whatever a page claims to need, and retries a damaged LZ4 page until the memory is gone.
package column

import (
	"errors"
	"fmt"
	"io"

	spec "github.com/parquet-go/parquet-go/format"
)

// ErrDamaged marks bytes that are not what their metadata says.
var ErrDamaged = errors.New("it is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// A Leaf is how a column of the schema is stored.
type Leaf struct {
	// Path names it in errors.
	Path string
	Type spec.Type
	// Width is each value's size in bytes, or 0 for a byte array.
	Width int
	// An entry has a value if its definition level is MaxDefinition, and starts a row if its repetition level is 0.
	MaxDefinition, MaxRepetition uint8
}

// The decoded pages of all the columns together may take freeHeld and the file's own size, up to maxHeld.
const freeHeld, maxHeld = 512 << 20, 1536 << 20

// A Group is what the cursors of one reading share. It serves one goroutine.
type Group struct {
	File *io.SectionReader
	// Err is the first failure of any cursor, after which they give nothing more.
	Err error

	held int64
	// stored has the latest page of any cursor before it is decompressed, and counts as storedHeld.
	stored     []byte
	storedHeld int64
}

// Fail sets Err, unless it is set.
func (g *Group) Fail(err error) {
	if g.Err == nil {
		g.Err = err
	}
}

const batchSize = 32

// A Cursor goes through the entries of a column chunk, which are its values and its NULLs.
type Cursor struct {
	Leaf
	group *Group
	pages pages

	// The current page has count entries, of which at is the next. batch has the values of
	// those around it, and nextValue is the first after them.
	count, at                uint
	nextValue                int
	batch                    [batchSize][]byte
	definitions, repetitions []uint8
	values                   values
	// indexes point into the dictionary, if the page uses that.
	indexes []uint32
	indexed bool

	dictionary dictionary
	// plain is the page, decompressed, and held what it counts towards the limit.
	plain []byte
	held  int64
}

// NewCursor returns a cursor with no entries.
func (g *Group) NewCursor(leaf Leaf) *Cursor { return &Cursor{Leaf: leaf, group: g} }

// Open turns to a chunk's first entry.
func (c *Cursor) Open(chunk *Chunk) {
	c.pages.open(c.group.File, chunk)
	c.group.held -= c.dictionary.held
	c.count, c.at, c.dictionary = 0, 0, dictionary{}
	if chunk.Type != c.Type {
		c.fail(damaged("it is stored as %s, and declared as %s", chunk.Type, c.Type))
	}
}

func (c *Cursor) fail(err error) { c.group.Fail(fmt.Errorf("column %q: %w", c.Path, err)) }

// More reports whether there is another entry.
func (c *Cursor) More() bool { return c.at < c.count || c.turnPage() }

func (c *Cursor) turnPage() bool {
	for c.at >= c.count && c.pages.entriesLeft > 0 && c.group.Err == nil {
		header, err := c.nextDataPage()
		if err == nil {
			err = c.load(header)
		}
		if err != nil {
			c.fail(err)
		}
	}
	return c.at < c.count
}

// Definition is the next entry's definition level.
func (c *Cursor) Definition() uint8 {
	if c.MaxDefinition == 0 || !c.More() {
		return 0
	}
	return c.definitions[c.at]
}

// Repetition is the next entry's repetition level, or 0 at the end.
func (c *Cursor) Repetition() uint8 {
	if c.MaxRepetition == 0 || !c.More() {
		return 0
	}
	return c.repetitions[c.at]
}

// Next takes an entry, and returns nil for NULL. A value is as PLAIN encodes it, with a byte for a
// boolean and no length before a byte array. It is valid until the cursor is next used.
func (c *Cursor) Next() []byte {
	if c.at%batchSize == 0 || c.at >= c.count {
		c.findBatch()
	}
	c.at++
	return c.batch[(c.at-1)%batchSize]
}

// findBatch looks up many values at once, as each may have to wait for memory.
func (c *Cursor) findBatch() {
	if !c.More() {
		c.fail(damaged("it has fewer rows than its row group"))
		c.count, c.at, c.batch[0] = 0, 0, nil
		return
	}
	next := c.nextValue
	for i := range min(batchSize, c.count-c.at) {
		switch {
		case c.MaxDefinition > 0 && c.definitions[c.at+i] != c.MaxDefinition:
			c.batch[i] = nil
			continue
		case c.indexed:
			c.batch[i] = c.dictionary.at(int(c.indexes[next]))
		default:
			c.batch[i] = c.values.at(next)
		}
		if next++; c.batch[i] == nil {
			c.batch[i] = []byte{}
		}
	}
	c.nextValue = next
}

// SkipRows passes the first rows of a chunk that has just been opened.
func (c *Cursor) SkipRows(rows int64) {
	for c.MaxRepetition == 0 && rows > 0 && c.at == c.count && c.group.Err == nil {
		header, err := c.nextDataPage()
		if err == nil && int64(header.entries) <= rows {
			rows -= int64(header.entries)
		} else if err == nil {
			err = c.load(header)
		}
		if err != nil {
			c.fail(err)
		}
	}
	for ; rows > 0 && c.group.Err == nil; rows-- {
		for c.Next(); c.Repetition() > 0; {
			c.Next()
		}
	}
}

// CheckEnd fails unless every entry has been taken.
func (c *Cursor) CheckEnd() {
	if c.More() {
		c.fail(damaged("it has more rows than its row group"))
	}
}

// hold changes what is counted for a page or a dictionary, before that memory is taken.
func (c *Cursor) hold(held *int64, size int64) error {
	limit := min(freeHeld+c.group.File.Size(), maxHeld)
	if c.group.held, *held = c.group.held+size-*held, size; c.group.held > limit {
		return fmt.Errorf("a page of each column takes more than the limit of %d MiB in all; write the file with smaller pages or row groups", limit>>20)
	}
	return nil
}
