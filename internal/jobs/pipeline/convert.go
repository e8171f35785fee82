package pipeline

import (
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/row"
)

// convertingReader has the workers turn raw records straight into the sink's lines.
type convertingReader struct{ connector.Source }

var _ chunkstep.ArenaDecoder[row.Line] = convertingReader{}

func (r convertingReader) Decode(ctx context.Context, header chunk.Header) (func([]byte) (row.Line, error), error) {
	return r.DecodeInto(ctx, header, nil)
}

func (convertingReader) DecodeInto(ctx context.Context, header chunk.Header, arena *chunkstep.Arena) (func([]byte) (row.Line, error), error) {
	p, parser, err := parserFor(ctx, header)
	if err != nil {
		return nil, err
	}
	return p.converter(parser, arena).convert, nil
}

// converter is the hot path of a load. Its lines last as long as the arena.
type converter struct {
	*plan
	parser *format.Parser
	arena  *chunkstep.Arena
	free   []byte

	// shortcuts has an entry for each field, if records may be copied directly.
	shortcuts []shortcut
}

type shortcut struct {
	isText      bool
	isCanonical func([]byte) bool
}

func (p *plan) converter(parser *format.Parser, arena *chunkstep.Arena) *converter {
	c := &converter{plan: p, parser: parser, arena: arena}
	if parser.Direct() {
		c.shortcuts = make([]shortcut, len(p.Specs))
	}
	for slot := range c.shortcuts {
		if len(p.Nulls) == 0 {
			c.shortcuts[slot] = shortcut{p.Specs[slot].Kind == row.Text, p.Specs[slot].CanonicalTest()}
		}
	}
	return c
}

func (c *converter) convert(record []byte) (line row.Line, err error) {
	if need := len(record) + 3*len(c.Specs); cap(c.free) < need {
		c.free = c.arena.Take(need)
	}
	line, done := c.appendDirectly(c.free, record)
	if !done {
		if line, err = c.appendParsed(c.free, record); err != nil {
			return nil, err
		}
	}
	c.free = line[len(line):]
	return slices.Clip(line), nil
}

func (c *converter) appendParsed(line, record []byte) ([]byte, error) {
	fields, err := c.parser.Parse(record)
	for slot := 0; slot < len(fields) && err == nil; slot++ {
		if slot > 0 {
			line = append(line, '\t')
		}
		line, err = c.appendField(line, slot, fields[slot])
	}
	return line, err
}

// appendDirectly gives what appendParsed would, but quicker. It gives up on
// anything unusual, and on every bad record.
//
// Most fields stay as they are, so it copies the record whole and turns its
// delimiters into tabs. After a field that changes, it copies the rest anew.
func (c *converter) appendDirectly(line, record []byte) (_ []byte, done bool) {
	if len(c.shortcuts) == 0 {
		return nil, false
	}
	ends := c.parser.Ends(record)
	if len(ends) != len(c.shortcuts) {
		return nil, false
	}
	// shift is where the record would start in the line, going by its unread part.
	shift, start := len(line), 0
	line = append(line, record...)
	for slot, end := range ends {
		if field, s := record[start:end], &c.shortcuts[slot]; len(field) == 0 || field[0] == '"' || !s.isText && (s.isCanonical == nil || !s.isCanonical(field)) {
			var err error
			if line, err = c.appendField(line[:shift+start], slot, csv.FieldOf(field)); err != nil {
				return nil, false
			}
			shift, line = len(line)-end, append(line, record[end:]...)
		}
		if start = end + 1; end < len(record) {
			line[shift+end] = '\t'
		}
	}
	return line, true
}

func (p *plan) appendField(line []byte, slot int, field row.Field) ([]byte, error) {
	spec := &p.Specs[slot]
	if p.Nulls.Has(field, spec.Kind) {
		return append(line, row.Null...), nil
	}
	line, err := spec.Append(line, spec.Kind, field)
	return line, p.inColumn(slot, err)
}

func (p *plan) inColumn(slot int, err error) error {
	if err == nil {
		return nil
	}
	return &errs.ColumnError{Column: p.Selection.Names[slot].String(), Err: err}
}
