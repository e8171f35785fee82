package structs

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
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
		return scanItself(columnType)
	case class == classJSON && containerOf(t) != 0 && !strings.HasPrefix(columnType, "JSON"):
		return scanContainer(columnType, containerOf(t))
	case class == classTime:
		return scanTime
	case class == classRawJSON:
		return scanRaw
	case class == classText && implements[encoding.TextUnmarshaler](t):
		return scanText
	case class == classJSON && strings.HasPrefix(columnType, "_"): // a PostgreSQL array
		return scanArray(columnType)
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
	t := s.field.Type()
	if own, ok := reflect.TypeAssert[sql.Scanner](s.field.Addr()); ok {
		return own.Scan(nil)
	}
	if t.Kind() == reflect.Struct && containerOf(t) == 0 {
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

// scanItself offers a Scanner the value in another form if it refuses the driver's. Many
// were written for one driver: pgtype's take a string where lib/pq has bytes or a time.
func scanItself(columnType string) scanFunc {
	return func(v reflect.Value, source any) error {
		own, _ := reflect.TypeAssert[sql.Scanner](v.Addr())
		refusal := own.Scan(source)
		if refusal == nil || !isOfForm(refusal, own, source) {
			return refusal
		}
		v.SetZero()
		return own.Scan(otherForm(source, columnType))
	}
}

// isOfForm reports whether a Scanner refuses source for its type alone, and ignores none. A value
// that it has judged could be misread in another form: to a UUID, any 16 bytes will do.
func isOfForm(refusal error, own sql.Scanner, source any) (is bool) {
	_ = errs.Recover(func() error { // one that panics has no other form
		ofZero := own.Scan(reflect.Zero(reflect.TypeOf(source)).Interface())
		is = ofZero != nil && ofZero.Error() == refusal.Error() && own.Scan(struct{}{}) != nil
		return nil
	})
	return is
}

// otherForm returns a string's bytes, and anything else as PostgreSQL's text.
func otherForm(source any, columnType string) any {
	switch v := source.(type) {
	case string:
		return []byte(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		const clock = "15:04:05.999999"
		switch {
		case columnType == "DATE":
			return v.Format(time.DateOnly)
		case columnType == "TIME" && v.Day() > 1: // as lib/pq has it
			return "24:00:00"
		case columnType == "TIME":
			return v.Format(clock)
		}
		return string(pq.FormatTimestamp(v))
	}
	return string(textOf(source))
}

// scanArray leaves to pgtype the elements that lib/pq cannot fill.
func scanArray(columnType string) scanFunc {
	byPgtype := scanContainer(columnType, anyArray)
	return func(v reflect.Value, source any) error {
		err := pq.Array(v.Addr().Interface()).Scan(source)
		if err != nil && isFlat(textOf(source)) {
			return byPgtype(v, source)
		}
		return err
	}
}

func scanJSON(v reflect.Value, source any) error {
	return json.Unmarshal(textOf(source), v.Addr().Interface())
}
