package pipeline

import (
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// convertingReader has the workers turn raw records straight into the sink's lines.
type convertingReader struct{ connector.Source }

var _ chunkstep.ArenaDecoder[row.Line] = convertingReader{}

func (r convertingReader) Decode(ctx context.Context, header chunk.Header) (func([]byte) (row.Line, error), error) {
	return r.DecodeInto(ctx, header, nil)
}

func (convertingReader) DecodeInto(ctx context.Context, header chunk.Header, arena *chunkstep.Arena) (func([]byte) (row.Line, error), error) {
	p, binding, err := bindPlan(ctx, header)
	if err != nil {
		return nil, err
	}
	return p.converter(binding, arena).convert, nil
}

// converter is the hot path of a load. Its lines last as long as the arena.
type converter struct {
	*plan
	parser format.Parser
	arena  *chunkstep.Arena
	free   []byte

	// fast is nil unless records may be copied directly. Then each field has a shortcut.
	fast      format.FastPath
	shortcuts []shortcut
}

type shortcut struct {
	isText      bool
	isCanonical func([]byte) bool
}

// keeps reports whether an unquoted field of a plain record is already as a line has it.
func (s *shortcut) keeps(field []byte) bool {
	return len(field) > 0 && (s.isText || s.isCanonical != nil && s.isCanonical(field))
}

func (p *plan) converter(binding *format.Binding, arena *chunkstep.Arena) *converter {
	c := &converter{plan: p, fast: binding.NewFastPath(), arena: arena}
	if c.fast == nil {
		c.parser = binding.NewParser()
		return c
	}
	c.parser, c.shortcuts = c.fast, make([]shortcut, len(p.Selection.Names))
	for index := range c.shortcuts {
		if len(p.Nulls) == 0 {
			c.shortcuts[index] = shortcut{p.Specs[index].Kind == row.Text, p.Specs[index].CanonicalTest()}
		}
	}
	return c
}

func (c *converter) convert(record []byte) (line row.Line, err error) {
	line, done := c.appendDirectly(c.room(len(record)), record)
	if !done {
		if line, err = c.appendParsed(c.free, record); err != nil {
			return nil, advise(err)
		}
	}
	return c.keep(line), nil
}

// room returns where to build a line whose values have about size bytes.
func (c *converter) room(size int) []byte {
	if need := size + 3*len(c.Specs); cap(c.free) < need {
		c.free = c.arena.Take(need)
	}
	return c.free
}

// keep puts the next line after this one.
func (c *converter) keep(line []byte) row.Line {
	c.free = line[len(line):]
	return slices.Clip(line)
}

func (c *converter) appendParsed(line, record []byte) ([]byte, error) {
	fields, err := c.parser.Parse(record)
	for index := 0; index < len(fields) && err == nil; index++ {
		if index > 0 {
			line = append(line, '\t')
		}
		line, err = c.appendField(line, index, fields[index])
	}
	return line, err
}

// appendDirectly gives what appendParsed would, but quicker. It gives up on
// anything unusual, and on every bad record.
//
// Most fields stay as they are, so it copies the record whole and turns its
// delimiters into tabs. After a field that changes, it copies the rest anew.
func (c *converter) appendDirectly(line, record []byte) (_ []byte, done bool) {
	if c.fast == nil {
		return nil, false
	}
	ends := c.fast.FieldEnds(record)
	if len(ends) != len(c.shortcuts) {
		return nil, false
	}
	// shift is where the record would start in the line, going by its unread part.
	shift, start := len(line), 0
	line = append(line, record...)
	for index, end := range ends {
		if field, s := record[start:end], &c.shortcuts[index]; len(field) == 0 || field[0] == '"' || !s.isText && (s.isCanonical == nil || !s.isCanonical(field)) {
			var err error
			if line, err = c.appendField(line[:shift+start], index, format.PlainField(field)); err != nil {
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

func (p *plan) appendField(line []byte, index int, field row.Field) ([]byte, error) {
	spec := &p.Specs[index]
	if p.Nulls.Has(field, spec.Kind) {
		return append(line, row.Null...), nil
	}
	line, err := spec.AppendValue(line, field)
	return line, p.inColumn(index, err)
}

func (p *plan) inColumn(index int, err error) error {
	if err == nil || index >= len(p.Selection.Names) { // metadata has no column
		return err
	}
	return &errs.ColumnError{Column: p.Selection.Names[index].String(), Err: err}
}
