package pipeline

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// profileFields reads ahead in the files, for as long as that can change the plan.
func (p *planner) profileFields(ctx context.Context, existing *sqldb.Table) error {
	layout := p.schema.Files.Layout()
	p.keyed = layout.Keyed()
	names := layout.Names
	if (p.AddColumns || p.Renames != nil) && !p.keyed && !layout.Positional() {
		headers, err := p.schema.Files.Headers(ctx)
		if err != nil {
			return err
		}
		names = p.fieldsOfAll(headers)
	}
	if err := p.matchDestination(existing, names, layout.Positional()); err != nil {
		return err
	}
	if err := p.declareFileFields(ctx, names); err != nil {
		return err
	}
	p.readWithin = p.variablesReadWithin()
	options := input.ProfileOptions{Names: names, Nulls: p.Nulls, NewField: p.newProfile, NeedsMore: p.expectsMoreFields, SampleOnly: p.sampleOnly, KeepNUL: p.plan.Sets != nil}
	var mistaken bool
	if p.keyed && p.Renames != nil {
		options.NewField = func(names []row.Name) *infer.Profile {
			mistaken = p.findRenamed(names) || mistaken
			return p.newProfile(names)
		}
	}
	found, err := p.schema.Files.Profile(ctx, options)
	if err == nil && mistaken { // a key was profiled for the column of one that came later
		options.Names, options.NewField = found.Names, p.newProfile
		found, err = p.schema.Files.Profile(ctx, options)
	}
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
	column, used := p.columnFor(position, names[position]), p.isUsed(position, names[position])
	copied := !p.isDropped(names[position]) && p.setFor(position, names[position]) < 0
	switch {
	case copied && column != nil && !column.Generated:
		profile = infer.NewProfile(profile.Name, p.destination.storedAs(*column, ""), p.Style)
	case p.declared != nil && !p.AllText && (used || copied && column == nil):
		profile = infer.NewProfile(profile.Name, p.declared[position], p.Style)
	case p.AllText || !p.schema.Files.Rereadable():
	case copied && column == nil && p.designsColumns():
		profile.Kind, profile.NeverSettles = "", true
	case used:
		profile.Kind, profile.NeverSettles = "", p.keyed
	}
	if p.declared != nil {
		profile.Given = p.Style.For(p.declared[position])
	}
	if used {
		profile.LookInside()
	}
	if used && (profile.Kind == "" || profile.Kind == row.Text) && p.mayReadWithin(position, names[position]) {
		profile.NeverSettles = true
	}
	return profile
}

// mayReadWithin reports whether a number or date may be taken from a field's text, so
// that any record could show how those are written.
func (p *planner) mayReadWithin(position int, name row.Name) bool {
	names := []row.Name{p.inputName(position, name), p.newName(name)}
	return slices.ContainsFunc(p.readWithin, func(variable string) bool { return indexOf(variable, names) >= 0 })
}

// variablesReadWithin returns those from which, if they were text, a number or date would be taken.
func (p *planner) variablesReadWithin() []string {
	if len(p.Expressions.variables) == 0 {
		return nil
	}
	kinds, d := map[string]row.Kind{}, &p.destination
	for _, variable := range p.Expressions.variables {
		kinds[variable] = row.Text
	}
	where, _ := expr.TextColumnsOf(p.plan.Where, kinds) // ParseExpressions has seen them, unless there is none
	read := slices.Concat(where.Numbers, where.Dates)
	for _, set := range p.plan.Sets {
		columns, _ := expr.TextColumnsOf(set.Expr, kinds)
		if at := indexOf(set.Column, d.names); at < 0 || d.columns[at].Kind != row.Text {
			read = append(read, columns.Result...)
		}
		read = slices.Concat(read, columns.Numbers, columns.Dates)
	}
	return read
}

// expectsMoreFields reports whether later records could change which columns are used.
func (p *planner) expectsMoreFields(names []row.Name) bool {
	if !p.destination.exists {
		return p.keyed || slices.ContainsFunc(names, row.Name.Unnamed)
	}
	if !p.keyed || p.AddColumns || len(p.renamed) < len(p.Renames) {
		return p.keyed
	}
	var kept []row.Name
	for _, name := range names {
		if !p.isDropped(name) {
			kept = append(kept, p.newName(name))
		}
	}
	for i, position := range row.Match(p.destination.names, kept) {
		if column := p.destination.columns[i]; position < 0 && !column.Generated && p.needsValue(column) {
			return true
		}
	}
	return slices.ContainsFunc(p.Expressions.variables, func(v string) bool { return !isMetadata(v) && indexOf(v, names) < 0 && indexOf(v, kept) < 0 })
}

// needsValue reports whether a column may be written only if some record has its
// key, because NULL is not the same as leaving it alone.
func (p *planner) needsValue(column sqldb.Column) bool {
	return column.HasDefault || column.NotNull || p.Upsert
}
