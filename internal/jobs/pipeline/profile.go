package pipeline

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// sourceFields is what the planner has learnt of the source's fields.
type sourceFields struct {
	names    []row.Name
	profiles []*infer.Profile
	// selfNaming says that each record names its own fields, as in JSON, so that a
	// later one may have others.
	selfNaming bool
	// partial says that a sample was not enough to infer the types.
	partial bool
	// total is where the last record is, if it looks like a row of totals.
	total *infer.Position
}

// declareFields takes the types that the source declares. It selects every field,
// as a typed row is only split, and never parsed by name.
func (p *planner) declareFields(existing *table.Table) error {
	f := &p.fields
	for i, column := range p.schema.Columns {
		f.names = append(f.names, row.Name{Title: column.Name, Column: column.Name})
		f.profiles = append(f.profiles, &infer.Profile{Name: column.Name, Kind: column.Kind, Given: parse.Style{Mark: parse.AssumedPoint}})
		p.selectField(i)
	}
	return p.matchDestination(existing, f.names, false)
}

// profileFields reads ahead in the files, for as long as that can change the plan.
func (p *planner) profileFields(ctx context.Context, existing *table.Table) error {
	layout := p.schema.Files.Layout()
	p.fields.selfNaming = layout.Format == format.JSON
	if err := p.matchDestination(existing, layout.Names, layout.Positional()); err != nil {
		return err
	}
	survey := format.Survey{Nulls: p.Nulls, Start: p.newProfile, Unfinished: p.expectsMoreFields, Quick: p.sampleOnly}
	if err := p.schema.Files.Survey(ctx, &survey); err != nil {
		return err
	}
	p.fields.names, p.fields.profiles, p.fields.partial, p.fields.total = survey.Names, survey.Fields, survey.Partial, survey.Total
	if len(survey.Names) == 0 {
		return survey.FirstFault
	}
	return nil
}

// newProfile says what must be found out about the last of names. A profile with no
// kind infers one.
func (p *planner) newProfile(names []row.Name) *infer.Profile {
	field := len(names) - 1
	profile := &infer.Profile{Name: names[field].String(), Kind: row.Text, Given: p.Style}
	column, alias := p.destination.columnFor(field, names[field]), p.destination.alias(field, names[field])
	copied := p.Expressions.setOf(alias) < 0
	switch {
	case copied && column != nil:
		profile.Kind = column.Kind
	case p.AllText || !p.schema.Files.Rereadable():
	case copied && !p.destination.exists, p.Expressions.uses(alias):
		profile.Kind = ""
	}
	return profile
}

// expectsMoreFields reports whether later records could change which columns are used.
func (p *planner) expectsMoreFields(names []row.Name) bool {
	if !p.destination.exists {
		return p.fields.selfNaming || slices.ContainsFunc(names, row.Name.Unnamed)
	}
	if !p.fields.selfNaming {
		return false
	}
	for i, field := range row.Match(p.destination.names, names) {
		if column := p.destination.columns[i]; field < 0 && !column.Generated && p.needsValue(column) {
			return true
		}
	}
	return slices.ContainsFunc(p.Expressions.variables, func(v string) bool { return indexOf(v, names) < 0 })
}

// needsValue reports whether a column may be written only if some record has its
// key, because NULL is not the same as leaving it alone.
func (p *planner) needsValue(column table.Column) bool {
	return column.HasDefault || column.NotNull || p.Upsert
}
