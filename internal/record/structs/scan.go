package structs

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
)

// Whole is the field that is all of a T, for a T that is one value.
func Whole[T any]() Field { return Field{Type: reflect.TypeFor[T]()} }

// Destination returns a function that gives Rows.Scan what it needs to fill the
// field of an item from a column, whose type is as the driver names it.
func Destination[T any](field Field, columnType string) func(item *T) (any, error) {
	scan := scanFuncFor(indirect(field.Type), columnType)
	return func(item *T) (any, error) {
		v := reflect.ValueOf(item).Elem()
		for _, i := range field.Index {
			if v.Kind() == reflect.Pointer && v.IsNil() && !v.CanSet() {
				return nil, fmt.Errorf("field %s cannot be set through a pointer to an unexported struct", field.Path)
			}
			v = allocate(v).Field(i)
		}
		if scan == nil {
			return v.Addr().Interface(), nil
		}
		return scanner{v, scan}, nil
	}
}

type scanFunc func(v reflect.Value, source any) error

// scanFuncFor returns nil for a type that database/sql can fill.
func scanFuncFor(t reflect.Type, columnType string) scanFunc {
	switch class := sqlClass(t); {
	case class == classSQLNull && sqlClass(t.Field(0).Type) == classTime:
		return scanNullTime
	case implements[sql.Scanner](t):
		return nil
	case class == classTime:
		return scanTime
	case class == classRawJSON:
		return scanRaw
	case class == classText && implements[encoding.TextUnmarshaler](t):
		return scanText
	case class == classJSON && strings.HasPrefix(columnType, "_"): // a PostgreSQL array
		return scanArray
	case class == classJSON:
		return scanJSON
	default:
		return nil
	}
}

// allocate follows pointers, making what they lack.
func allocate(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	return v
}

// A scanner fills a zero field in a way that database/sql does not know.
type scanner struct {
	field reflect.Value
	scan  scanFunc
}

func (s scanner) Scan(source any) error {
	if source != nil {
		return s.scan(allocate(s.field), source)
	}
	if t := s.field.Type(); t.Kind() == reflect.Struct && sqlClass(t) != classSQLNull {
		return fmt.Errorf("NULL does not fit a %s; make the field a pointer", t)
	}
	return nil
}

func textOf(source any) []byte {
	if text, ok := source.([]byte); ok {
		return append([]byte{}, text...) // the driver reuses its own
	}
	return fmt.Append(nil, source)
}

func scanTime(v reflect.Value, source any) error {
	at, ok := source.(time.Time)
	if !ok {
		if at, ok = row.ParseTime(string(textOf(source))); !ok {
			return fmt.Errorf("%q is not a time", textOf(source))
		}
	}
	v.Set(reflect.ValueOf(at))
	return nil
}

func scanNullTime(v reflect.Value, source any) error {
	v.Field(1).SetBool(true)
	return scanTime(v.Field(0), source)
}

func scanRaw(v reflect.Value, source any) error {
	v.SetBytes(textOf(source))
	return nil
}

func scanText(v reflect.Value, source any) error {
	unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
	return unmarshaler.UnmarshalText(textOf(source))
}

func scanArray(v reflect.Value, source any) error { return pq.Array(v.Addr().Interface()).Scan(source) }

func scanJSON(v reflect.Value, source any) error {
	return json.Unmarshal(textOf(source), v.Addr().Interface())
}
