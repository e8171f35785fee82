package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Refinable are the shaping parameters that a bad record's message may ask for, and that a
// restart may add. Either the plan shows that they change no committed value, or the
// engine does, by finding the committed records as they were.
var Refinable = []string{"decimal", "currency", "date-format", "ignore-extra", "pad-rows", "comment", "skip-footer", "encoding"}

// resumed returns the plan for a step that has committed records. The plan stands, so
// that an edit of the input cannot change how the rest is read. It follows only the
// table's types, and settings that decide what it had left open.
func (p *plan) resumed(schema connector.Schema, existing *sqldb.Table, o Options) (*plan, error) {
	if err := p.checkSourceColumns(schema, o); err != nil {
		return nil, err
	}
	q := &plan{storedPlan: p.storedPlan}
	q.Specs, q.Columns, q.TextStyles = slices.Clone(p.Specs), slices.Clone(p.Columns), maps.Clone(p.TextStyles)
	q.Verbatim, q.Metadata = slices.Clone(p.Verbatim), p.Metadata.following(schema.Files)
	q.retype(existing)
	q.Selection.IgnoreExtra = o.IgnoreExtra
	if err := q.refine(o.Style); err != nil {
		return nil, err
	}
	_, err := q.compiled()
	return q, err
}

// checkSourceColumns refuses a typed source whose fields are no longer where the plan has
// them. More may follow if nothing is lost without them, as where a copy has added a
// column to the table that it reads.
func (p *plan) checkSourceColumns(schema connector.Schema, o Options) error {
	if p.SourceKinds == nil {
		return nil
	}
	was, now := p.Selection.Names, row.Exactly(row.ColumnNames(schema.Columns))
	isLost := func(added row.Name) bool {
		return !o.IgnoreExtra && !slices.Contains(row.ColumnNames(p.Columns), added.Title)
	}
	if len(now) < len(was) || !slices.Equal(was, now[:len(was)]) || slices.ContainsFunc(now[len(was):], isLost) {
		return fmt.Errorf("the columns of %s have changed from %s to %s", schema.Source, row.List(was), row.List(now))
	}
	return nil
}

// retype takes the types that the table has now, since a user may widen the column
// that a record did not fit.
func (p *plan) retype(existing *sqldb.Table) {
	d := destination{dynamic: existing.DynamicTypes, typedSource: p.SourceKinds != nil}
	for i, was := range p.Columns {
		column, found := existing.Column(was.Name)
		now := d.storedAs(column, was.Kind)
		isSame := now.Kind == was.Kind && reflect.DeepEqual(now.Structure, was.Structure)
		// The first release knew less of some types, which is no change to the table.
		isOnlyBetterKnown := !p.Structured && was.Kind == row.Other && (now.Kind == row.Other || d.dynamic)
		if !found || isSame || isOnlyBetterKnown {
			continue
		}
		p.Columns[i] = now
		if index, isField := p.Origins[i].field(); isField {
			old, spec := p.Specs[index], parse.SpecOf(now)
			if spec.Style = p.Style; old.HasNumbers() || old.HasDates() {
				spec.Style = old.Style
			}
			if p.Specs[index] = spec; p.isVerbatim(index) {
				p.Verbatim[index] = false
			}
		}
	}
}

func (p *plan) refine(given parse.Style) error {
	added := given.Without(p.Style)
	for index := range p.Selection.Names {
		if err := p.Specs[index].Refine(added); err != nil {
			return fmt.Errorf("when records were committed, column %q was read %w", p.Selection.Names[index], err)
		}
	}
	for _, expression := range p.expressions() {
		style := p.styleOf(expression)
		if err := style.Refine(added); err != nil {
			return fmt.Errorf("when records were committed, the text in '%s' was read %w", expression, err)
		} else if style != p.styleOf(expression) {
			p.setStyleOf(expression, style)
		}
	}
	p.Style = given
	return nil
}
