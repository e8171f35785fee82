package pipeline

import (
	"slices"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// inferTypes decides the kinds and styles, and checks the expressions against them.
func (p *planner) inferTypes() error {
	files, plan := p.schema.Files, p.plan
	options := infer.Options{Semicolons: files != nil && files.Semicolons(), ShowValues: p.showValues}
	specs, notes, err := infer.Columns(p.selected, options)
	if err != nil {
		return err
	}
	plan.Specs, p.notes = specs, append(p.notes, notes...)
	for i, from := range plan.Origins {
		switch index, isField := from.field(); {
		case !isField, files == nil && !p.selected[index].Widens, plan.isVerbatim(index):
		case p.destination.has(plan.Columns[i]):
			wanted := parse.SpecOf(plan.Columns[i])
			specs[index].Kind, specs[index].Structure = wanted.Kind, wanted.Structure
		default:
			plan.Columns[i].Kind = specs[index].Kind
		}
	}
	p.bindMetadata()
	p.inferTextStyles(options)
	compiled, err := plan.compiled()
	if err != nil {
		return err
	}
	for i, from := range plan.Origins {
		if _, isField := from.field(); !isField && !p.destination.has(plan.Columns[i]) {
			if plan.Columns[i] = (row.Column{Name: plan.Columns[i].Name, Kind: compiled.sets[from.set()].Kind}); p.AllText || plan.Columns[i].Kind == row.Other {
				plan.Columns[i].Kind = row.Text
			}
		}
	}
	switch {
	case files == nil || files.Rereadable() || p.AllText || p.declared != nil:
	case !p.destination.exists:
		p.notes = append(p.notes, notice.Infof("the new table's columns are text, as the input can be read only once; for other types, create the table first"))
	case slices.ContainsFunc(plan.Columns, func(c row.Column) bool { return !p.destination.has(c) }):
		p.notes = append(p.notes, notice.Infof("the input's new columns are text, as it can be read only once; for other types, add them to the table first"))
	}
	return nil
}

func (p *planner) inferTextStyles(options infer.Options) {
	plan := p.plan
	profilesOf := func(variables []string) (profiles []*infer.Profile) {
		for _, variable := range slices.Compact(slices.Sorted(slices.Values(variables))) {
			profiles = append(profiles, p.selected[plan.Variables[variable]])
		}
		return profiles
	}
	for _, expression := range plan.expressions() {
		read, _ := expr.TextColumnsOf(expression, plan.variableKinds()) // ParseExpressions has seen it
		for i, from := range plan.Origins {
			if _, isField := from.field(); isField || !p.destination.has(plan.Columns[i]) || plan.Sets[from.set()].Expr != expression {
				continue
			}
			column := parse.SpecOf(plan.Columns[i])
			if column.HasNumbers() {
				read.Numbers = append(read.Numbers, read.Result...)
			}
			if column.HasDates() {
				read.Dates = append(read.Dates, read.Result...)
			}
		}
		style, notes := infer.TextStyle(profilesOf(read.Numbers), profilesOf(read.Dates), p.selected, p.Style, options)
		plan.setStyleOf(expression, style)
		p.notes = append(p.notes, notes...)
	}
}
