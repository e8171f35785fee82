package pipeline

import (
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
)

// dropNullObjects forgets the keys of flattened records that were only ever NULL, and
// may stand for objects: actor beside actor_login, or any that the table does not have.
func (p *planner) dropNullObjects() {
	f := &p.fields
	for position := len(f.Names) - 1; position >= 0; position-- {
		name := f.Names[position]
		if !f.Fields[position].Empty() || p.columnFor(position, name) != nil {
			continue
		}
		isMember := func(other row.Name) bool { return strings.HasPrefix(other.Title, name.Title+"_") }
		if p.destination.exists && !p.isUsed(position, name) || slices.ContainsFunc(f.Names, isMember) {
			f.Names, f.Fields = slices.Delete(f.Names, position, position+1), slices.Delete(f.Fields, position, position+1)
		}
	}
}

// isTakenApart reports whether a column of the table gets no value, while the members
// of an object of its name are left out. A key that is only ever NULL gives none.
func (p *planner) isTakenApart(column int) bool {
	name := p.destination.names[column]
	if files := p.schema.Files; files == nil || !files.Layout().Flattens() || p.Expressions.setOf(name) >= 0 {
		return false
	}
	position, prefix := indexOf(name.Title, p.fields.Names), row.ColumnName(name.Title)+"_"
	isMember := func(other row.Name) bool { return strings.HasPrefix(other.Column, prefix) }
	return slices.ContainsFunc(p.extra, isMember) && (position < 0 || p.fields.Fields[position].Empty())
}
