package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// transformingReader has the workers parse raw records, and apply the expressions before
// they convert the fields, so that a record which --where drops need not suit the sink.
type transformingReader struct{ connector.Source }

var _ chunkstep.ProcessingDecoder[row.Line] = transformingReader{}

func (transformingReader) Decode(context.Context, chunk.Header) (func([]byte) (row.Line, error), error) {
	return nil, errors.New("expressions need each record's line, so call DecodeAndProcess")
}

func (transformingReader) DecodeAndProcess(ctx context.Context, header chunk.Header, arena *chunkstep.Arena) (chunkstep.ProcessRaw[row.Line], error) {
	p, binding, err := bindPlan(ctx, header)
	if err == nil {
		_, err = p.compiled()
	}
	if err != nil {
		return nil, err
	}
	return (&transformer{converter: p.converter(binding, arena), describe: p.Metadata.describer(header.Source)}).process, nil
}

// A transformer is a converter with expressions.
type transformer struct {
	*converter
	describe describer
	env      expr.Env
	fields   []row.Field
}

func (t *transformer) process(record []byte, number int64) (row.Line, tally.Phase, error) {
	shortcuts, err := t.split(record)
	if err != nil {
		return nil, tally.Read, advise(err)
	}
	t.fields = t.describe(t.fields, number)
	line, err := t.appendTransformed(t.room(len(record)+32*len(t.Sets)), &t.env, t.fields, shortcuts)
	if err != nil {
		return nil, tally.Process, rejectUnlessFiltered(err)
	}
	return t.keep(line), tally.Process, nil
}

// split finds the record's fields, and returns their shortcuts if the record is plain.
func (t *transformer) split(record []byte) ([]shortcut, error) {
	t.fields = t.fields[:0]
	if t.fast != nil {
		if ends, start := t.fast.FieldEnds(record), 0; len(ends) == len(t.shortcuts) {
			for _, end := range ends {
				t.fields, start = append(t.fields, format.PlainField(record[start:end])), end+1
			}
			return t.shortcuts, nil
		}
	}
	fields, err := t.parser.Parse(record)
	t.fields = append(t.fields, fields...)
	return nil, err
}

func transformLine(ctx context.Context, line row.Line) (row.Line, error) {
	p, err := planOf(ctx)
	if err == nil {
		_, err = p.compiled()
	}
	if err != nil {
		return nil, err
	}
	line, err = p.transform(p.describeRow(p.appendFieldsOf(make([]row.Field, 0, len(p.Specs)), line), 0))
	return line, rejectUnlessFiltered(err)
}

func rejectUnlessFiltered(err error) error {
	if errors.Is(err, chunk.ErrFilter) {
		return err
	}
	return chunk.Reject(err)
}

// transform returns the line for a record, or [chunk.ErrFilter]. The plan must be compiled.
func (p *plan) transform(fields []row.Field) (row.Line, error) {
	env, _ := p.envs.Get().(*expr.Env)
	if env == nil {
		env = new(expr.Env)
	}
	defer p.envs.Put(env)
	size := 16 * len(p.Sets)
	for _, field := range fields {
		size += len(field.Text) + 3
	}
	return p.appendTransformed(make(row.Line, 0, size), env, fields, nil)
}

// appendTransformed has shortcuts only for the fields of a plain record.
func (p *plan) appendTransformed(line row.Line, env *expr.Env, fields []row.Field, shortcuts []shortcut) (_ row.Line, err error) {
	f := p.programs
	if f.where != nil {
		if err = p.bind(env, f.where, fields); err != nil {
			return nil, err
		}
		if kept, err := env.EvalBool(f.where.Program); err != nil {
			return nil, fmt.Errorf("%s: %w", condition(p.Where), err)
		} else if !kept {
			return nil, chunk.ErrFilter
		}
	}
	for i, from := range p.Origins {
		if i > 0 {
			line = append(line, '\t')
		}
		if index, isField := from.field(); isField && index < len(shortcuts) && fields[index].Form == row.Unquoted && shortcuts[index].keeps(fields[index].Text) {
			line = append(line, fields[index].Text...)
		} else if isField && p.isVerbatim(index) {
			line = p.appendVerbatim(line, fields[index])
		} else if isField {
			if err = advise(p.checkNUL(index, fields[index])); err == nil {
				line, err = p.appendField(line, index, fields[index])
			}
		} else if line, err = p.appendComputed(line, parse.SpecOf(p.Columns[i]), env, f.sets[from.set()], fields); err != nil {
			err = fmt.Errorf("%s: %w", p.Sets[from.set()], err)
		}
		if err != nil {
			return nil, err
		}
	}
	return line, nil
}

func (p *plan) appendVerbatim(line []byte, field row.Field) []byte {
	if p.Nulls.Has(field, row.Text) {
		return append(line, row.Null...)
	}
	return row.AppendText(line, field.Text)
}

// isNull spares metadata: --null 999 is not about line 999.
func (p *plan) isNull(index int, field row.Field) bool {
	return index < len(p.Selection.Names) && p.Nulls.Has(field, p.Specs[index].Kind)
}

func (p *plan) bind(env *expr.Env, f *program, fields []row.Field) error {
	for _, in := range f.inputs {
		if field := fields[in.index]; p.isNull(in.index, field) {
			env.SetNull(in.variable)
		} else if err := env.Set(in.variable, &p.Specs[in.index], field); err != nil {
			return p.inColumn(in.index, err)
		}
	}
	return nil
}

func (p *plan) appendComputed(line []byte, column parse.Spec, env *expr.Env, f *program, fields []row.Field) ([]byte, error) {
	// A column that is only renamed keeps every digit.
	kind := column.Kind
	if f.Copies != "" && column.Structure == nil && (p.Specs[p.Variables[f.Copies]].Kind == kind || kind == row.Text) {
		index := p.Variables[f.Copies]
		if p.isNull(index, fields[index]) {
			return append(line, row.Null...), nil
		}
		if err := p.checkNUL(index, fields[index]); err != nil {
			return nil, err
		}
		return p.Specs[index].Append(line, kind, fields[index])
	}
	if err := p.bind(env, f, fields); err != nil {
		return nil, err
	}
	result, err := env.Eval(f.Program, kind)
	if err != nil {
		return nil, err
	}
	if err := format.CheckText(result.Text); err != nil {
		return nil, err
	}
	if (row.Nulls{}).Has(result, kind) {
		return append(line, row.Null...), nil
	}
	if kind == row.Text { // which has no style
		return column.AppendValue(line, result)
	}
	return f.AppendResult(line, column, result)
}
