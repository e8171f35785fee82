package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/row"
)

// newColumnAdvice is the way out for fields that a table has no column for.
const newColumnAdvice = "give a field another name with --rename OLD=NEW, leave it out with --drop NAME, or add its column to the table with --add-columns"

// designsColumns reports whether a field that has no column gets a new one.
func (p *planner) designsColumns() bool { return !p.destination.exists || p.AddColumns }

// canAdd reports whether an existing table may get a column for a field. A value under
// no name is more likely a stray delimiter's doing than a new column.
func (p *planner) canAdd(field row.Name, column string) bool {
	isTaken := func(c row.Name) bool { return strings.EqualFold(c.Title, column) }
	return p.AddColumns && !field.Unnamed() && !slices.ContainsFunc(p.destination.names, isTaken)
}

// checkSharesColumns keeps the wrong file, or one whose first row was taken for a header,
// from changing the table.
func (p *planner) checkSharesColumns() error {
	if !p.destination.exists || len(p.plan.Columns) == 0 || slices.ContainsFunc(p.plan.Columns, p.destination.has) {
		return nil
	}
	return fmt.Errorf("%s has %s, and table %s has none of them, only %s; --add-columns needs one in common, so check the input and the table, or match them with --rename OLD=NEW",
		p.schema.Source, row.List(p.fields.Names), p.Table, row.List(p.destination.names))
}

// fieldsOfAll returns the first header's names, and then those of later headers that the
// options have a use for. It notes which some file lacks.
func (p *planner) fieldsOfAll(headers [][]row.Name) []row.Name {
	all := slices.Clone(headers[0])
	for _, header := range headers[1:] {
		renames := row.Match(header, p.Renames.sources())
		for position, known := range row.Match(header, all) {
			if name := header[position]; known < 0 && !name.Unnamed() && (p.AddColumns || renames[position] >= 0) {
				all = append(all, row.NextName(all, name.Title))
			}
		}
	}
	for _, header := range headers {
		for i, position := range row.Match(all, header) {
			if position < 0 && !slices.Contains(p.sparse, all[i]) {
				p.sparse = append(p.sparse, all[i])
			}
		}
	}
	return all
}

// allowSparseFields lets the files from before a column appeared be loaded with those from
// after, wherever writing NULL is the same as leaving the column out.
func (p *planner) allowSparseFields() {
	if !p.AddColumns || p.Upsert {
		return
	}
	for position, name := range p.fields.Names {
		index, selected := p.indexes[position]
		if column := p.columnFor(position, name); !selected || name.Unnamed() || !slices.Contains(p.sparse, name) || column != nil && p.needsValue(*column) {
			continue
		}
		p.plan.Selection.Optional = append(p.plan.Selection.Optional, index)
		p.notes = append(p.notes, notice.Warnf("only some of the files have %q, which is NULL for the others", name))
	}
}
