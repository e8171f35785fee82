// Package fill stores a record's fields in a struct's.
package fill

import (
	"database/sql"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A Target is a struct's field that can be filled from text.
type Target struct {
	reflect.StructField
	// Kind is how the text is read.
	Kind row.Kind

	set   setter
	plain plain
}

// A setter stores a field in a zero value. It may be given NULL.
type setter func(value reflect.Value, field row.Field, style *parse.Style) error

// Fields lists a struct's exported fields, with those of embedded structs.
func Fields(t reflect.Type) ([]reflect.StructField, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	var fields []reflect.StructField
	opaque := -1 // the embedded field that is filled, or left out, as a whole
	for _, field := range reflect.VisibleFields(t) {
		switch _, _, err := setterOf(field.Type); {
		case field.Index[0] == opaque:
		case field.Anonymous && field.Tag == "" && field.Type.Kind() == reflect.Struct && err != nil:
		case field.Anonymous && field.Tag == "" && err != nil:
			return nil, fmt.Errorf("%s embeds %s; only a plain struct can be embedded", t, field.Type)
		case field.IsExported():
			if fields = append(fields, field); len(field.Index) == 1 {
				opaque = field.Index[0]
			}
		}
	}
	return fields, nil
}

// NewTarget checks that the field's type can be read from text.
func NewTarget(field reflect.StructField) (Target, error) {
	set, kind, err := setterOf(field.Type)
	if err != nil {
		return Target{}, fmt.Errorf("field %s: %w", field.Name, err)
	}
	return Target{StructField: field, Kind: kind, set: set, plain: plainOf(field)}, nil
}

// AsNumber gives a target that takes text the plain spelling of a number, such as
// -1234.5, however the input spells it.
func (t Target) AsNumber() Target {
	if t.Kind != row.Text {
		return t
	}
	set := t.set
	t.Kind, t.plain = row.Decimal, notPlain
	t.set = func(v reflect.Value, field row.Field, style *parse.Style) (err error) {
		if field.Form != row.Absent {
			if field.Text, err = style.Append(nil, row.Decimal, field); err != nil {
				return err
			}
		}
		return set(v, field, style)
	}
	return t
}

// Set stores field in item, a struct in which the target is still zero.
func (t *Target) Set(item reflect.Value, field row.Field, nulls row.Nulls, style *parse.Style) error {
	if nulls.Has(field, t.Kind) {
		field = row.Field{}
	}
	return t.set(item.FieldByIndex(t.Index), field, style)
}

var errEmpty = errors.New("the value is missing; a field that may be empty needs a pointer or an sql.Null type")

func setterOf(t reflect.Type) (setter, row.Kind, error) {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return required(setTime), row.Timestamp, nil
	case t.Kind() == reflect.Pointer:
		return optional(t.Elem(), func(v reflect.Value) reflect.Value {
			v.Set(reflect.New(t.Elem()))
			return v.Elem()
		})
	case t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid":
		return optional(t.Field(0).Type, func(v reflect.Value) reflect.Value {
			v.Field(1).SetBool(true)
			return v.Field(0)
		})
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), pointer.Implements(reflect.TypeFor[sql.Scanner]()):
		return setItself, row.Text, nil
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return setString, row.Text, nil
	case t.Kind() == reflect.Bool:
		return required(setBool), row.Boolean, nil
	case zero.CanInt(), zero.CanUint():
		return required(setInteger), row.Integer, nil
	case zero.CanFloat():
		return required(setFloat), row.Float, nil
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return setBytes, row.Text, nil
	}
	return nil, "", fmt.Errorf("a %s cannot be read from text; give it an UnmarshalText method, or leave it out with the tag \"-\"", t)
}

func required(set setter) setter {
	return func(v reflect.Value, field row.Field, style *parse.Style) error {
		if field.Form == row.Absent {
			return errEmpty
		}
		return set(v, field, style)
	}
}

func optional(inner reflect.Type, open func(reflect.Value) reflect.Value) (setter, row.Kind, error) {
	set, kind, err := setterOf(inner)
	return func(v reflect.Value, field row.Field, style *parse.Style) error {
		if field.Form == row.Absent {
			return nil
		}
		return set(open(v), field, style)
	}, kind, err
}

func setString(v reflect.Value, field row.Field, _ *parse.Style) error {
	v.SetString(stringOf(field.Text))
	return nil
}

func stringOf(text []byte) string {
	return unsafe.String(unsafe.SliceData(text), len(text)) //nolint:gosec // a field's text never changes
}

func setBytes(v reflect.Value, field row.Field, _ *parse.Style) error {
	value, err := parse.Bytes(field.Text)
	if field.Form != row.Absent {
		v.SetBytes(append([]byte{}, value...))
	}
	return err
}

func setBool(v reflect.Value, field row.Field, _ *parse.Style) error {
	value, err := parse.Bool(field.Text)
	v.SetBool(value)
	return err
}

func setTime(v reflect.Value, field row.Field, style *parse.Style) (err error) {
	*v.Addr().Interface().(*time.Time), err = style.Time(field.Text)
	return err
}

func setInteger(v reflect.Value, field row.Field, style *parse.Style) error {
	var room [24]byte
	text, err := style.AppendInteger(room[:0], field.Text)
	if err != nil {
		return err
	}
	if v.CanInt() {
		var value int64
		value, err = strconv.ParseInt(string(text), 10, v.Type().Bits())
		v.SetInt(value)
	} else {
		var value uint64
		value, err = strconv.ParseUint(string(text), 10, v.Type().Bits())
		v.SetUint(value)
	}
	if err != nil {
		return parse.Invalid(field.Text, "is out of range for "+v.Kind().String())
	}
	return nil
}

func setFloat(v reflect.Value, field row.Field, style *parse.Style) error {
	text, err := style.Append(nil, row.Float, field)
	if err != nil {
		return err
	}
	value, err := strconv.ParseFloat(string(text), v.Type().Bits())
	if err != nil {
		return parse.Invalid(field.Text, "is out of range for "+v.Kind().String())
	}
	v.SetFloat(value)
	return nil
}

// setItself leaves the parsing to the type. Only a Scanner can be told of NULL.
func setItself(v reflect.Value, field row.Field, _ *parse.Style) (err error) {
	scanner, scans := reflect.TypeAssert[sql.Scanner](v.Addr())
	unmarshaler, unmarshals := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
	switch {
	case scans && field.Form == row.Absent:
		err = scanner.Scan(nil)
	case unmarshals:
		err = unmarshaler.UnmarshalText(append([]byte{}, field.Text...))
	default:
		err = scanner.Scan(string(field.Text))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", parse.Excerpt(field.Text), err)
	}
	return nil
}
