package load

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/cell"
	"github.com/tranche/tranche/internal/formula"
	"github.com/tranche/tranche/internal/input"
	"github.com/tranche/tranche/internal/row"
	"github.com/tranche/tranche/internal/verdict"
)

const planValue = chunk.Value[*plan](".load")

// A plan says how records become lines. It is stored in the ledger, so fields
// may be added but not changed.
type plan struct {
	// Selection is the fields that are read, and Readings says how. Without
	// expressions they are in the order of Columns.
	Selection input.Selection `json:"selection"`
	Readings  []cell.Reading  `json:"readings"`
	Nulls     cell.Nulls      `json:"nulls,omitempty"`

	// Columns are the table's, and Sources has for each the index of its field,
	// or else -1 less the index of its assignment.
	Columns []row.Column `json:"columns"`
	Sources []int        `json:"sources"`

	Where string       `json:"where,omitempty"`
	Sets  []assignment `json:"sets,omitempty"`
	// Variables has the index of the field behind each name in an expression.
	Variables map[string]int `json:"variables,omitempty"`
	// Style is how to read text that an expression gives to a typed column.
	Style cell.Style `json:"style"`

	bindings input.Memo[*input.Binding]
	compile  sync.Once
	formulas formulas
	err      error
	records  sync.Pool
}

type formulas struct {
	where *formula.Formula
	sets  []*formula.Formula
}

func planOf(ctx context.Context) (*plan, error) {
	if p, ok := planValue.Get(ctx); ok {
		return p, nil
	}
	return nil, errors.New("the load has no plan in the ledger")
}

func (p *plan) parser(header chunk.Header) (*input.Parser, error) {
	binding, err := p.bindings.Get(header, func(l input.Layout) (*input.Binding, error) { return l.Bind(p.Selection) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", header.Source, err)
	}
	return binding.Parser(), nil
}

func (p *plan) compiled() (formulas, error) {
	p.compile.Do(func() { p.formulas, p.err = p.compileAll() })
	return p.formulas, verdict.Usage(p.err)
}

func (p *plan) compileAll() (f formulas, err error) {
	kinds := map[string]row.Kind{}
	for name, slot := range p.Variables {
		kinds[name] = p.Readings[slot].Kind
	}
	const advice = "text becomes a number with int(x) or float(x), and a number text with string(x)"
	for _, set := range p.Sets {
		compiled, err := formula.Compile(set.Expr, kinds)
		if err != nil {
			return f, fmt.Errorf("%s: %w; %s", set, err, advice)
		}
		f.sets = append(f.sets, compiled)
	}
	if p.Where == "" {
		return f, nil
	}
	if f.where, err = formula.Compile(p.Where, kinds); err != nil {
		return f, fmt.Errorf("%s: %w; %s", whereFlag(p.Where), err, advice)
	}
	if kind := f.where.Kind; kind != row.Boolean && kind != row.Other {
		return f, fmt.Errorf("%s gives %s, not true or false", whereFlag(p.Where), kind)
	}
	return f, nil
}
