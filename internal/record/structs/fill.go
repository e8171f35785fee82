package structs

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A Filler fills a struct's targets from a record's fields.
type Filler struct {
	Targets []Target
	// Styles has one for each target.
	Styles []parse.Style
	Nulls  row.Nulls
	// Lacks reports whether the input has no column at all for a target. It is asked
	// only about absent fields.
	Lacks func(target int) bool
}

// Fill stores each field in the target at its index, in item, a zero struct. If it
// fails, it says at which target. An embedded pointer stays nil if all its fields are NULL.
func (f *Filler) Fill(item reflect.Value, fields []row.Field) (target int, err error) {
	postponed := false
	for base := item.Addr().UnsafePointer(); ; target++ {
		if target = f.fillDirect(base, fields, target); target == len(fields) {
			break
		}
		t, field := &f.Targets[target], fields[target]
		if field.Form == row.Absent && f.Lacks(target) {
			continue
		}
		if f.Nulls.Has(field, t.Kind) {
			if field = (row.Field{}); t.behindPointer {
				postponed = true
				continue
			}
		}
		if err := t.set(t.reach(item), field, &f.Styles[target]); err != nil {
			return target, err
		}
	}
	if postponed {
		return f.fillPostponed(item, fields)
	}
	return 0, nil
}

// fillPostponed stores the NULLs behind those pointers that other fields have set.
func (f *Filler) fillPostponed(item reflect.Value, fields []row.Field) (target int, err error) {
	for i, field := range fields {
		t := &f.Targets[i]
		if !t.behindPointer || !f.Nulls.Has(field, t.Kind) || field.Form == row.Absent && f.Lacks(i) {
			continue
		}
		if value, reached := t.in(item); reached {
			if err := t.set(value, row.Field{}, &f.Styles[i]); err != nil {
				return i, err
			}
		}
	}
	return 0, nil
}

// A directType is the type of a target that can be set without reflection.
type directType uint8

const (
	notDirect directType = iota
	directString
	directInt64
	directTime
)

func directTypeOf(field Field) directType {
	switch t := field.Type; {
	case field.behindPointer:
	case t == reflect.TypeFor[string]():
		return directString
	case t == reflect.TypeFor[int64](), t == reflect.TypeFor[int]() && t.Bits() == 64:
		return directInt64
	case t == reflect.TypeFor[time.Time]():
		return directTime
	}
	return notDirect
}

// fillDirect does what the setters would, from one target on, and returns the first
// that needs its setter. base is the struct that the targets' offsets are of.
func (f *Filler) fillDirect(base unsafe.Pointer, fields []row.Field, from int) int {
	for i := from; i < len(fields); i++ {
		t, ok := &f.Targets[i], false
		if len(f.Nulls) > 0 && (t.direct == notDirect || f.Nulls.Has(fields[i], t.Kind)) {
			return i
		}
		switch text := fields[i].Text; t.direct {
		case directString:
			*(*string)(unsafe.Add(base, t.offset)), ok = stringOf(text), true
		case directInt64:
			*(*int64)(unsafe.Add(base, t.offset)), ok = parse.CanonicalInteger(text)
		case directTime:
			*(*time.Time)(unsafe.Add(base, t.offset)), ok = f.Styles[i].CanonicalTime(text)
		}
		if !ok {
			return i
		}
	}
	return len(fields)
}

// A Target is a struct's field that can be filled from text. Its Kind is how the
// text is read.
type Target struct {
	Field
	// ParsesItself says that the type has an UnmarshalText or a Scan method.
	ParsesItself bool

	set    setter
	direct directType
}

// A setter stores a field in a zero value. It may be given NULL.
type setter func(value reflect.Value, field row.Field, style *parse.Style) error

// NewTarget checks that a field's type can be read from text.
func NewTarget(field Field) (Target, error) {
	t := Target{Field: field, ParsesItself: textClass(valueType(field.Type)) == classText, direct: directTypeOf(field)}
	if t.set, t.Kind = setterFor(field.Type); t.Kind == "" {
		return Target{}, fmt.Errorf("field %s: a %s cannot be read from text; give it an UnmarshalText method, or leave it out with the tag \"-\"",
			field.Name, valueType(field.Type))
	}
	return t, nil
}

// NewJSONTarget is [NewTarget] for a slice, map, struct or interface, which is filled from JSON.
func NewJSONTarget(field Field) (Target, error) {
	if class := baseClass(indirect(field.Type)); class != classJSON && class != classInterface {
		return NewTarget(field)
	}
	field.Kind = row.JSON
	return Target{Field: field, set: func(v reflect.Value, field row.Field, _ *parse.Style) error {
		if field.Form == row.Absent {
			return nil
		}
		if err := json.Unmarshal(field.Text, v.Addr().Interface()); err != nil {
			return fmt.Errorf("%s: %w", parse.Excerpt(field.Text), err)
		}
		return nil
	}}, nil
}

// TakesBytes reports whether the target reads \x01ff as bytes.
func (t Target) TakesBytes() bool { return textClass(valueType(t.Type)) == classBytes }

// AsNumber gives a target that takes text the canonical text of a number, such as
// -1234.5, however the input writes it.
func (t Target) AsNumber() Target {
	if t.Kind != row.Text {
		return t
	}
	set := t.set
	t.Kind, t.direct = row.Decimal, notDirect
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

var errEmpty = errors.New("the value is missing; a field that may be empty needs a pointer or an sql.Null type")

// setterFor returns no kind for a type that cannot be read from text.
func setterFor(t reflect.Type) (setter, row.Kind) {
	switch textClass(t) {
	case classPointer:
		return optional(t.Elem(), func(v reflect.Value) reflect.Value {
			v.Set(reflect.New(t.Elem()))
			return v.Elem()
		})
	case classSQLNull:
		return optional(t.Field(0).Type, func(v reflect.Value) reflect.Value {
			v.Field(1).SetBool(true)
			return v.Field(0)
		})
	case classTime:
		return required(setTime), row.Timestamp
	case classText:
		return setByMethod, row.Text
	case classString:
		return setString, row.Text
	case classBytes:
		return setBytes, row.Text
	case classBool:
		return required(setBool), row.Boolean
	case classInt, classUint:
		return required(setInteger), row.Integer
	case classFloat:
		return required(setFloat), row.Float
	default:
		return nil, ""
	}
}

func required(set setter) setter {
	return func(v reflect.Value, field row.Field, style *parse.Style) error {
		if field.Form == row.Absent {
			return errEmpty
		}
		return set(v, field, style)
	}
}

func optional(inner reflect.Type, makePresent func(reflect.Value) reflect.Value) (setter, row.Kind) {
	set, kind := setterFor(inner)
	return func(v reflect.Value, field row.Field, style *parse.Style) error {
		if field.Form == row.Absent {
			return nil
		}
		return set(makePresent(v), field, style)
	}, kind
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

// setByMethod leaves the parsing to the type. Only a Scanner can be told of NULL.
func setByMethod(v reflect.Value, field row.Field, _ *parse.Style) (err error) {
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
