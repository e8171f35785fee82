package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// encodesItself reports whether t has a matching pair of marshalling methods,
// which the encoder then uses instead of t's fields.
func encodesItself(t reflect.Type) bool {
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
	if encodesItself(t) {
		return checkNotPromoted(t, path)
	}
	switch t.Kind() {
	case reflect.Struct:
		return checkFields(t, path, map[string]bool{}, seen)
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

func checkFields(t reflect.Type, path string, names map[string]bool, seen map[reflect.Type]bool) error {
	for field := range t.Fields() {
		at := strings.TrimPrefix(path+"."+field.Name, ".")
		tag, tagged := field.Tag.Lookup("cbor")
		if !tagged {
			tag = field.Tag.Get("json") // which the encoder falls back on
		}
		name, _, _ := strings.Cut(tag, ",")
		var err error
		switch {
		case field.Name == "_" || tagged && tag == "-":
		case tag == "-":
			err = fmt.Errorf(`%s has the tag json:"-"; add cbor:"%s" to send it, or cbor:"-" to leave it behind`, describe(at), field.Name)
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			err = checkFields(field.Type, at, names, seen)
		case !field.IsExported():
			err = fmt.Errorf(`%s is not exported; export it, or tag it cbor:"-" to leave it behind`, describe(at))
		case names[nameOr(name, field)]:
			err = fmt.Errorf("%s has the same name as another field; tell them apart with a cbor tag", describe(at))
		default:
			names[nameOr(name, field)] = true
			err = checkType(field.Type, at, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func nameOr(tagName string, field reflect.StructField) string {
	if tagName != "" {
		return tagName
	}
	return field.Name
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
