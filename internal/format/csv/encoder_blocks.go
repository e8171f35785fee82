package csv

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/record/row"
)

// appendByBlocks writes what appendRow does, faster: it copies the line, turns its tabs into
// delimiters, and writes anew only the fields that may need it. It leaves bad and unusual
// rows undone.
func (e *encoder) appendByBlocks(out []byte, line row.Line) (_ []byte, done bool) {
	if len(e.Columns) == 1 || e.comma || bytes.IndexByte(line, ';') >= 0 || e.unusual && (len(e.delimiter) > 1 || e.holdsDelimiter(line)) {
		return out, false
	}
	start, count := len(out), len(line)/blockSize+1
	out = append(append(slices.Grow(out, count*blockSize), line...), '\t')
	text := out[start:]

	var usual [8]block
	blocks := usual[:]
	if 2*count > len(blocks) {
		blocks = make([]block, 2*count)
	}
	byTab, byComma := blocks[:count], blocks[count:2*count]
	classify(byTab, text[:count*blockSize], '\t')
	classify(byComma, text[:count*blockSize], ',')

	// Fields that are written anew go after text, each with what precedes it since copied.
	var nonASCII uint64
	column, from, copied, suspect := 0, 0, 0, false
	for i := range byTab {
		b, used := &byTab[i], ^uint64(0)
		if i == count-1 {
			used = 2<<(len(line)%blockSize) - 1
		}
		nonASCII |= b.nonASCII & used
		for marks := (b.special&^b.nonASCII | b.quotes | byComma[i].delimiters) & used; marks != 0; marks &= marks - 1 {
			if b.delimiters&marks&-marks == 0 {
				suspect = true
				continue
			}
			if column == len(e.Columns) {
				return out, false
			}
			end := i*blockSize + bits.TrailingZeros64(marks)
			if suspect || end == from || e.starts[text[from]] || text[end-1] == ' ' {
				out, copied = append(out, text[copied:from]...), end
				if field := line[from:end]; string(field) != row.Null {
					value := row.Unescape(field)
					out = e.appendValue(out, value, e.Columns[column].Kind, column == 0 && e.misleadsFirst(value))
				}
			}
			text[end] = e.delimiter[0]
			column, from, suspect = column+1, end+1, false
		}
	}
	if text[len(line)] = '\n'; len(out) > start+len(text) || copied > 0 {
		out = append(out, text[copied:]...)
		out = append(out[:start], out[start+len(text):]...)
	}
	return out, column == len(e.Columns) && (nonASCII == 0 || utf8.Valid(line))
}
