package codec

import (
	"cmp"
	"database/sql"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// encodesItself reports whether t has a matching pair of marshalling methods,
// which the encoder then uses instead of t's fields. It does without them for a
// plain value and for a struct that only wraps another, where they could only lose.
func encodesItself(t reflect.Type) bool {
	if kind := t.Kind(); kind <= reflect.Float64 || kind == reflect.String ||
		kind == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).IsExported() {
		return false
	}
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[cbor.Marshaler]()) && pointer.Implements(reflect.TypeFor[cbor.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) && pointer.Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// checkType fails if a value of type t, found at path, might not survive.
func checkType(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if t == reflect.TypeFor[big.Float]() {
		return fmt.Errorf("%s holds a big.Float, which would lose its precision; use a big.Rat or a string", describe(path))
	}
	if encodesItself(t) {
		return checkNotPromoted(t, path)
	}
	switch t.Kind() {
	case reflect.Struct:
		return checkFields(t, path, seen)
	case reflect.Map:
		if err := checkType(t.Key(), path, seen); err != nil {
			return err
		}
		return checkType(t.Elem(), path, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkType(t.Elem(), path, seen)
	case reflect.Interface, reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer, reflect.Uintptr:
		return fmt.Errorf("%s holds a %s, which would not arrive as it left; use a concrete type", describe(path), t)
	default:
		return nil
	}
}

// checkNotPromoted catches a struct that embeds, say, a time.Time, whose
// marshalling methods would then stand for the whole struct.
func checkNotPromoted(t reflect.Type, path string) error {
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return nil
	}
	for field := range t.Fields() {
		if field.Anonymous && encodesItself(pointee(field.Type)) {
			return fmt.Errorf("%s embeds %s, and only that would be sent; give the field a name", describe(path), field.Type)
		}
	}
	return nil
}

func isSkipped(field reflect.StructField) bool {
	return field.Name == "_" || field.Tag.Get("cbor") == "-"
}

func wireName(field reflect.StructField) string {
	name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
	return cmp.Or(name, field.Name)
}

func checkFields(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	names := map[string]bool{}
	for field := range t.Fields() {
		at := strings.TrimPrefix(path+"."+field.Name, ".")
		reachable := field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct && !encodesItself(field.Type)
		var err error
		switch {
		case isSkipped(field):
		case field.Tag.Get("json") == "-" && field.Tag.Get("cbor") == "":
			err = fmt.Errorf(`%s has the tag json:"-"; add cbor:"%s" to send it, or cbor:"-" to leave it behind`, describe(at), field.Name)
		case !reachable && reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()):
			err = fmt.Errorf("%s holds a %s, whose field %s is not exported; give that type MarshalText and UnmarshalText, or use a string", describe(path), t, field.Name)
		case !reachable:
			err = fmt.Errorf(`%s is not exported; export it, or tag it cbor:"-" to leave it behind`, describe(at))
		case names[wireName(field)]:
			err = fmt.Errorf("%s has the same name as another field; tell them apart with a cbor tag", describe(at))
		default:
			names[wireName(field)] = true
			err = checkType(field.Type, at, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func describe(path string) string {
	if path == "" {
		return "the item"
	}
	return "field " + path
}
