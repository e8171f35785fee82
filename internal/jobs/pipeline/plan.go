package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// planValue is stored as .load whatever the job is, as released workers look for that.
const planValue = chunk.Value[*plan](".load")

// A plan says how records become lines.
type plan struct {
	storedPlan

	bindings formats.LayoutCache[*format.Binding]
	compile  sync.Once
	programs programs
	err      error
	envs     sync.Pool
	// describeRow serves a typed source, whose rows all have the same metadata.
	describeRow describer
}

// storedPlan is in the ledger, so fields may be added but not changed.
type storedPlan struct {
	// Selection is the fields that are read, and Specs says how. Without
	// expressions they are in the order of Columns. The specs of Metadata come last.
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
	Metadata  *metadata      `json:"metadata,omitempty"`
	// Style is what the user has said of dates and numbers. TextStyles has, for each
	// expression, how the input writes them within the text that it uses.
	Style      parse.Style            `json:"style"`
	TextStyles map[string]parse.Style `json:"text_styles,omitempty"`

	// SourceKinds are those of a typed source's fields.
	SourceKinds []row.Kind `json:"source_kinds,omitempty"`
	// FileKinds are those of the selected fields, if the files declare them.
	FileKinds []row.Kind `json:"file_kinds,omitempty"`
	// Verbatim marks, by index, those that are written as they are, however expressions read them.
	Verbatim []bool `json:"verbatim,omitempty"`
	// Structured says that the columns have their structures, as the first release's had not.
	Structured bool `json:"structured,omitempty"`
}

// An origin is the index of a selected field or, if it is negative, an assignment.
type origin int

func fromField(index int) origin { return origin(index) }
func fromSet(index int) origin   { return origin(-1 - index) }

func (o origin) field() (index int, ok bool) { return int(o), o >= 0 }
func (o origin) set() (index int)            { return int(-1 - o) }

func (p *plan) isVerbatim(index int) bool { return index < len(p.Verbatim) && p.Verbatim[index] }

func planOf(ctx context.Context) (*plan, error) {
	if p, _ := planValue.Get(ctx); p != nil {
		return p, nil
	}
	return nil, errors.New("the load has no plan in the ledger")
}

// store hands the plan to the workers that can follow it.
func (p *plan) store(ctx context.Context, o Options) error {
	if omitted, only := p.onlyOmits(); only && o.Table != "" {
		return errors.Join(omittedValue.Set(ctx, omitted), planValue.Set(ctx, nil))
	}
	if p.Metadata != nil || o.Renames != nil || p.SourceKinds != nil && !o.Expressions.isEmpty() {
		jobctx.RequireRevision(ctx, jobctx.RevisionNightly)
	}
	if p.SourceKinds != nil || p.TextStyles != nil || p.Selection.Skipped != nil {
		jobctx.RequireRevision(ctx, jobctx.RevisionStyles)
	}
	for _, spec := range p.Specs {
		jobctx.RequireRevision(ctx, spec.Revision())
	}
	return planValue.Set(ctx, p)
}

// styleOf returns how to read the numbers and dates that an expression finds in text.
func (p *plan) styleOf(expression string) parse.Style {
	style, planned := p.TextStyles[expression]
	if !planned {
		style = p.Style
		style.Mark = cmp.Or(style.Mark, parse.AssumedPoint)
	}
	return style
}

func (p *plan) setStyleOf(expression string, style parse.Style) {
	if p.TextStyles == nil {
		p.TextStyles = map[string]parse.Style{}
	}
	p.TextStyles[expression] = style
}

func (p *plan) expressions() (texts []string) {
	if p.Where != "" {
		texts = append(texts, p.Where)
	}
	for _, set := range p.Sets {
		texts = append(texts, set.Expr)
	}
	return texts
}

// selection is Selection, with what the specs say of it.
func (p *plan) selection() format.Selection {
	s := p.Selection
	s.KeepNUL = p.Sets != nil
	s.WantsText = func(index int) bool { return p.Specs[index].Kind != row.Bytes }
	s.MustBeComplete = func(index int, field row.Field) bool {
		spec := &p.Specs[index]
		_, plain := spec.CanonicalTime(field.Text)
		return parse.HasStyle(spec.Kind) && !p.Nulls.Has(field, spec.Kind) && (spec.Kind != row.Date || !plain)
	}
	return s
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
