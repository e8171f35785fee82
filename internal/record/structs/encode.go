package structs

import (
	"database/sql/driver"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// An appender adds an addressable value to a line, as one field.
type appender func(line []byte, v reflect.Value) ([]byte, error)

// An Encoder turns items into lines.
type Encoder[T any] struct{ fields []encodedField }

type encodedField struct {
	Field
	appendTo appender
	// isString says that the field is a string at its offset, as most are.
	isString bool
}

// NewEncoder writes each of fields in the way that suits the column at its index.
func NewEncoder[T any](fields Fields, columns []row.Column) Encoder[T] {
	e := Encoder[T]{make([]encodedField, len(fields))}
	for i, field := range fields {
		isString := field.Type == reflect.TypeFor[string]() && !field.behindPointer && columns[i].Kind != row.Bytes
		e.fields[i] = encodedField{field, appenderFor(field.Type, columns[i]), isString}
		if spec := parse.SpecOf(columns[i]); needsCheck(field.Type, spec) {
			e.fields[i] = encodedField{Field: field, appendTo: checking(e.fields[i].appendTo, spec)}
		}
	}
	return e
}

var errNilItem = errors.New("the item is nil")

// Append adds the item's line to buffer. It allocates only for the values that
// encode themselves.
func (e Encoder[T]) Append(buffer []byte, item *T) (_ []byte, err error) {
	v := reflect.ValueOf(item).Elem()
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errNilItem
	}
	for i := range e.fields {
		if i > 0 {
			buffer = append(buffer, '\t')
		}
		if field := &e.fields[i]; field.isString {
			buffer = row.AppendText(buffer, *(*string)(unsafe.Add(unsafe.Pointer(item), field.offset))) //nolint:gosec // the offset is of T's field
		} else if value, ok := field.in(v); !ok {
			buffer = append(buffer, row.Null...)
		} else if buffer, err = field.appendTo(buffer, value); err != nil {
			return nil, &errs.ColumnError{Column: field.Name, Err: err}
		}
	}
	return buffer, nil
}

func appenderFor(t reflect.Type, column row.Column) appender {
	switch class := sqlClass(t); class {
	case classPointer:
		inner := appenderFor(t.Elem(), column)
		return func(line []byte, v reflect.Value) ([]byte, error) {
			if v.IsNil() {
				return append(line, row.Null...), nil
			}
			return inner(line, v.Elem())
		}
	case classSQLNull:
		inner := appenderFor(t.Field(0).Type, column)
		return func(line []byte, v reflect.Value) ([]byte, error) {
			if !v.Field(1).Bool() {
				return append(line, row.Null...), nil
			}
			return inner(line, v.Field(0))
		}
	case classTime:
		return func(line []byte, v reflect.Value) ([]byte, error) {
			at, _ := reflect.TypeAssert[*time.Time](v.Addr())
			if year := at.Year(); column.Kind == row.Date && year >= 1 && year <= 9999 { // the database would parse the rest only to drop it
				return appendTime(line, *at)[:len(line)+len(time.DateOnly)], nil
			}
			return appendTime(line, *at), nil
		}
	case classBytes, classRawJSON:
		return func(line []byte, v reflect.Value) ([]byte, error) {
			if v.IsNil() || class == classRawJSON && v.Len() == 0 {
				return append(line, row.Null...), nil
			}
			return appendBytes(line, v.Bytes(), column), nil
		}
	case classString:
		return func(line []byte, v reflect.Value) ([]byte, error) { return appendString(line, v.String(), column), nil }
	case classBool:
		return func(line []byte, v reflect.Value) ([]byte, error) { return appendBool(line, v.Bool(), column), nil }
	case classInt:
		return intAppender(t, column)
	case classUint:
		return func(line []byte, v reflect.Value) ([]byte, error) { return strconv.AppendUint(line, v.Uint(), 10), nil }
	case classFloat:
		return func(line []byte, v reflect.Value) ([]byte, error) {
			return row.AppendFloat(line, v.Float(), t.Bits()), nil
		}
	default:
		return func(line []byte, v reflect.Value) ([]byte, error) {
			value, err := driverValue(v, column)
			if err != nil {
				return nil, err
			}
			return appendDriverValue(line, value, column)
		}
	}
}

