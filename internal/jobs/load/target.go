package load

import (
	"fmt"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// target is the table as the input sees it. The zero value is a missing table.
type target struct {
	table   string
	columns []table.Column
	names   []row.Name
	// matches has each field's column, or -1, for a file with a header.
	matches    []int
	positional bool
}

func (s *settings) targetOf(in *format.Input, existing *table.Table) (target, error) {
	if existing == nil {
		return target{}, nil
	}
	layout := in.Layout()
	t := target{table: s.table, positional: layout.Positional()}
	for _, column := range existing.Columns {
		column.Kind = kindOf(column)
		// Unless it can be left out, the writer explains that it cannot be written.
		if !column.Generated || !s.ignoreExtra && !t.positional {
			t.columns, t.names = append(t.columns, column), append(t.names, row.Name{Title: column.Name, Column: column.Name})
		}
	}
	if t.matches = row.Match(layout.Names, t.names); !t.positional {
		return t, nil
	}
	if len(layout.Names) != len(t.columns) {
		return t, fmt.Errorf("%s has no header and %d fields, but table %s has %d columns; name the fields with --columns",
			in.Source(), len(layout.Names), s.table, len(t.columns))
	}
	for place := range t.matches {
		t.matches[place] = place
	}
	return t, nil
}

func kindOf(column table.Column) row.Kind {
	if column.Kind == row.Other && column.Type == "" { // SQLite needs no type
		return row.Text
	}
	return column.Kind
}

func (t target) missing() bool { return t.table == "" }

// columnFor returns the column of a field, or nil.
func (t target) columnFor(place int, name row.Name) *table.Column {
	var match int
	if place < len(t.matches) {
		match = t.matches[place]
	} else {
		match = row.Match([]row.Name{name}, t.names)[0]
	}
	if match < 0 {
		return nil
	}
	return &t.columns[match]
}

// alias is what expressions call a field.
func (t target) alias(place int, name row.Name) row.Name {
	if t.positional && place < len(t.names) {
		return t.names[place]
	}
	return name
}

func (t target) unknown(source string, extra []row.Name) error {
	return fmt.Errorf("%s: table %s has no column for %s; it has %s. Rename fields with --columns, or leave them out with --ignore-extra",
		source, t.table, row.List(extra), row.List(t.names))
}
