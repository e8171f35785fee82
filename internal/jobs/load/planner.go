package load

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

// maxColumns is PostgreSQL's limit, which is lower than SQLite's.
const maxColumns = 1600

// planner works out one plan.
type planner struct {
	*settings
	in     *format.Input
	target target
	survey format.Survey

	result  *plan
	surveys []*cell.Profile // of the selected fields
	slots   map[int]int     // the selected fields, by their place in the survey
	notes   []string
	// quote lets the notes show values.
	quote bool
}

// plan matches the input to a table, or designs one if existing is nil. A quick
// plan reads only a sample, and if that is not enough checks only the names.
func (s *settings) plan(ctx context.Context, in *format.Input, existing *table.Table, quick bool) (*plan, []string, error) {
	p := &planner{settings: s, in: in, slots: map[int]int{}, result: &plan{
		Selection: format.Selection{IgnoreExtra: s.ignoreExtra}, Nulls: s.nulls,
		Where: s.where, Sets: s.sets, Variables: map[string]int{}, Style: s.style,
	}}
	p.quote = s.dryRun || jobctx.Logger(ctx).Enabled(ctx, slog.LevelDebug)
	var err error
	if p.target, err = s.targetOf(in, existing); err != nil {
		return nil, nil, err
	}
	p.survey = format.Survey{Nulls: s.nulls, Start: p.startField, Unfinished: p.unfinished, Quick: quick}
	if err := in.Survey(ctx, &p.survey); err != nil {
		return nil, nil, err
	}
	if len(p.survey.Names) == 0 && p.survey.FirstFault != nil {
		return nil, nil, p.survey.FirstFault
	}
	if p.survey.Partial && in.Layout().Format == format.JSON {
		return nil, nil, nil // later records may have other keys
	}
	for _, stage := range []func() error{
		p.placeFields, p.placeSets, p.bindVariables, p.awaitKeys,
		func() error { return in.Check(ctx, p.result.Selection) },
		p.settle,
	} {
		if err := stage(); err != nil {
			return nil, nil, err
		}
	}
	return p.result, p.notes, nil
}

// startField says what must be found out about the last of names.
func (p *planner) startField(names []row.Name) *cell.Profile {
	name := names[len(names)-1]
	survey := &cell.Profile{Name: name.String(), Kind: row.Text, Given: p.style}
	column := p.target.columnFor(len(names)-1, name)
	copied := p.setOf(p.target.alias(len(names)-1, name)) < 0
	switch {
	case copied && column != nil:
		survey.Kind = column.Kind
	case p.allText || !p.in.Rereadable():
	case copied && p.target.missing(), p.isVariable(p.target.alias(len(names)-1, name)):
		survey.Kind = ""
	}
	return survey
}

func (p *planner) isVariable(name row.Name) bool {
	return slices.ContainsFunc(p.variables, func(v string) bool { return find(v, []row.Name{name}) == 0 })
}

func find(name string, among []row.Name) int {
	return row.Match(row.Exactly([]string{name}), among)[0]
}

// unfinished reports whether later records could change which columns are used.
func (p *planner) unfinished(names []row.Name) bool {
	isJSON := p.in.Layout().Format == format.JSON
	if p.target.missing() {
		return isJSON || slices.ContainsFunc(names, row.Name.Unnamed)
	}
	if !isJSON {
		return false
	}
	for i, place := range row.Match(p.target.names, names) {
		if column := p.target.columns[i]; place < 0 && !column.Generated && p.mustSee(column) {
			return true
		}
	}
	return slices.ContainsFunc(p.variables, func(v string) bool { return find(v, names) < 0 })
}

// use selects a surveyed field, and returns its index in the selection.
func (p *planner) use(place int) int {
	if slot, selected := p.slots[place]; selected {
		return slot
	}
	p.slots[place] = len(p.surveys)
	p.add(p.survey.Names[place], p.survey.Fields[place])
	return p.slots[place]
}

func (p *planner) add(name row.Name, survey *cell.Profile) {
	selection := &p.result.Selection
	if name.Unnamed() {
		selection.Optional = append(selection.Optional, len(selection.Names))
	}
	selection.Names, p.surveys = append(selection.Names, name), append(p.surveys, survey)
}

func (p *planner) addColumn(column row.Column, source int) {
	p.result.Columns, p.result.Sources = append(p.result.Columns, column), append(p.result.Sources, source)
}

func (p *planner) hasColumn(name string) bool {
	return slices.ContainsFunc(p.result.Columns, func(c row.Column) bool { return c.Name == name })
}

