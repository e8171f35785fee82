package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// planValue is stored as .load whatever the job is, as released workers look for that.
const planValue = chunk.Value[*plan](".load")

// A plan says how records become lines. It is stored in the ledger, so fields
// may be added but not changed.
type plan struct {
	// Selection is the fields that are read, and Specs says how. Without
	// expressions they are in the order of Columns.
	Selection format.Selection `json:"selection"`
	Specs     []parse.Spec     `json:"readings"`
	Nulls     row.Nulls        `json:"nulls,omitempty"`

	// Columns are the sink's, and Origins says where each gets its value.
	Columns []row.Column `json:"columns"`
	Origins []origin     `json:"sources"`

	Where string       `json:"where,omitempty"`
	Sets  []assignment `json:"sets,omitempty"`
	// Variables has the index of the field behind each name in an expression.
	Variables map[string]int `json:"variables,omitempty"`
	// Style is how to read text that an expression gives to a typed column.
	Style parse.Style `json:"style"`

	bindings formats.LayoutCache[*format.Binding]
	compile  sync.Once
	programs programs
	err      error
	envs     sync.Pool
}

// An origin is the index of a selected field or, if it is negative, an assignment.
type origin int

func fromField(index int) origin { return origin(index) }
func fromSet(index int) origin   { return origin(-1 - index) }

func (o origin) field() (index int, ok bool) { return int(o), o >= 0 }
func (o origin) set() (index int)            { return int(-1 - o) }

type programs struct {
	where *expr.Program
	sets  []*expr.Program
}

func planOf(ctx context.Context) (*plan, error) {
	if p, ok := planValue.Get(ctx); ok {
		return p, nil
	}
	return nil, errors.New("the load has no plan in the ledger")
}

// selection is Selection, with what the specs say of it.
func (p *plan) selection() format.Selection {
	s := p.Selection
	s.MustBeComplete = func(index int, field row.Field) bool {
		spec := &p.Specs[index]
		_, plain := spec.CanonicalTime(field.Text)
		return parse.HasStyle(spec.Kind) && !p.Nulls.Has(field, spec.Kind) && (spec.Kind != row.Date || !plain)
	}
	return s
}

// retyped returns the plan with the kinds that the table has now, since a user
// may widen the column that a record did not fit.
func (p *plan) retyped(existing *sqldb.Table) *plan {
	q := &plan{
		Selection: p.Selection, Specs: slices.Clone(p.Specs), Nulls: p.Nulls, Columns: slices.Clone(p.Columns),
		Origins: p.Origins, Where: p.Where, Sets: p.Sets, Variables: p.Variables, Style: p.Style,
	}
	for i, column := range p.Columns {
		found := slices.IndexFunc(existing.Columns, func(c sqldb.Column) bool { return c.Name == column.Name })
		if found < 0 || kindOf(existing.Columns[found]) == column.Kind {
			continue
		}
		q.Columns[i].Kind = kindOf(existing.Columns[found])
		if index, isField := p.Origins[i].field(); isField {
			if q.Specs[index].Kind = q.Columns[i].Kind; !parse.HasStyle(column.Kind) {
				q.Specs[index].Style = p.Style
			}
		}
	}
	return q
}

// bindPlan returns the step's plan, with its selection bound to the records under a header.
func bindPlan(ctx context.Context, header chunk.Header) (*plan, *format.Binding, error) {
	p, err := planOf(ctx)
	if err != nil {
		return nil, nil, err
	}
	binding, err := p.bindings.Get(header, func(l format.Layout) (*format.Binding, error) { return l.Bind(p.selection()) })
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", header.Source, err)
	}
	return p, binding, nil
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
		compiled, err := expr.Compile(set.Expr, kinds, p.Style.Mark)
		if err != nil {
			return f, fmt.Errorf("%s: %w; %s", set, err, advice)
		}
		f.sets = append(f.sets, compiled)
	}
	if p.Where == "" {
		return f, nil
	}
	if f.where, err = expr.Compile(p.Where, kinds, p.Style.Mark); err != nil {
		return f, fmt.Errorf("%s: %w; %s", whereFlag(p.Where), err, advice)
	}
	if kind := f.where.Kind; kind != row.Boolean && kind != row.Other {
		return f, fmt.Errorf("%s gives %s, not true or false", whereFlag(p.Where), kind)
	}
	return f, nil
}
