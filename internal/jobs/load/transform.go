package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/row"
)

// fieldReader leaves the fields as text, so that a record which --where drops
// need not suit the table.
type fieldReader struct{ files }

func (r fieldReader) Read(ctx context.Context, feed *chunk.Feed[[]cell.Field]) error {
	return read(ctx, r.files, feed)
}

func (fieldReader) Decode(ctx context.Context, header chunk.Header) (func([]byte) ([]cell.Field, error), error) {
	p, err := planOf(ctx)
	if err != nil {
		return nil, err
	}
	parser, err := p.parser(header)
	return func(record []byte) ([]cell.Field, error) {
		fields, err := parser.Parse(record)
		return slices.Clone(fields), err
	}, err
}

func transform(ctx context.Context, fields []cell.Field) (row.Line, error) {
	p, err := planOf(ctx)
	if err != nil {
		return nil, err
	}
	f, err := p.compiled()
	if err != nil {
		return nil, err
	}
	line, kept, err := p.transform(f, fields)
	if err == nil && !kept {
		return nil, chunk.ErrFilter
	}
	return line, chunk.Reject(err)
}

func (p *plan) transform(f formulas, fields []cell.Field) (line row.Line, kept bool, err error) {
	record, _ := p.records.Get().(*expr.Record)
	if record == nil {
		record = new(expr.Record)
	}
	defer p.records.Put(record)
	if f.where != nil {
		if err = p.bind(record, f.where, fields); err != nil {
			return nil, false, err
		}
		if kept, err = record.Holds(f.where); err != nil {
			return nil, false, fmt.Errorf("%s: %w", whereFlag(p.Where), err)
		} else if !kept {
			return nil, false, nil
		}
	}
	size := 0
	for _, field := range fields {
		size += len(field.Text) + 3
	}
	line = make(row.Line, 0, size+16*len(f.sets))
	for i, source := range p.Sources {
		if i > 0 {
			line = append(line, '\t')
		}
		if source >= 0 {
			line, err = p.appendField(line, source, fields[source])
		} else if line, err = p.appendComputed(line, p.Columns[i].Kind, record, f.sets[-1-source], fields); err != nil {
			err = fmt.Errorf("%s: %w", p.Sets[-1-source], err)
		}
		if err != nil {
			return nil, false, err
		}
	}
	return line, true, nil
}

func (p *plan) bind(record *expr.Record, f *expr.Formula, fields []cell.Field) error {
	for _, name := range f.Variables {
		slot := p.Variables[name]
		if p.Nulls.Has(fields[slot], p.Readings[slot].Kind) {
			record.SetNull(name)
		} else if err := record.Set(name, p.Readings[slot], fields[slot]); err != nil {
			return p.blame(slot, err)
		}
	}
	return nil
}

func (p *plan) appendComputed(line []byte, kind row.Kind, record *expr.Record, f *expr.Formula, fields []cell.Field) ([]byte, error) {
	// A column that is only renamed keeps every digit.
	if slot := p.Variables[f.Copies]; f.Copies != "" && (p.Readings[slot].Kind == kind || kind == row.Text) {
		if p.Nulls.Has(fields[slot], p.Readings[slot].Kind) {
			return append(line, row.Null...), nil
		}
		return p.Readings[slot].Append(line, kind, fields[slot])
	}
	if err := p.bind(record, f, fields); err != nil {
		return nil, err
	}
	result, err := record.Eval(f)
	if err != nil {
		return nil, err
	}
	if err := format.CheckText(result.Text); err != nil {
		return nil, err
	}
	style := p.Style
	if result.Form != cell.Quoted {
		style = cell.Style{}
	}
	if (cell.Nulls{}).Has(result, kind) {
		return append(line, row.Null...), nil
	}
	return style.Append(line, kind, result)
}
