package pipeline

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// declareFileFields takes the types that files such as Parquet declare, in place of inferring any.
func (p *planner) declareFileFields(ctx context.Context, names []row.Name) error {
	declared, notes, err := p.schema.Files.Declared(ctx, names, func(position int) input.Need {
		name := names[position]
		switch column := p.columnFor(position, name); {
		case column == nil && p.designsColumns() && !p.AllText && !p.isDropped(name):
			return input.NeedsColumn
		case p.isUsed(position, name):
			return input.NeedsOneType
		case column != nil && !p.isDropped(name):
			return input.NeedOf(parse.SpecOf(p.destination.storedAs(*column, "")))
		}
		return input.NeedsNothing
	})
	p.declared, p.notes = declared, append(p.notes, notes...)
	return err
}

// checkFileKinds refuses files that were written again with text in place of a number or date, or
// the other way round, as the plan would read the one with the style of the other.
func (p *plan) checkFileKinds(ctx context.Context, files *input.Input) error {
	if p.FileKinds == nil {
		return nil
	}
	declared, _, err := files.Declared(ctx, p.Selection.Names, func(index int) input.Need { return input.NeedOf(p.Specs[index]) })
	for index, now := range declared {
		was := row.Column{Kind: p.FileKinds[index]}
		if err == nil && was.IsFreeText() != (row.Column{Kind: now.Kind}).IsFreeText() && input.NeedOf(p.Specs[index]) != input.NeedsNothing {
			err = fmt.Errorf("when records were committed, column %q was %s, and it is now %s; write the file with the old type", p.Selection.Names[index], was.Kind, now.Kind)
		}
	}
	return err
}
