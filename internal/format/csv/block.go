package csv

import "encoding/binary"

const (
	wordSize, blockSize = 8, 64
	// These have the lowest bit, the highest bit, or all but that, in each byte.
	ones, highs, lows = 0x0101010101010101, 0x8080808080808080, 0x7f7f7f7f7f7f7f7f
)

// A block has a bit for each of 64 bytes of text, the first byte's lowest.
type block struct {
	delimiters, quotes uint64
	// special are backslashes, control characters and the nonASCII bytes.
	special, nonASCII uint64
}

// classifyByWords describes the first len(blocks) blocks of text, on any CPU.
func classifyByWords(blocks []block, text []byte, delimiter byte) {
	for i := range blocks {
		var b block
		for at := 0; at < blockSize; at += wordSize {
			word := binary.LittleEndian.Uint64(text[i*blockSize+at:])
			low := word & lows
			// Adding 0x7f to seven bits sets the eighth, unless they are all 0.
			isNot := func(c byte) uint64 { return ((low ^ ones*uint64(c)) + lows) | word }
			b.delimiters |= highBits(^isNot(delimiter)) << at
			b.quotes |= highBits(^isNot('"')) << at
			b.special |= highBits(^(isNot('\\')&(low+ones*(0x80-' ')))|word) << at
			b.nonASCII |= highBits(word) << at
		}
		blocks[i] = b
	}
}

// highBits gathers the high bit of each byte.
func highBits(word uint64) uint64 { return word & highs * 0x0002040810204081 >> 56 }
