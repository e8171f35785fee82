package csv

import (
	"math/bits"
	"unicode/utf8"
)

// A scanner finds the fields of plain records, 64 bytes at a time. A record is
// plain if it is valid UTF-8 with no backslash or control character but its
// delimiters, and if its only quotes are pairs around whole fields. All others are
// for [Dialect.AppendFields].
type scanner struct {
	delimiter byte

	text   []byte
	blocks []block
	ends   []int
}

// FieldEnds implements [format.FastPath].
func (s *scanner) FieldEnds(record []byte) []int {
	const longest = 64 << 10 // which bounds the buffers
	if len(record) > longest {
		return nil
	}
	ends := s.ends[:0]
	// Each block starts in the state that the one before it ended in.
	var inQuotes, afterEnd, afterClosing uint64 = 0, 1, 0
	var faults, nonASCII uint64
	blocks := s.classify(record)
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
	if s.ends = ends; faults|inQuotes != 0 || nonASCII != 0 && !utf8.Valid(record) {
		return nil
	}
	return ends
}

// classify describes the record with a delimiter added, so that its last field
// ends like the others.
func (s *scanner) classify(record []byte) []block {
	count := len(record)/blockSize + 1
	if count > len(s.blocks) {
		s.blocks, s.text = make([]block, count), make([]byte, count*blockSize)
	}
	s.text[copy(s.text, record)] = s.delimiter
	blocks := s.blocks[:count]
	classify(blocks, s.text, s.delimiter)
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
