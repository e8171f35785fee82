package pipeline

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/row"
)

// declareFileFields takes the types that files such as Parquet declare, in place of inferring any.
func (p *planner) declareFileFields(ctx context.Context, names []row.Name) error {
	declared, notes, err := p.schema.Files.Declared(ctx, names, func(position int) bool {
		return p.designsColumns() && !p.AllText && !p.isDropped(names[position]) && p.columnFor(position, names[position]) == nil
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
	declared, _, err := files.Declared(ctx, p.Selection.Names, nil)
	for index, now := range declared {
		was, spec := row.Column{Kind: p.FileKinds[index]}, p.Specs[index]
		if err == nil && was.IsFreeText() != (row.Column{Kind: now.Kind}).IsFreeText() && (spec.HasNumbers() || spec.HasDates()) {
			err = fmt.Errorf("when records were committed, column %q was %s, and it is now %s; write the file with the old type", p.Selection.Names[index], was.Kind, now.Kind)
		}
	}
	return err
}
