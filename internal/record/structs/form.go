package structs

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

// A form is the way in which a Go type becomes a column's value.
type form int

const (
	formNone form = iota
	formPointer
	formNullable // sql.NullString and its kin
	formValuer
	formTime
	formRawJSON
	formBytes
	formString
	formBool
	formInt
	formUint
	formFloat
	formInterface
	formText // encoding.TextMarshaler
	formJSON
)

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func formOf(t reflect.Type) form {
	switch {
	case t.Kind() == reflect.Pointer:
		return formPointer
	case t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null"):
		return formNullable
	case implements[driver.Valuer](t):
		return formValuer
	case t == reflect.TypeFor[time.Time]():
		return formTime
	case t == reflect.TypeFor[json.RawMessage]():
		return formRawJSON
	}
	switch t.Kind() {
	case reflect.String:
		return formString
	case reflect.Bool:
		return formBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return formInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return formUint
	case reflect.Float32, reflect.Float64:
		return formFloat
	case reflect.Interface:
		return formInterface
	case reflect.Map, reflect.Slice, reflect.Array, reflect.Struct:
		return compositeForm(t)
	default:
		return formNone
	}
}

func compositeForm(t reflect.Type) form {
	switch {
	case implements[encoding.TextMarshaler](t):
		return formText
	case implements[json.Marshaler](t):
		return formJSON
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return formBytes
	case t.Kind() == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported):
		return formNone // its JSON would be {}
	default:
		return formJSON
	}
}

// kindOf returns "" for a type that cannot be a column.
func kindOf(t reflect.Type) row.Kind {
	switch formOf(t) {
	case formPointer:
		return kindOf(t.Elem())
	case formNullable:
		return kindOf(t.Field(0).Type)
	case formValuer:
		return valuerKind(t)
	case formTime:
		return row.Instant
	case formRawJSON, formJSON:
		return row.JSON
	case formBytes:
		return row.Bytes
	case formBool:
		return row.Boolean
	case formInt, formUint:
		return row.Integer
	case formFloat:
		return row.Float
	case formString, formText, formInterface:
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