// placeFields gives each field its column.
func (p *planner) placeFields() error {
	var extra []row.Name
	for place, name := range p.survey.Names {
		alias := p.target.alias(place, name)
		column, vacant := row.Column{Name: name.Column}, name.Unnamed() && p.survey.Fields[place].Empty()
		found := p.target.columnFor(place, name)
		switch {
		case found != nil && !p.hasColumn(found.Name):
			column = row.Column{Name: found.Name, Kind: found.Kind}
		case vacant, !p.target.missing() && p.isVariable(alias):
			continue
		case !p.target.missing():
			extra = append(extra, name)
			continue
		}
		source := -1 - p.setOf(alias)
		if slot := p.use(place); source == 0 || slices.Contains(p.result.Sources, source) {
			source = slot
		}
		p.addColumn(column, source)
	}
	switch {
	case len(extra) > 0 && (!p.ignoreExtra || len(p.result.Columns)+len(p.sets) == 0):
		return p.target.unknown(p.in.Source(), extra)
	case len(extra) > 0:
		p.notes = append(p.notes, "left out: "+row.List(extra))
	}
	return nil
}

// placeSets adds the computed columns that take no field's place.
func (p *planner) placeSets() error {
	for i, set := range p.sets {
		if slices.Contains(p.result.Sources, -1-i) {
			continue
		}
		column := row.Column{Name: row.Names([]string{set.Column})[0].Column}
		if !p.target.missing() {
			found := find(set.Column, p.target.names)
			if found < 0 {
				return fmt.Errorf("%s: table %s has no column %q, only %s", set, p.table, set.Column, row.List(p.target.names))
			}
			column = row.Column{Name: p.target.columns[found].Name, Kind: p.target.columns[found].Kind}
		}
		p.addColumn(column, -1-i)
	}
	if count := len(p.result.Columns); count > maxColumns && p.target.missing() {
		return fmt.Errorf("%s has %d columns, and the limit is %d; create a table with those that you need, and add --ignore-extra", p.in.Source(), count, maxColumns)
	}
	return nil
}

func (p *planner) bindVariables() error {
	aliases := make([]row.Name, len(p.survey.Names))
	for place, name := range p.survey.Names {
		aliases[place] = p.target.alias(place, name)
	}
	for _, variable := range p.variables {
		place := find(variable, aliases)
		if place < 0 {
			return errs.Usage(fmt.Errorf("an expression uses %q, which is no function and not among the input's columns: %s; text needs quotes", variable, row.List(aliases)))
		}
		p.result.Variables[variable] = p.use(place)
	}
	return nil
}

// mustSee reports whether a column may be written only if some JSON record has
// its key, because NULL is not the same as leaving it alone.
func (p *planner) mustSee(column table.Column) bool {
	return column.HasDefault || column.NotNull || p.mode == table.Upsert
}

// awaitKeys plans for the JSON keys that the survey did not come to.
func (p *planner) awaitKeys() error {
	if p.in.Layout().Format != format.JSON {
		return nil
	}
	for i, column := range p.target.columns {
		switch {
		case p.hasColumn(column.Name), column.Generated:
		case len(p.survey.Names) > 0 && p.mustSee(column):
			p.result.Selection.Refused = append(p.result.Selection.Refused, p.target.names[i])
		default:
			p.addColumn(row.Column{Name: column.Name, Kind: column.Kind}, len(p.surveys))
			p.add(p.target.names[i], &cell.Profile{Name: column.Name, Kind: column.Kind, Given: p.style})
		}
	}
	return nil
}

// settle decides the kinds and styles, and checks the expressions against them.
func (p *planner) settle() error {
	if p.survey.Partial {
		return nil
	}
	r := p.result
	readings, notes, err := cell.Infer(p.surveys, p.in.Semicolons(), p.quote)
	if err != nil {
		return err
	}
	r.Readings, p.notes = readings, append(p.notes, notes...)
	for i, source := range r.Sources {
		switch {
		case source < 0:
		case p.target.missing():
			r.Columns[i].Kind = r.Readings[source].Kind
		default:
			r.Readings[source].Kind = r.Columns[i].Kind
		}
	}
	compiled, err := r.compiled()
	if err != nil {
		return err
	}
	for i, source := range r.Sources {
		if source < 0 && p.target.missing() {
			if r.Columns[i].Kind = compiled.sets[-1-source].Kind; p.allText || r.Columns[i].Kind == row.Other {
				r.Columns[i].Kind = row.Text
			}
		}
	}
	p.noteSurprises()
	return nil
}

func (p *planner) noteSurprises() {
	if p.target.missing() && !p.allText && !p.in.Rereadable() {
		p.notes = append(p.notes, "the new table's columns are text, as the input can be read only once; for other types, create the table first")
	}
	if at := p.survey.Total; at != nil {
		p.notes = append(p.notes, fmt.Sprintf("%s line %d looks like a row of totals; --skip-footer 1 leaves it out", at.Source, at.Line))
	}
}
