package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// parsingReader has the workers parse raw records but leave the fields as text, so
// that a record which --where drops need not suit the sink.
type parsingReader struct{ source connector.Source }

// Read has no items to emit, so it needs only the feed's other functions.
func (r parsingReader) Read(ctx context.Context, feed *chunk.Feed[[]row.Field]) error {
	return r.source.Read(ctx, &chunk.Feed[row.Line]{Raw: feed.Raw, Header: feed.Header, Reject: feed.Reject, Progress: feed.Progress})
}

var _ chunkstep.LineDecoder[[]row.Field] = parsingReader{}

func (parsingReader) Decode(context.Context, chunk.Header) (func([]byte) ([]row.Field, error), error) {
	return nil, errors.New("expressions need each record's line, so call DecodeLines")
}

func (parsingReader) DecodeLines(ctx context.Context, header chunk.Header) (func([]byte, int64) ([]row.Field, error), error) {
	p, binding, err := bindPlan(ctx, header)
	if err != nil {
		return nil, err
	}
	parser, describe := binding.NewParser(), p.Metadata.describer(header.Source)
	return func(record []byte, line int64) ([]row.Field, error) {
		fields, err := parser.Parse(record)
		if err != nil {
			return nil, advise(err)
		}
		return describe(append(make([]row.Field, 0, len(p.Specs)), fields...), line), nil
	}, nil
}

func transformLine(ctx context.Context, line row.Line) (row.Line, error) {
	p, err := planOf(ctx)
	if err == nil {
		_, err = p.compiled()
	}
	if err != nil {
		return nil, err
	}
	return transformFields(ctx, p.describeRow(p.appendFieldsOf(make([]row.Field, 0, len(p.Specs)), line), 0))
}

func transformFields(ctx context.Context, fields []row.Field) (row.Line, error) {
	p, err := planOf(ctx)
	if err == nil {
		_, err = p.compiled()
	}
	if err != nil {
		return nil, err
	}
	line, err := p.transform(fields)
	if errors.Is(err, chunk.ErrFilter) {
		return nil, err
	}
	return line, chunk.Reject(err)
}

// transform returns the line for a record, or [chunk.ErrFilter]. The plan must be compiled.
func (p *plan) transform(fields []row.Field) (row.Line, error) {
	env, _ := p.envs.Get().(*expr.Env)
	if env == nil {
		env = new(expr.Env)
	}
	defer p.envs.Put(env)
	return p.transformIn(env, fields)
}

func (p *plan) transformIn(env *expr.Env, fields []row.Field) (line row.Line, err error) {
	f := p.programs
	if f.where != nil {
		if err = p.bind(env, f.where, fields); err != nil {
			return nil, err
		}
		if kept, err := env.EvalBool(f.where); err != nil {
			return nil, fmt.Errorf("%s: %w", condition(p.Where), err)
		} else if !kept {
			return nil, chunk.ErrFilter
		}
	}
	size := 0
	for _, field := range fields {
		size += len(field.Text) + 3
	}
	line = make(row.Line, 0, size+16*len(f.sets))
	for i, from := range p.Origins {
		if i > 0 {
			line = append(line, '\t')
		}
		if index, isField := from.field(); isField && p.isVerbatim(index) {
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

func (p *plan) bind(env *expr.Env, f *expr.Program, fields []row.Field) error {
	for _, name := range f.Variables {
		index := p.Variables[name]
		if p.isNull(index, fields[index]) {
			env.SetNull(name)
		} else if err := env.Set(name, p.Specs[index], fields[index]); err != nil {
			return p.inColumn(index, err)
		}
	}
	return nil
}

func (p *plan) appendComputed(line []byte, column parse.Spec, env *expr.Env, f *expr.Program, fields []row.Field) ([]byte, error) {
	// A column that is only renamed keeps every digit.
	kind := column.Kind
	if index := p.Variables[f.Copies]; f.Copies != "" && column.Structure == nil && (p.Specs[index].Kind == kind || kind == row.Text) {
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
	result, err := env.Eval(f, kind)
	if err != nil {
		return nil, err
	}
	if err := format.CheckText(result.Text); err != nil {
		return nil, err
	}
	if (row.Nulls{}).Has(result, kind) {
		return append(line, row.Null...), nil
	}
	return f.AppendResult(line, column, result)
}
