package pipeline

import (
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/row"
)

type programs struct {
	where *expr.Program
	sets  []*expr.Program
}

func (p *plan) compiled() (programs, error) {
	p.compile.Do(func() { p.programs, p.err = p.compileAll() })
	return p.programs, errs.Usage(p.err)
}

func (p *plan) compileAll() (f programs, err error) {
	kinds := map[string]row.Kind{}
	for name, index := range p.Variables {
		kinds[name] = p.Specs[index].Kind
	}
	const advice = "text becomes a number with int(x) or float(x), and a number text with string(x)"
	for _, set := range p.Sets {
		compiled, err := expr.Compile(set.Expr, kinds, p.styleOf(set.Expr).Mark)
		if err != nil {
			return f, fmt.Errorf("%s: %w; %s", set, err, advice)
		}
		f.sets = append(f.sets, compiled)
	}
	if p.Where == "" {
		return f, nil
	}
	if f.where, err = expr.Compile(p.Where, kinds, p.styleOf(p.Where).Mark); err != nil {
		return f, fmt.Errorf("%s: %w; %s", whereFlag(p.Where), err, advice)
	}
	if kind := f.where.Kind; kind != row.Boolean && kind != row.Other {
		return f, fmt.Errorf("%s gives %s, not true or false", whereFlag(p.Where), kind)
	}
	return f, nil
}
