package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/jackc/pgx/v5/pgtype"
)

type cacheKey struct {
	typ reflect.Type
	tag string
}

var cache sync.Map

// Of returns the fields of T, a struct or a pointer to one, as sqlx would. They are
// named by tag, else by "db", else in snake_case. Embedded structs are flattened, "-"
// leaves a field out, and an outer field hides an inner one of its name. The result
// is shared.
func Of[T any](tag string) (Fields, error) {
	t := reflect.TypeFor[T]()
	if cached, ok := cache.Load(cacheKey{t, tag}); ok {
		fields, _ := cached.(Fields)
		return fields, nil
	}
	if !IsStruct[T]() {
		return nil, fmt.Errorf("%s is not a struct whose fields could be columns", t)
	}
	fields, err := OfType(t, tag)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", t)
	}
	cache.Store(cacheKey{t, tag}, fields)
	return fields, nil
}

// OfType is [Of] for a struct type, with no cache.
func OfType(t reflect.Type, tag string) (Fields, error) {
	var all, fields Fields
	err := walk(t, func(m member) (flatten bool, err error) {
		switch name := m.taggedName(tag); {
		case name == "-":
		case m.embedded && name == "" && holdsColumns(indirect(m.Type)):
			if m.recursive {
				return false, fmt.Errorf("%s embeds itself", indirect(m.Type))
			}
			return true, nil
		case m.exported:
			if m.Kind = kindOf(m.Type); m.Kind == "" {
				return false, fmt.Errorf("field %s, a %s, cannot be a column; give its type a Value method, or tag it `db:\"-\"`", m.Path, m.Type)
			}
			m.Name = cmp.Or(name, snakeCase(m.Name))
			all = append(all, m.Field)
		}
		return false, nil
	})
	if err != nil {
		return nil, err
	}
	for _, field := range all {
		if slices.ContainsFunc(all, func(f Field) bool { return f.Name == field.Name && len(f.Index) < len(field.Index) }) {
			continue
		}
		if i := slices.Index(fields.Names(), field.Name); i >= 0 {
			return nil, fmt.Errorf("fields %s and %s are both column %q", fields[i].Path, field.Path, field.Name)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// taggedName is the name in a field's tag or, if it has no such tag, in its db tag.
func (f *Field) taggedName(tag string) string {
	value, tagged := f.Tag.Lookup(tag)
	if !tagged {
		value = f.Tag.Get("db")
	}
	name, _, _ := strings.Cut(value, ",")
	return name
}

// IsStruct reports whether T is a row's worth of columns, rather than one value
// such as a string or a time.
func IsStruct[T any]() bool { return holdsColumns(indirect(reflect.TypeFor[T]())) }

func holdsColumns(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.PkgPath() == reflect.TypeFor[pgtype.Map]().PkgPath() {
		return false
	}
	if c := sqlClass(t); c == classJSON || c == classNone {
		return true
	}
	// A struct that embeds a time or a Valuer inherits its methods.
	return t.NumField() > 1 && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
		return f.Anonymous && sqlClass(indirect(f.Type)) != classJSON
	})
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
