package pipeline

import (
	"context"
	"reflect"
	"slices"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// declareFields starts from the types that the source declares, and reads ahead only
// in the columns whose values may be written in any way. It selects every field, as
// a typed row is only split, and never parsed by name.
func (p *planner) declareFields(ctx context.Context, existing *sqldb.Table) error {
	f := &p.fields
	p.declared = p.schema.Columns
	f.Names = row.Exactly(row.ColumnNames(p.schema.Columns))
	if err := p.matchDestination(existing, f.Names, false); err != nil {
		return err
	}
	var doubtful []int
	p.plan.Verbatim = make([]bool, len(f.Names))
	for i, source := range p.schema.Columns {
		profile := p.declaredProfile(i, source)
		if profile.Widens && p.Style.Zone == "" {
			isPlain, err := p.schema.HasPlainTimes(ctx, source)
			if profile.Widens = !isPlain; err != nil {
				return err
			}
		}
		if spec := (parse.Spec{Kind: profile.Kind, Structure: profile.Structure}); source.IsFreeText() && (spec.HasNumbers() || spec.HasDates()) {
			doubtful = append(doubtful, i)
		}
		f.Fields, p.plan.SourceKinds = append(f.Fields, profile), append(p.plan.SourceKinds, source.Kind)
		p.selectField(i)
	}
	if len(doubtful) == 0 {
		return nil
	}
	return p.profileRows(ctx, doubtful)
}

// declaredProfile has the kind Text for a field that is passed on as it is.
func (p *planner) declaredProfile(position int, source row.Column) *infer.Profile {
	name, target := p.fields.Names[position], source
	column, copied := p.columnFor(position, name), !p.isDropped(name) && p.setFor(position, name) < 0
	if column != nil && copied {
		target = p.destination.storedAs(*column, source.Kind)
	}
	if p.passesThrough && needsCheck(source, target) {
		p.warnOfNoCheck(source, target)
	}
	// A file takes any value, and gets the same text with expressions as without.
	unchecked := p.passesThrough || !needsCheck(source, target) || !copied || p.Table == ""
	if unchecked {
		if target = (row.Column{Kind: row.Text}); p.isUsed(position, name) && source.Kind != row.Other {
			target.Kind = source.Kind
		}
		p.plan.Verbatim[position] = target.Kind != row.Text || p.Table == ""
	}
	profile := infer.NewProfile(source.Name, target, p.Style.For(source))
	profile.Widens = source.Unchecked && (column == nil && p.designsColumns() || unchecked) && (target.Kind == row.Date || target.Kind == row.Timestamp)
	return profile
}

func (p *planner) warnOfNoCheck(source, target row.Column) {
	if spec := parse.SpecOf(target); spec.HasDates() || spec.Structure != nil {
		p.notes = append(p.notes, notice.Warnf("column %q goes on unchecked, as an earlier release began this copy; to have it checked, copy it afresh", source.Name))
	}
}

// needsCheck reports whether a database could take a value of the source's column
// for something else in the target's, or drop a part of it.
func needsCheck(source, target row.Column) bool {
	from, to := parse.SpecOf(source), parse.SpecOf(target)
	switch {
	case to.Structure == nil && to.Kind != row.Boolean && !parse.HasStyle(to.Kind):
		return false
	case source.Unchecked:
		return true
	case from.Kind.IsNumber() && to.Kind.IsNumber():
		return false
	}
	return !reflect.DeepEqual(from, to)
}

// profileRows reads the fields at some positions until their profiles are settled.
func (p *planner) profileRows(ctx context.Context, positions []int) error {
	at := infer.Position{Source: p.schema.Source}
	return p.schema.LookAhead(ctx, positions, func(line row.Line) bool {
		at.Row++
		i := 0
		for text, valid := range line.Fields() {
			p.fields.Fields[positions[i]].Observe(declaredField(text, valid, p.plan.SourceKinds[positions[i]]), p.Nulls, at)
			i++
		}
		return at.Row%infer.Stride != 0 || slices.ContainsFunc(positions, func(position int) bool { return !p.fields.Fields[position].Settled() })
	})
}

// declaredField returns a value of a table as a field. A number that is stored as one
// has a decimal point, whatever the texts beside it have.
func declaredField(text []byte, valid bool, kind row.Kind) row.Field {
	if !valid {
		return row.Field{}
	}
	if kind.IsNumber() || kind == row.JSON {
		if n, isNumber := parse.ScanNumber(text, '.'); isNumber && n.Separators == 0 {
			return row.Field{Text: text, Form: row.JSONLiteral}
		}
	}
	if kind == row.JSON {
		return row.Field{Text: text, Form: row.Quoted}
	}
	return row.Field{Text: text, Form: row.JSONString}
}

// appendFieldsOf appends the fields of a typed row, up to those that came after the plan.
func (p *plan) appendFieldsOf(fields []row.Field, line row.Line) []row.Field {
	for text, valid := range line.Fields() {
		if len(fields) == len(p.SourceKinds) {
			break
		}
		fields = append(fields, declaredField(text, valid, p.SourceKinds[len(fields)]))
	}
	return fields
}
