package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// maxColumns is PostgreSQL's limit, which is lower than SQLite's.
const maxColumns = 1600

// planner makes one plan.
type planner struct {
	Options
	schema connector.Schema
	// sampleOnly reads only the start of the files. If that is not enough to infer
	// the types, only the names are checked.
	sampleOnly bool
	// showValues lets the notes quote the input.
	showValues bool
	// passesThrough checks no value of a typed source.
	passesThrough bool

	destination destination
	fields      input.Profile
	// declared has the type of each field, if the source or the files declare them.
	declared []row.Column
	// keyed says that each record names its own fields, as in JSON, so that a later
	// one may have others.
	keyed bool
	// readWithin is the result of variablesReadWithin.
	readWithin []string
	// indexes has the index in the plan's selection of each selected field.
	indexes map[int]int
	// extra are the fields that the table has no column for.
	extra []row.Name
	// renamed has the fields that are renamed or dropped.
	renamed map[row.Name]rename
	// sparse are the fields that some of the files lack.
	sparse []row.Name
	// selected has the profile of each selected field.
	selected []*infer.Profile

	// plan is nil if a sample did not show which fields there are.
	plan  *plan
	notes []notice.Notice
}

// run fits the source to a table, or designs the columns if existing is nil.
func (p *planner) run(ctx context.Context, existing *sqldb.Table) (err error) {
	p.indexes, p.plan = map[int]int{}, &plan{storedPlan: storedPlan{
		Selection: format.Selection{IgnoreExtra: p.IgnoreExtra}, Nulls: p.Nulls, Style: p.Style,
		Where: p.Expressions.where, Sets: p.Expressions.sets, Variables: map[string]int{}, Structured: true,
	}}
	files := p.schema.Files
	if files == nil {
		err = p.declareFields(ctx, existing)
	} else {
		err = p.profileFields(ctx, existing)
	}
	if err != nil || p.fields.Partial && p.keyed {
		p.plan = nil
		return err
	}
	for _, stage := range []func() error{p.checkRenames, p.mapFields, p.checkSharesColumns, p.mapSets, func() error { return p.bindVariables(ctx) }} {
		if err := stage(); err != nil {
			return err
		}
	}
	if p.noteUnmatched(); p.keyed {
		p.mapUnseenKeys()
	}
	if files != nil {
		p.allowSparseFields()
		err = files.Check(ctx, p.plan.Selection)
	}
	if errors.Is(err, format.ErrExtraColumn) {
		err = fmt.Errorf("%w, or %s", err, newColumnAdvice)
	}
	if err != nil || p.fields.Partial {
		return err
	}
	if err := p.inferTypes(); err != nil {
		return err
	}
	if err := p.inferComputedKinds(ctx); err != nil {
		return err
	}
	return p.warnOfMissingPaths(ctx)
}

// selectField has the field at a position read, and returns its index in the selection.
func (p *planner) selectField(position int) int {
	if _, selected := p.indexes[position]; !selected {
		if p.schema.Files != nil && p.declared != nil {
			p.plan.FileKinds = append(p.plan.FileKinds, p.declared[position].Kind)
		}
		p.indexes[position] = p.addSelected(p.fields.Names[position], p.fields.Fields[position])
	}
	return p.indexes[position]
}

func (p *planner) addSelected(name row.Name, profile *infer.Profile) (index int) {
	selection, index := &p.plan.Selection, len(p.selected)
	if name.Unnamed() {
		selection.Optional = append(selection.Optional, index)
	}
	selection.Names, p.selected = append(selection.Names, name), append(p.selected, profile)
	return index
}

func (p *planner) addColumn(column row.Column, from origin) {
	p.plan.Columns, p.plan.Origins = append(p.plan.Columns, column), append(p.plan.Origins, from)
}

func (p *planner) hasColumn(name string) bool {
	return slices.ContainsFunc(p.plan.Columns, func(c row.Column) bool { return c.Name == name })
}

// mapFields gives each field its column. An assignment of the same name takes its place.
func (p *planner) mapFields() error {
	for position, name := range p.fields.Names {
		column, written := p.columnOf(position, name)
		if !written {
			continue
		}
		from := fromField(p.selectField(position))
		if set := p.setFor(position, name); set >= 0 && !slices.Contains(p.plan.Origins, fromSet(set)) {
			from = fromSet(set)
		}
		p.addColumn(column, from)
	}
	if len(p.extra) == 0 || p.IgnoreExtra && len(p.plan.Columns)+len(p.plan.Sets) > 0 {
		return nil
	}
	advice := newColumnAdvice + "; --ignore-extra leaves out all such fields"
	if p.AddColumns {
		advice = "--add-columns needs a name that is new, so give one with --rename OLD=NEW, or leave the field out with --drop NAME"
	}
	return fmt.Errorf("%s: table %s has no column for %s; it has %s. To go on, %s", p.schema.Source, p.Table, row.List(p.extra), row.List(p.destination.names), advice)
}

// columnOf returns a field's column, or notes that the field is left out.
func (p *planner) columnOf(position int, name row.Name) (column row.Column, written bool) {
	if p.declared != nil && (p.schema.Files == nil || !p.AllText) {
		column = p.declared[position]
	}
	column.Name = p.newName(name).Column
	switch match := p.columnFor(position, name); {
	case p.isDropped(name):
		p.plan.Selection.Skipped = append(p.plan.Selection.Skipped, name)
	case match != nil && match.Generated && p.setFor(position, name) < 0:
		p.plan.Selection.Skipped = append(p.plan.Selection.Skipped, name)
		p.notes = append(p.notes, notice.Infof("column %q is generated, so the input's is left out", match.Name))
	case match != nil && !p.hasColumn(match.Name):
		return p.destination.storedAs(*match, column.Kind), true
	case p.newName(name).Unnamed() && p.schema.Files != nil && p.fields.Fields[position].Empty():
	case !p.destination.exists, match == nil && p.canAdd(p.newName(name), column.Name):
		return column, true
	case !p.isUsed(position, name) || p.renamed[name].to != "":
		p.extra = append(p.extra, p.newName(name))
	}
	return column, false
}

