package pipeline

import (
	"fmt"
	"reflect"

	"github.com/tranche/tranche/chunk"
)

// CheckWriter refuses a writer with an optional method that would not be called.
func CheckWriter[T any](writer chunk.Writer[T]) error {
	optionals := []reflect.Type{
		reflect.TypeFor[chunk.External](), reflect.TypeFor[chunk.Checker](), reflect.TypeFor[chunk.Preparer](),
		reflect.TypeFor[chunk.Resumer](), reflect.TypeFor[chunk.Checkpointer](), reflect.TypeFor[chunk.Finisher](),
	}
	outer := reflect.TypeOf(writer)
	if err := checkOptional(outer, optionals...); err != nil {
		return err
	}
	for _, inner := range wrappedBy(writer) {
		for _, optional := range optionals {
			if inner.Implements(optional) && !outer.Implements(optional) {
				return fmt.Errorf("%s wraps a %s, whose %s method would not be called; forward it, or embed the writer by its own type",
					outer, inner, optional.Method(0).Name)
			}
		}
	}
	return nil
}

// wrappedBy returns the types of the writers in a writer's fields.
func wrappedBy[T any](writer chunk.Writer[T]) (types []reflect.Type) {
	outer := reflect.Indirect(reflect.ValueOf(writer))
	if outer.Kind() != reflect.Struct {
		return nil
	}
	for i := range outer.NumField() {
		if !outer.Type().Field(i).Type.Implements(reflect.TypeFor[chunk.Writer[T]]()) {
			continue
		}
		field := outer.Field(i)
		if field.Kind() == reflect.Interface {
			field = field.Elem()
		}
		if field.IsValid() {
			types = append(types, field.Type())
		}
	}
	return types
}

// checkOptional catches the ways in which an optional method would silently
// never be called.
func checkOptional(t reflect.Type, optionals ...reflect.Type) error {
	for _, optional := range optionals {
		if t.Implements(optional) {
			continue
		}
		wanted := optional.Method(0)
		if reflect.PointerTo(t).Implements(optional) {
			return fmt.Errorf("the %s method of %s has a pointer receiver, so it would not be called; pass a pointer", wanted.Name, t)
		}
		for _, receiver := range []reflect.Type{t, reflect.PointerTo(t)} {
			if _, named := receiver.MethodByName(wanted.Name); named {
				return fmt.Errorf("the %s method of %s would not be called; make it a %s, or rename it", wanted.Name, t, wanted.Type)
			}
		}
	}
	return nil
}
