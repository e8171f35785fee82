package pipeline

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// inferComputedKinds types the new columns that are taken from nested JSON.
// Only their values can show that, so it evaluates them over all the files.
func (p *planner) inferComputedKinds(ctx context.Context) error {
	files, plan := p.schema.Files, p.plan
	if files == nil || !files.Rereadable() || !p.designsColumns() || p.AllText || p.sampleOnly {
		return nil
	}
	type computed struct {
		column  *row.Column
		program *program
		profile infer.Profile
	}
	var unknown []*computed
	for i, from := range plan.Origins {
		if _, isField := from.field(); isField || p.destination.has(plan.Columns[i]) {
			continue
		}
		if program := plan.programs.sets[from.set()]; program.ReachesIn && program.Kind == row.Other {
			unknown = append(unknown, &computed{&plan.Columns[i], program, infer.Profile{Given: p.Style}})
		}
	}
	if unknown == nil {
		return nil
	}
	var env expr.Env
	err := plan.preview(ctx, files.Sample, func(at infer.Position, fields []row.Field, fault error) bool {
		for _, c := range unknown {
			if fault != nil || plan.bind(&env, c.program, fields) != nil {
				continue // it will be a bad record
			}
			if result, err := env.Eval(c.program.Program, row.Other); err == nil {
				if result.Form == row.Quoted { // it stays text, as JSON's strings do
					result.Form = row.JSONString
				}
				c.profile.Observe(result, nil, at)
			}
		}
		return ctx.Err() == nil
	})
	for _, c := range unknown {
		// The plan has no place for a style of the column's own.
		if specs, _, err := infer.Columns([]*infer.Profile{&c.profile}, infer.Options{}); err == nil && specs[0].Order == p.Style.Order {
			c.column.Kind = specs[0].Kind
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}
