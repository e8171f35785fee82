package pipeline

import (
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// destination is an existing table as the source sees it. The zero value stands for
// a new table or a file, which gets a column for each field.
type destination struct {
	exists  bool
	columns []sqldb.Column
	names   []row.Name
	// matches has the column of each field that is known from the start, or -1.
	matches []int
	// positional says that the fields have no names, and are the columns in order.
	positional bool
	// dynamic says that a column of no known type stores each value with its own, and
	// typedSource that the values have one.
	dynamic, typedSource bool
	primaryKey           []string
}

// matchDestination pairs the fields that are known from the start with the table's columns.
func (p *planner) matchDestination(existing *sqldb.Table, fields []row.Name, positional bool) error {
	if p.findRenamed(fields); existing == nil {
		return nil
	}
	var kept []row.Name
	var positions []int
	for position, field := range fields {
		if !p.isDropped(field) {
			kept, positions = append(kept, p.newName(field)), append(positions, position)
		}
	}
	d := &p.destination
	*d = destination{
		exists: true, positional: positional && p.Renames.onlyDrop(), matches: slices.Repeat([]int{-1}, len(fields)),
		dynamic: existing.DynamicTypes, typedSource: p.schema.Files == nil, primaryKey: existing.PrimaryKey,
	}
	// Without names, the input has either all the columns or those that can be written.
	withGenerated := !d.positional || len(kept) == len(existing.Columns)
	for _, column := range existing.Columns {
		if withGenerated || !column.Generated {
			d.columns, d.names = append(d.columns, column), append(d.names, row.Name{Title: column.Name, Column: column.Name})
		}
	}
	var matches []int
	switch {
	case d.positional:
		if matches = p.columnsInOrder(len(kept)); len(matches) != len(kept) {
			return fmt.Errorf("%s has no header and %d fields, but table %s has %d columns; name the fields with --columns",
				p.schema.Source, len(kept), p.Table, len(d.columns))
		}
	case d.typedSource:
		for _, name := range kept {
			matches = append(matches, row.Find(existing.Names(), name.Title))
		}
	default:
		matches = row.Match(kept, d.names)
	}
	for i, position := range positions {
		d.matches[position] = matches[i]
	}
	return nil
}

// columnsInOrder returns the columns for fields that have no names. If there are too
// many, those that are computed are left out.
func (p *planner) columnsInOrder(fields int) (columns []int) {
	for i, name := range p.destination.names {
		if len(p.destination.names) == fields || p.Expressions.setOf(name) < 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

// has reports whether a planned column is one that the table has already.
func (d destination) has(column row.Column) bool {
	return slices.ContainsFunc(d.columns, func(c sqldb.Column) bool { return c.Name == column.Name })
}

// storedAs returns what a column stores, given the kind of a typed source's values.
func (d destination) storedAs(column sqldb.Column, source row.Kind) row.Column {
	stored := row.Column{Name: column.Name, Kind: column.Kind, Structure: column.Structure}
	switch {
	case column.Kind != row.Other:
	case d.dynamic && d.typedSource:
		stored.Kind = source
	case column.Type == "": // SQLite needs no type
		stored.Kind = row.Text
	}
	return stored
}

// columnFor returns the column of the field at a position, or nil.
func (p *planner) columnFor(position int, name row.Name) *sqldb.Column {
	d, match := &p.destination, -1
	if position < len(d.matches) {
		match = d.matches[position]
	} else if !p.isDropped(name) {
		match = row.Match([]row.Name{p.newName(name)}, d.names)[0]
	}
	if match < 0 {
		return nil
	}
	return &d.columns[match]
}

// inputName is the name that a field is read under. Without a header, it is its column's.
func (p *planner) inputName(position int, name row.Name) row.Name {
	if d := &p.destination; d.positional && position < len(d.matches) && d.matches[position] >= 0 {
		return d.names[d.matches[position]]
	}
	return name
}

// setFor returns the index of the assignment that takes a field's place, or -1.
func (p *planner) setFor(position int, name row.Name) int {
	if p.isDropped(name) {
		return -1
	}
	return p.Expressions.setOf(p.newName(p.inputName(position, name)))
}

// isUsed reports whether an expression may read a field, by either of its names.
func (p *planner) isUsed(position int, name row.Name) bool {
	return p.Expressions.uses(p.inputName(position, name)) || p.renamed[name].to != "" && p.Expressions.uses(p.newName(name))
}
