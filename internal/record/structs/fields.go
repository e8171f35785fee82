// Package structs maps the fields of structs to columns, as sqlx does, and
// moves their values to and from rows.
package structs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tranche/tranche/internal/record/row"
)

// A Field is a struct's field that stands for a column.
type Field struct {
	// Name is from the field's tag, or else is its own in snake_case.
	Name string
	// Path is how Go code names it.
	Path string
	// Kind suits a column that is created for it.
	Kind row.Kind

	index []int
	typ   reflect.Type
}

// Fields are in the order of their declaration.
type Fields []Field

type cacheKey struct {
	typ reflect.Type
	tag string
}

var cache sync.Map

// Of returns the fields of T, a struct or a pointer to one. They are named by
// tag or else by "db". Embedded structs are flattened, "-" leaves a field out,
// and an outer field hides an inner one of its name. The result is shared.
func Of[T any](tag string) (Fields, error) {
	key := cacheKey{reflect.TypeFor[T](), tag}
	if cached, ok := cache.Load(key); ok {
		fields, _ := cached.(Fields)
		return fields, nil
	}
	if !IsStruct[T]() {
		return nil, fmt.Errorf("%s is not a struct whose fields could be columns", key.typ)
	}
	all, err := collect(indirect(key.typ), tag, Field{}, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key.typ, err)
	}
	var fields Fields
	for _, field := range all {
		if slices.ContainsFunc(all, func(f Field) bool { return f.Name == field.Name && len(f.index) < len(field.index) }) {
			continue
		}
		if i := slices.Index(fields.Names(), field.Name); i >= 0 {
			return nil, fmt.Errorf("%s: fields %s and %s are both column %q", key.typ, fields[i].Path, field.Path, field.Name)
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", key.typ)
	}
	cache.Store(key, fields)
	return fields, nil
}

// IsStruct reports whether T is a row's worth of columns, rather than one value
// such as a string or a time.
func IsStruct[T any]() bool { return holdsColumns(indirect(reflect.TypeFor[T]())) }

func holdsColumns(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	if f := formOf(t); f == formJSON || f == formNone {
		return true
	}
	// A struct that embeds a time or a Valuer inherits its methods.
	return t.NumField() > 1 && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
		return f.Anonymous && formOf(indirect(f.Type)) != formJSON
	})
}

func collect(t reflect.Type, tag string, parent Field, within []reflect.Type) (fields Fields, err error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%s embeds itself", t)
	}
	for f := range t.Fields() {
		name, tagged := f.Tag.Lookup(tag)
		if !tagged {
			name = f.Tag.Get("db")
		}
		name, _, _ = strings.Cut(name, ",")
		field := Field{Name: name, Path: parent.Path + f.Name, index: slices.Concat(parent.index, f.Index), typ: f.Type}
		switch {
		case name == "-":
		case f.Anonymous && name == "" && holdsColumns(indirect(f.Type)):
			field.Path += "."
			inner, err := collect(indirect(f.Type), tag, field, append(within, t))
			if err != nil {
				return nil, err
			}
			fields = append(fields, inner...)
		case f.IsExported():
			if field.Kind = kindOf(f.Type); field.Kind == "" {
				return nil, fmt.Errorf("field %s, a %s, cannot be a column; give its type a Value method, or tag it `db:\"-\"`", field.Path, f.Type)
			}
			if name == "" {
				field.Name = snakeCase(f.Name)
			}
			fields = append(fields, field)
		}
	}
	return fields, nil
}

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

// in returns the field of item, and false if a nil pointer is in the way.
func (f *Field) in(item reflect.Value) (reflect.Value, bool) {
	for _, i := range f.index {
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

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// snakeCase turns CustomerID into customer_id, and URLs into urls.
func snakeCase(name string) string {
	runes := []rune(name)
	var out []rune
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			startsWord := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s"
			if !unicode.IsUpper(runes[i-1]) || startsWord {
				out = append(out, '_')
			}
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}
