package pipeline

import (
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/row"
)

type programs struct {
	where *program
	sets  []*program
}

// A program is an expression, with where it finds its variables.
type program struct {
	*expr.Program
	inputs []programInput
}

type programInput struct {
	variable expr.Variable
	index    int
}

func (p *plan) compiled() (programs, error) {
	p.compile.Do(func() {
		p.programs, p.err = p.compileAll()
		p.describeRow = p.Metadata.describer("")
	})
	return p.programs, errs.Usage(p.err)
}

func (p *plan) variableKinds() map[string]row.Kind {
	kinds := map[string]row.Kind{}
	for name, index := range p.Variables {
		kinds[name] = p.Specs[index].Kind
	}
	return kinds
}

func (p *plan) compileAll() (f programs, err error) {
	kinds := p.variableKinds()
	for _, set := range p.Sets {
		compiled, err := p.compileOne(set.expression(), kinds)
		if err != nil {
			return f, err
		}
		f.sets = append(f.sets, compiled)
	}
	if p.Where == "" {
		return f, nil
	}
	if f.where, err = p.compileOne(condition(p.Where), kinds); err != nil {
		return f, err
	}
	if kind := f.where.Kind; kind != row.Boolean && kind != row.Other {
		return f, fmt.Errorf("%s gives %s, not true or false", condition(p.Where), kind)
	}
	return f, nil
}

func (p *plan) compileOne(e expression, kinds map[string]row.Kind) (*program, error) {
	for _, text := range expr.QuotedOperands(e.text) {
		if indexOf(text, p.Selection.Names) >= 0 {
			return nil, e.refuse(fmt.Errorf("in quotes, %q is a text and not the column", text), p.Selection.Names)
		}
	}
	compiled, err := expr.Compile(e.text, expr.Input{Kinds: kinds, Given: p.Style, Inferred: p.styleOf(e.text), JSONAsText: !p.Structured})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e, err)
	}
	bound := &program{Program: compiled}
	for _, name := range compiled.Variables {
		bound.inputs = append(bound.inputs, programInput{expr.VariableOf(name), p.Variables[name]})
	}
	return bound, nil
}
