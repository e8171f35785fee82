package pipeline

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// profileFields reads ahead in the files, for as long as that can change the plan.
func (p *planner) profileFields(ctx context.Context, existing *sqldb.Table) error {
	layout := p.schema.Files.Layout()
	p.keyed = layout.Keyed()
	if err := p.matchDestination(existing, layout.Names, layout.Positional()); err != nil {
		return err
	}
	found, err := p.schema.Files.Profile(ctx, input.ProfileOptions{Nulls: p.Nulls, NewField: p.newProfile, NeedsMore: p.expectsMoreFields, SampleOnly: p.sampleOnly, KeepNUL: p.plan.Sets != nil})
	if err != nil {
		return err
	}
	if p.fields = *found; len(found.Names) == 0 {
		return advise(found.FirstFault)
	}
	if layout.Flattens() {
		p.dropNullObjects()
	}
	return nil
}

// newProfile says what must be found out about the last of names. A profile with no
// kind infers one.
func (p *planner) newProfile(names []row.Name) *infer.Profile {
	position := len(names) - 1
	profile := &infer.Profile{Name: names[position].String(), Kind: row.Text, Given: p.Style}
	column, alias := p.destination.columnFor(position, names[position]), p.destination.alias(position, names[position])
	copied := p.Expressions.setOf(alias) < 0
	switch {
	case copied && column != nil && !column.Generated:
		profile = infer.NewProfile(profile.Name, p.destination.storedAs(*column, ""), p.Style)
	case p.AllText || !p.schema.Files.Rereadable():
	case copied && !p.destination.exists, p.Expressions.uses(alias):
		profile.Kind = ""
	}
	if p.Expressions.uses(alias) {
		profile.LookInside()
	}
	return profile
}

// expectsMoreFields reports whether later records could change which columns are used.
func (p *planner) expectsMoreFields(names []row.Name) bool {
	if !p.destination.exists {
		return p.keyed || slices.ContainsFunc(names, row.Name.Unnamed)
	}
	if !p.keyed {
		return false
	}
	for i, position := range row.Match(p.destination.names, names) {
		if column := p.destination.columns[i]; position < 0 && !column.Generated && p.needsValue(column) {
			return true
		}
	}
	return slices.ContainsFunc(p.Expressions.variables, func(v string) bool { return indexOf(v, names) < 0 })
}

// needsValue reports whether a column may be written only if some record has its
// key, because NULL is not the same as leaving it alone.
func (p *planner) needsValue(column sqldb.Column) bool {
	return column.HasDefault || column.NotNull || p.Upsert
}
