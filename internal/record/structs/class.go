package structs

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

// A class is a group of Go types whose values are converted in the same way.
type class int

const (
	classNone class = iota // cannot be converted
	classPointer
	classSQLNull // sql.NullString and the like
	classTime
	classRawJSON
	classBytes
	classString
	classBool
	classInt
	classUint
	classFloat
	classInterface
	classJSON   // any other map, slice, array or struct
	classValuer // converts itself to a driver.Value
	classText   // converts itself to or from text
)

// baseClass classifies t without regard to its methods.
func baseClass(t reflect.Type) class {
	switch {
	case t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null"):
		return classSQLNull
	case t == reflect.TypeFor[time.Time]():
		return classTime
	case t == reflect.TypeFor[json.RawMessage]():
		return classRawJSON
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return classBytes
	}
	switch t.Kind() {
	case reflect.Pointer:
		return classPointer
	case reflect.String:
		return classString
	case reflect.Bool:
		return classBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return classInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return classUint
	case reflect.Float32, reflect.Float64:
		return classFloat
	case reflect.Interface:
		return classInterface
	case reflect.Map, reflect.Slice, reflect.Array, reflect.Struct:
		return classJSON
	default:
		return classNone
	}
}

// sqlClass classifies t for writing, and for scanning from a query. As in
// database/sql, a string or a number stays one even if it has MarshalText.
func sqlClass(t reflect.Type) class {
	switch base := baseClass(t); {
	case base == classPointer, base == classSQLNull, base == classTime:
		return base
	case implements[driver.Valuer](t):
		return classValuer
	case t.Kind() == reflect.Uintptr:
		return classNone
	case base != classBytes && base != classJSON:
		return base
	case implements[encoding.TextMarshaler](t):
		return classText
	case implements[json.Marshaler](t):
		return classJSON
	case t.Kind() == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported):
		return classNone // its JSON would be {}
	default:
		return base
	}
}

// textClass classifies t for filling from text. Any type may parse itself, and none
// is read as JSON.
func textClass(t reflect.Type) class {
	switch base := baseClass(t); {
	case base == classPointer, base == classSQLNull, base == classTime:
		return base
	case implements[encoding.TextUnmarshaler](t), implements[sql.Scanner](t):
		return classText
	case base == classRawJSON:
		return classBytes
	case base == classInterface, base == classJSON:
		return classNone
	default:
		return base
	}
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// valueType looks through pointers and sql.Null types.
func valueType(t reflect.Type) reflect.Type {
	if t = indirect(t); baseClass(t) == classSQLNull {
		return valueType(t.Field(0).Type)
	}
	return t
}

// kindOf returns "" for a type that cannot be a column.
func kindOf(t reflect.Type) row.Kind {
	switch t = valueType(t); sqlClass(t) {
	case classValuer:
		return valuerKind(t)
	case classTime:
		return row.Instant
	case classRawJSON, classJSON:
		return row.JSON
	case classBytes:
		return row.Bytes
	case classBool:
		return row.Boolean
	case classInt, classUint:
		return row.Integer
	case classFloat:
		return row.Float
	case classString, classText, classInterface:
		return row.Text
	default:
		return ""
	}
}

// valuerKind asks the type's zero value, and failing that takes it for text.
func valuerKind(t reflect.Type) (kind row.Kind) {
	kind = row.Text
	defer func() { _ = recover() }() // the zero value need not be usable
	valuer, _ := reflect.TypeAssert[driver.Valuer](reflect.New(t))
	value, err := valuer.Value()
	if err != nil || value == nil {
		return kind
	}
	if text, ok := value.([]byte); ok && json.Valid(text) {
		return row.JSON
	}
	if k := kindOf(reflect.TypeOf(value)); k != "" {
		return k
	}
	return kind
}
