package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Released programs depend on both sets of rules. They differ in these ways, and in
// their types, for which see sqlClass and textClass.
//
//	                             Of                    Fillable and CSVTag
//	T is a pointer               followed              an error
//	csv tag with no name         the Go name           the db tag, else the Go name
//	unknown tag option           ignored               an error
//	embedded pointer             flattened             an error
//	embedded with another tag    flattened             one field
//	embedded with the tag "-"    left out              left out if exported and in T itself
//	an outer field hides         its column name       its Go name
//	same name at the same depth  an error              Go name: left out; column: both kept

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
	fields, err := columnFields(t, tag)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", t)
	}
	cache.Store(cacheKey{t, tag}, fields)
	return fields, nil
}

func columnFields(t reflect.Type, tag string) (Fields, error) {
	var all, fields Fields
	err := walk(t, func(m member) (flatten bool, err error) {
		name, tagged := m.Tag.Lookup(tag)
		if !tagged {
			name = m.Tag.Get("db")
		}
		switch name, _, _ = strings.Cut(name, ","); {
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

// IsStruct reports whether T is a row's worth of columns, rather than one value
// such as a string or a time.
func IsStruct[T any]() bool { return holdsColumns(indirect(reflect.TypeFor[T]())) }

func holdsColumns(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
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

// Fillable returns the exported fields that Go code can select on the struct t,
// under their Go names. The caller reads their tags.
func Fillable(t reflect.Type) (fields Fields, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	err = walk(t, func(m member) (flatten bool, err error) {
		outermost := len(m.Index) == 1
		flatten = m.embedded && !m.recursive && indirect(m.Type).Kind() == reflect.Struct
		switch {
		case !outermost && isHidden(t, m):
		case m.embedded && m.Tag == "" && textClass(valueType(m.Type)) == classNone:
			if m.Type.Kind() != reflect.Struct {
				return false, fmt.Errorf("%s embeds %s; only a plain struct can be embedded", t, m.Type)
			}
		case m.exported:
			fields = append(fields, m.Field)
			return flatten && !outermost, nil
		}
		return flatten, nil
	})
	return fields, err
}

func isHidden(t reflect.Type, m member) bool {
	selected, _ := t.FieldByName(m.Name)
	return !slices.Equal(selected.Index, m.Index)
}

// CSVTag returns the title of the column that a [Fillable] field is read from, which
// is "-" if it is left out, and the options that follow in its tag.
func CSVTag(field Field) (title string, options []string) {
	csv := strings.Split(field.Tag.Get("csv"), ",")
	db, _, _ := strings.Cut(field.Tag.Get("db"), ",")
	return cmp.Or(csv[0], db, field.Name), csv[1:]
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
