package load

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/cell"
	"github.com/tranche/tranche/internal/input"
	"github.com/tranche/tranche/internal/row"
	"github.com/tranche/tranche/internal/verdict"
)

// lineReader turns records straight into the table's lines.
type lineReader struct{ files }

func (r lineReader) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return read(ctx, r.files, feed)
}

func (lineReader) Decode(ctx context.Context, header chunk.Header) (func([]byte) (row.Line, error), error) {
	p, err := planOf(ctx)
	if err != nil {
		return nil, err
	}
	parser, err := p.parser(header)
	if err != nil {
		return nil, err
	}
	c := &converter{plan: p, parser: parser, blockSize: 4 << 10}
	return c.convert, nil
}

// converter is the hot path of a load. It allocates a block for many lines.
type converter struct {
	*plan
	parser    *input.Parser
	free      []byte
	blockSize int
}

const maxBlockSize = 64 << 10

func (c *converter) convert(record []byte) (row.Line, error) {
	var fields []cell.Field
	var err error
	plain := isPlain(record)
	if plain {
		fields, err = c.parser.ParseChecked(record)
	} else {
		fields, err = c.parser.Parse(record)
	}
	if err != nil {
		return nil, err
	}
	if need := len(record) + 3*len(fields); cap(c.free) < need {
		c.blockSize = min(2*c.blockSize, maxBlockSize)
		c.free = make([]byte, 0, max(need, c.blockSize))
	}
	line, plainText := c.free, plain && len(c.Nulls) == 0
	for slot, field := range fields {
		if slot > 0 {
			line = append(line, '\t')
		}
		if plainText && len(field.Text) > 0 && c.Readings[slot].Kind == row.Text {
			line = append(line, field.Text...)
		} else if line, err = c.appendField(line, slot, field); err != nil {
			return nil, err
		}
	}
	c.free = line[len(line):]
	return slices.Clip(line), nil
}

func (p *plan) appendField(line []byte, slot int, field cell.Field) ([]byte, error) {
	reading := &p.Readings[slot]
	if p.Nulls.Has(field, reading.Kind) {
		return append(line, row.Null...), nil
	}
	line, err := reading.Append(line, reading.Kind, field)
	return line, p.blame(slot, err)
}

func (p *plan) blame(slot int, err error) error {
	if err == nil {
		return nil
	}
	return &verdict.ColumnError{Column: p.Selection.Names[slot].String(), Err: err}
}

// isPlain reports whether a record is all printable ASCII with no backslash, so
// that it needs neither checking nor escaping. It may say no when it could say yes.
func isPlain(record []byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if len(record) < 8 {
		return false
	}
	// Subtracting sets the top bit of a byte that is too small.
	special := func(word uint64) uint64 { return word | (word - ones*' ') | ((word ^ ones*'\\') - ones) }
	found := special(binary.LittleEndian.Uint64(record[len(record)-8:]))
	for ; len(record) >= 8; record = record[8:] {
		found |= special(binary.LittleEndian.Uint64(record))
	}
	return found&tops == 0
}
