package csv

import (
	"math/bits"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/record/cell"
)

// An Outliner finds the fields of ordinary records, 64 bytes at a time. A record
// is ordinary if it is valid UTF-8 with no backslash or control character but
// its delimiters, and if its only quotes are pairs around whole fields. All
// others are for [Dialect.AppendFields].
type Outliner struct {
	delimiter byte

	text   []byte
	blocks []block
	ends   []int
}

// Outliner returns one for a single goroutine, or nil if the dialect has no
// ordinary records.
func (d Dialect) Outliner() *Outliner {
	if d.Padded || d.NoQuotes {
		return nil
	}
	return &Outliner{delimiter: d.Delimiter}
}

// Ends returns the index just past each field, or nil if the record is not
// ordinary. The next call reuses the slice.
func (o *Outliner) Ends(record []byte) []int {
	const longest = 64 << 10 // which bounds the buffers
	if o == nil || len(record) > longest {
		return nil
	}
	ends := o.ends[:0]
	// Each block starts in the state that the one before it ended in.
	var inQuotes, afterEnd, afterClosing uint64 = 0, 1, 0
	var faults, nonASCII uint64
	blocks := o.classify(record)
	for i := range blocks {
		b := &blocks[i]
		// An opening quote counts as inside its pair, and a closing one as outside.
		inside := runningParity(b.quotes) ^ inQuotes
		opening, closing, fieldEnds := b.quotes&inside, b.quotes&^inside, b.delimiters&^inside
		faults |= opening&^(fieldEnds<<1|afterEnd) | (closing<<1|afterClosing)&^fieldEnds | b.special&^(b.delimiters|b.nonASCII)
		inQuotes, afterEnd, afterClosing, nonASCII = -(inside >> 63), fieldEnds>>63, closing>>63, nonASCII|b.nonASCII
		for ; fieldEnds != 0; fieldEnds &= fieldEnds - 1 {
			ends = append(ends, i*blockSize+bits.TrailingZeros64(fieldEnds))
		}
	}
	if o.ends = ends; faults|inQuotes != 0 || nonASCII != 0 && !utf8.Valid(record) {
		return nil
	}
	return ends
}

// classify describes the record with a delimiter added, so that its last field
// ends like the others.
func (o *Outliner) classify(record []byte) []block {
	count := len(record)/blockSize + 1
	if count > len(o.blocks) {
		o.blocks, o.text = make([]block, count), make([]byte, count*blockSize)
	}
	o.text[copy(o.text, record)] = o.delimiter
	blocks := o.blocks[:count]
	classify(blocks, o.text, o.delimiter)
	last, used := &blocks[count-1], uint64(2)<<(len(record)%blockSize)-1
	*last = block{last.delimiters & used, last.quotes & used, last.special & used, last.nonASCII & used}
	return blocks
}

// runningParity sets each bit that has an odd number of set bits up to it.
func runningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// FieldOf returns the field that lies between two of an outline's ends.
func FieldOf(text []byte) cell.Field {
	if last := len(text) - 1; last > 0 && text[0] == '"' {
		return cell.Field{Text: text[1:last:last], Form: cell.Quoted}
	}
	return cell.Field{Text: text[:len(text):len(text)], Form: cell.Bare}
}
