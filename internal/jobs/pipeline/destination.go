package pipeline

import (
	"fmt"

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
	if existing == nil {
		return nil
	}
	d := &p.destination
	*d = destination{exists: true, positional: positional, dynamic: existing.DynamicTypes, typedSource: p.schema.Files == nil, primaryKey: existing.PrimaryKey}
	// Without names, the input has either all the columns or those that can be written.
	withGenerated := !positional || len(fields) == len(existing.Columns)
	for _, column := range existing.Columns {
		if withGenerated || !column.Generated {
			d.columns, d.names = append(d.columns, column), append(d.names, row.Name{Title: column.Name, Column: column.Name})
		}
	}
	if positional && len(fields) != len(d.columns) {
		return fmt.Errorf("%s has no header and %d fields, but table %s has %d columns; name the fields with --columns",
			p.schema.Source, len(fields), p.Table, len(d.columns))
	}
	d.matches = row.Match(fields, d.names)
	for position, field := range fields {
		if positional {
			d.matches[position] = position
		} else if d.typedSource {
			d.matches[position] = row.Find(existing.Names(), field.Title)
		}
	}
	return nil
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
func (d destination) columnFor(position int, name row.Name) *sqldb.Column {
	var match int
	if position < len(d.matches) {
		match = d.matches[position]
	} else {
		match = row.Match([]row.Name{name}, d.names)[0]
	}
	if match < 0 {
		return nil
	}
	return &d.columns[match]
}

// alias is what expressions call a field.
func (d destination) alias(position int, name row.Name) row.Name {
	if d.positional && position < len(d.names) {
		return d.names[position]
	}
	return name
}
