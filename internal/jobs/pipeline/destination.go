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
}

// matchDestination pairs the fields that are known from the start with the table's columns.
func (p *planner) matchDestination(existing *sqldb.Table, fields []row.Name, positional bool) error {
	if existing == nil {
		return nil
	}
	d := &p.destination
	d.exists, d.positional = true, positional
	for _, column := range existing.Columns {
		column.Kind = kindOf(column)
		// Unless it can be left out, the sink explains that it cannot be written.
		if !column.Generated || !p.IgnoreExtra && !positional {
			d.columns, d.names = append(d.columns, column), append(d.names, row.Name{Title: column.Name, Column: column.Name})
		}
	}
	if d.matches = row.Match(fields, d.names); !positional {
		return nil
	}
	if len(fields) != len(d.columns) {
		return fmt.Errorf("%s has no header and %d fields, but table %s has %d columns; name the fields with --columns",
			p.schema.Source, len(fields), p.Table, len(d.columns))
	}
	for position := range d.matches {
		d.matches[position] = position
	}
	return nil
}

func kindOf(column sqldb.Column) row.Kind {
	if column.Kind == row.Other && column.Type == "" { // SQLite needs no type
		return row.Text
	}
	return column.Kind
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
