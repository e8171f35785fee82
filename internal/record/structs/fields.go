// Package structs maps the fields of Go structs to columns, and moves their values.
//
// [Of] lists the fields that stand for a table's or a written file's columns. An
// [Encoder] turns those into a row.Line, [Arg] into a statement's arguments, and
// [Destination] scans a query's results into them.
//
// [CSVFields] and [FixedFields] list those that are read from a text file. [NewTarget]
// prepares each one, and a [Filler] parses a record's fields into the targets.
package structs

import (
	"reflect"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// A Field is a struct's field that stands for a column.
type Field struct {
	// Name is the column's.
	Name string
	// Path is how Go code names the field.
	Path string
	// Kind suits a column that is created for it.
	Kind row.Kind

	Type reflect.Type
	Tag  reflect.StructTag
	// Index leads to it from the outermost struct, as in [reflect.Value.FieldByIndex].
	Index []int

	// offset is from the start of the outermost struct, unless behindPointer is set.
	// It lets the commonest types do without reflection, which would double their cost.
	offset        uintptr
	behindPointer bool
}

// Fields are in the order of their declaration.
type Fields []Field

// Names lists the fields' column names.
func (fs Fields) Names() []string {
	names := make([]string, len(fs))
	for i, field := range fs {
		names[i] = field.Name
	}
	return names
}

// Columns describes a table or file that is made for the fields.
func (fs Fields) Columns() []row.Column {
	columns := make([]row.Column, len(fs))
	for i, field := range fs {
		columns[i] = row.Column{Name: field.Name, Kind: field.Kind}
	}
	return columns
}

// A member is a field as [walk] finds it, with its Go name.
type member struct {
	Field
	embedded, exported bool
	// recursive says that its type is one of the structs that it is in.
	recursive bool
	// promoted says that the structs that it is in are all embedded.
	promoted bool
}

// walk calls visit for each field of the struct t, in order. Where visit says to
// flatten a struct, that one's fields come next.
func walk(t reflect.Type, visit func(member) (flatten bool, err error)) error {
	var descend func(parent Field, promoted bool, within []reflect.Type) error
	descend = func(parent Field, promoted bool, within []reflect.Type) error {
		within = append(within, indirect(parent.Type))
		for f := range indirect(parent.Type).Fields() {
			field := Field{
				Name: f.Name, Path: parent.Path + f.Name, Type: f.Type, Tag: f.Tag, Index: slices.Concat(parent.Index, f.Index),
				offset: parent.offset + f.Offset, behindPointer: parent.behindPointer || parent.Type.Kind() == reflect.Pointer,
			}
			flatten, err := visit(member{field, f.Anonymous, f.IsExported(), f.Anonymous && slices.Contains(within, indirect(f.Type)), promoted})
			if flatten && err == nil {
				field.Path += "."
				err = descend(field, promoted && f.Anonymous, within)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return descend(Field{Type: t}, true, nil)
}

// in returns the field of item, and false if a nil pointer is in the way.
func (f *Field) in(item reflect.Value) (reflect.Value, bool) {
	for _, i := range f.Index {
		for item.Kind() == reflect.Pointer {
			if item.IsNil() {
				return item, false
			}
			item = item.Elem()
		}
		item = item.Field(i)
	}
	return item, true
}

// reach is in, but makes what the pointers lack.
func (f *Field) reach(item reflect.Value) reflect.Value {
	for _, i := range f.Index {
		item = allocate(item).Field(i)
	}
	return item
}
