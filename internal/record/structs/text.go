package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A CSVField is a field that is read from a delimited file. Its Name is its csv tag's,
// else its db tag's, else its Go name.
type CSVField struct {
	Field
	// Options follow the name in its csv tag.
	Options []string
	// Written is its name in [Of], which differs where a csv tag has only options.
	Written string
	// Outranked says that Of leaves it out, for an outer field of that name.
	Outranked bool
	// Spare says that only Of takes it for a column, as Go code cannot select it by its
	// name, or its db tag is "-". It is read where a file has that column.
	Spare bool
	// Problem, if set, is why a spare field cannot be read.
	Problem error
}

// CSVFields returns the fields of the struct t, which include all that Of would.
func CSVFields(t reflect.Type) (fields []CSVField, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	err = walk(t, func(m member) (flatten bool, err error) {
		name := m.taggedName("csv")
		switch {
		case name == "-":
		case m.embedsFields(name != ""):
			return true, m.checkReachable()
		case m.exported:
			_, options, _ := strings.Cut(m.Tag.Get("csv"), ",")
			field := CSVField{Field: m.Field, Options: strings.Split(options, ","), Written: cmp.Or(name, snakeCase(m.Name))}
			if field.Name, field.Spare = cmp.Or(name, m.taggedName("db"), m.Name), !m.isSelectable(t); field.Name == "-" {
				field.Name, field.Spare = field.Written, true
			}
			fields = append(fields, field)
		}
		return false, nil
	})
	for i := range fields {
		field := &fields[i]
		for j, other := range fields {
			switch depth := len(other.Index) - len(field.Index); {
			case j == i || other.Written != field.Written:
			case depth < 0:
				field.Outranked = true
			case depth == 0 && field.Spare:
				field.Problem = fmt.Errorf("it could be for field %s or %s; give one another name in its csv tag, or the tag \"-\"", field.Path, other.Path)
			}
		}
	}
	return slices.DeleteFunc(fields, func(f CSVField) bool { return f.Outranked && f.Spare }), err
}

// embedsFields reports whether the member stands for its own fields, rather than for
// one value, as it does if it is named by a tag or parses itself.
func (m member) embedsFields(named bool) bool {
	return m.embedded && indirect(m.Type).Kind() == reflect.Struct && (!m.exported || !named && textClass(valueType(m.Type)) == classNone)
}

func (m member) checkReachable() error {
	switch {
	case m.recursive:
		return fmt.Errorf("%s embeds itself; leave that out with the tag \"-\"", indirect(m.Type))
	case !m.exported && m.Type.Kind() == reflect.Pointer:
		return fmt.Errorf("field %s cannot be set, as it points to an unexported struct; embed the struct itself, or leave it out with the tag \"-\"", m.Path)
	}
	return nil
}

// isSelectable reports whether the member is what its name means on the struct t.
func (m member) isSelectable(t reflect.Type) bool {
	selected, _ := t.FieldByName(m.Name)
	return slices.Equal(selected.Index, m.Index)
}

// FixedFields returns the fields of the struct t that have a fixed tag, under their Go
// names, with those of the structs in it. It refuses a tag that it would have to pass over.
func FixedFields(t reflect.Type) (fields Fields, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	err = walk(t, func(m member) (flatten bool, err error) {
		switch tag := m.Tag.Get("fixed"); {
		case tag == "-", m.Name == "_", m.isOverridden(t):
		case tag != "" && m.exported:
			fields = append(fields, m.Field)
		case tag == "" && !hasFixedTags(m.Type, map[reflect.Type]bool{t: true}):
		case m.Type.Kind() == reflect.Struct && (m.exported || m.embedded):
			return true, nil
		case !m.exported:
			return false, fmt.Errorf("field %s has fixed tags, but cannot be set; export it, or tag it `fixed:\"-\"`", m.Path)
		default:
			return false, fmt.Errorf("field %s is a %s, whose fixed tags would not be read; make it a plain struct, or a pointer with a tag like `fixed:\"prefix=H\"`, or tag it `fixed:\"-\"`",
				m.Path, m.Type)
		}
		return false, nil
	})
	return fields, err
}

// isOverridden reports whether the member is promoted to the struct t, where an outer
// field of its name hides it.
func (m member) isOverridden(t reflect.Type) bool {
	selected, found := t.FieldByName(m.Name)
	return m.promoted && !m.embedded && found && len(selected.Index) < len(m.Index)
}

// hasFixedTags looks through pointers and containers, and at no type twice.
func hasFixedTags(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasFixedTags(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if tag := f.Tag.Get("fixed"); tag != "-" && (tag != "" || hasFixedTags(f.Type, seen)) {
				return true
			}
		}
	}
	return false
}