func intAppender(t reflect.Type, column row.Column) appender {
	if t == reflect.TypeFor[time.Duration]() && strings.HasPrefix(column.Type, "interval") {
		return func(line []byte, v reflect.Value) ([]byte, error) { // a bare number would be seconds
			return append(strconv.AppendInt(line, time.Duration(v.Int()).Microseconds(), 10), " microseconds"...), nil
		}
	}
	return func(line []byte, v reflect.Value) ([]byte, error) { return strconv.AppendInt(line, v.Int(), 10), nil }
}

// appendTime keeps the time's own zone, so that a column without one gets its
// wall clock.
func appendTime(line []byte, at time.Time) []byte {
	if _, offset := at.Zone(); offset%60 != 0 || at.Year() < 1 {
		return append(line, pq.FormatTimestamp(at)...)
	}
	return row.AppendZonedTime(line, at)
}

func appendBytes(line, value []byte, column row.Column) []byte {
	if column.Kind == row.Bytes {
		return hex.AppendEncode(append(line, `\\x`...), value)
	}
	return row.AppendText(line, value)
}

func appendString(line []byte, value string, column row.Column) []byte {
	if column.Kind == row.Bytes {
		return appendBytes(line, []byte(value), column)
	}
	return row.AppendText(line, value)
}

// appendBool writes 1 and 0 to an integer column, as is usual in SQLite.
func appendBool(line []byte, value bool, column row.Column) []byte {
	switch {
	case column.Kind != row.Integer:
		return strconv.AppendBool(line, value)
	case value:
		return append(line, '1')
	default:
		return append(line, '0')
	}
}

func appendDriverValue(line []byte, value driver.Value, column row.Column) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return append(line, row.Null...), nil
	case string:
		return appendString(line, value, column), nil
	case []byte:
		if value == nil {
			return append(line, row.Null...), nil
		}
		return appendBytes(line, value, column), nil
	case int64:
		return strconv.AppendInt(line, value, 10), nil
	case float64:
		return row.AppendFloat(line, value, 64), nil
	case bool:
		return appendBool(line, value, column), nil
	case time.Time:
		return appendTime(line, value), nil
	default:
		return nil, fmt.Errorf("a Value method returned a %T, which is not a driver.Value", value)
	}
}

// Arg returns the field of item as an argument for a statement.
func Arg[T any](field Field, item *T) (driver.Value, error) {
	v := reflect.ValueOf(item).Elem()
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errNilItem
	}
	v, ok := field.in(v)
	if !ok {
		return nil, nil
	}
	value, err := driverValue(v, row.Column{})
	if err != nil {
		return nil, &errs.ColumnError{Column: field.Name, Err: err}
	}
	return value, nil
}

// driverValue suits v to a column, which may be unknown.
func driverValue(v reflect.Value, column row.Column) (driver.Value, error) {
	class := sqlClass(v.Type())
	if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice}, v.Kind()) && class != classValuer && v.IsNil() {
		return nil, nil
	}
	switch class {
	case classPointer:
		return driverValue(v.Elem(), column)
	case classInterface:
		addressable := reflect.New(v.Elem().Type()).Elem()
		addressable.Set(v.Elem())
		return driverValue(addressable, column)
	case classValuer:
		valuer, _ := reflect.TypeAssert[driver.Valuer](v.Addr())
		return valuer.Value()
	case classRawJSON:
		if v.Len() == 0 {
			return nil, nil
		}
		return string(v.Bytes()), nil
	case classText:
		marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](v.Addr())
		text, err := marshaler.MarshalText()
		return string(text), err
	case classJSON:
		if column.Kind != row.JSON && containerOf(v.Type()) != 0 {
			return containerValue(v)
		}
		if strings.HasSuffix(column.Type, "[]") {
			return pq.Array(v.Interface()).Value()
		}
		text, err := json.Marshal(v.Addr().Interface())
		return string(text), err
	default:
		return driver.DefaultParameterConverter.ConvertValue(v.Interface())
	}
}