// noteUnmatched warns of columns that get no value. Beside fields that are left out,
// they may be the same ones under new names.
func (p *planner) noteUnmatched() {
	renamed := len(p.extra) > 0
	var unfilled []row.Name
	for i, column := range p.destination.columns {
		isLeftNull := !column.HasDefault && !column.NotNull && !p.Upsert && (!p.keyed || !p.fields.Stopped && len(p.fields.Names) > 0)
		if p.isTakenApart(i) {
			p.notes = append(p.notes, notice.Warnf("nothing fills %q of table %s, as %s takes its objects apart; without that, they stay whole", column.Name, p.Table, errs.Flatten))
		} else if !p.hasColumn(column.Name) && !column.Generated && (isLeftNull || renamed && !slices.Contains(p.destination.primaryKey, column.Name)) {
			unfilled = append(unfilled, p.destination.names[i])
		}
	}
	switch {
	case len(unfilled) > 0 && renamed:
		advice := ""
		if len(p.extra) == 1 && len(unfilled) == 1 && p.Renames.onlyDrop() {
			advice = "; if they are the same, add " + rename{p.extra[0].Column, unfilled[0].Column}.String()
		}
		p.notes = append(p.notes, notice.Warnf("the input's %s is left out, and nothing fills %s of table %s%s", row.List(p.extra), row.List(unfilled), p.Table, advice))
	case len(unfilled) > 0:
		p.notes = append(p.notes, notice.Warnf("the input has no field for %s of table %s, which is left NULL", row.List(unfilled), p.Table))
	case renamed:
		p.notes = append(p.notes, notice.Infof("left out: %s", row.List(p.extra)))
	}
}

// mapSets adds the computed columns that take no field's place.
func (p *planner) mapSets() error {
	for i, set := range p.plan.Sets {
		if slices.Contains(p.plan.Origins, fromSet(i)) {
			continue
		}
		d, column := p.destination, row.Column{Name: p.columnName(set.Column)}
		match := indexOf(set.Column, d.names)
		if match < 0 && !p.AddColumns { // the first release made the column file of --set _file=…
			match = row.Match(row.Exactly([]string{set.Column}), d.names)[0]
		}
		if match >= 0 {
			column = d.storedAs(d.columns[match], row.Text)
		} else if !p.designsColumns() {
			return fmt.Errorf("%s: table %s has no column %q, only %s; --add-columns adds it", set, p.Table, set.Column, row.List(d.names))
		}
		p.addColumn(column, fromSet(i))
	}
	if len(p.plan.Columns) == 0 && len(p.renamed) > 0 && !p.keyed {
		return errs.Usage(fmt.Errorf("--drop leaves no column of %s to write", p.schema.Source))
	}
	if count := len(p.plan.Columns); count > maxColumns && !p.destination.exists && p.schema.Files != nil {
		return fmt.Errorf("%s has %d columns, and the limit is %d; create a table with those that you need, and add --ignore-extra", p.schema.Source, count, maxColumns)
	}
	return nil
}

// bindVariables finds what each name in an expression stands for: a field as it was read,
// or else as it is renamed, or else metadata.
func (p *planner) bindVariables(ctx context.Context) error {
	asRead, asRenamed := make([]row.Name, len(p.fields.Names)), make([]row.Name, len(p.fields.Names))
	for position, name := range p.fields.Names {
		if asRead[position] = p.inputName(position, name); p.renamed[name].to != "" {
			asRenamed[position] = p.newName(name)
		}
	}
	for _, variable := range slices.Compact(slices.Sorted(slices.Values(p.Expressions.variables))) {
		position, renamed := indexOf(variable, asRead), indexOf(variable, asRenamed)
		if position < 0 {
			position = renamed
		} else if renamed >= 0 && renamed != position {
			p.notes = append(p.notes, notice.Warnf("in expressions, %s is the input's %q; for the column that is renamed to it, write %s",
				variable, asRead[position], expr.Reference(asRead[renamed].Column)))
		}
		if position >= 0 {
			p.plan.Variables[variable] = p.selectField(position)
		} else if !isMetadata(variable) {
			return errs.Usage(fmt.Errorf("an expression uses %q, which is no function and not among the input's columns: %s; text needs quotes", variable, row.List(asRead)))
		} else if err := p.useMetadata(ctx, variable); err != nil {
			return err
		}
	}
	return nil
}

// mapUnseenKeys plans for the columns whose keys the profiled records lacked.
func (p *planner) mapUnseenKeys() {
	for i, column := range p.destination.columns {
		switch name := p.destination.names[i]; {
		case p.hasColumn(column.Name), column.Generated:
		case row.Match([]row.Name{name}, p.Renames.sources())[0] >= 0: // that key is not for this column
		case len(p.fields.Names) > 0 && p.needsValue(column):
			p.plan.Selection.Refused = append(p.plan.Selection.Refused, name)
		default:
			stored := p.destination.storedAs(column, "")
			p.addColumn(stored, fromField(p.addSelected(name, infer.NewProfile(column.Name, stored, p.Style))))
		}
	}
}
