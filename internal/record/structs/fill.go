package structs

import (
	"reflect"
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
// fails, it says at which target.
func (f *Filler) Fill(item reflect.Value, fields []row.Field) (target int, err error) {
	for base := item.Addr().UnsafePointer(); ; target++ {
		if target = f.fillDirect(base, fields, target); target == len(fields) {
			return 0, nil
		}
		t, field := &f.Targets[target], fields[target]
		if field.Form == row.Absent && f.Lacks(target) {
			continue
		}
		if f.Nulls.Has(field, t.Kind) {
			field = row.Field{}
		}
		if err := t.set(item.FieldByIndex(t.Index), field, &f.Styles[target]); err != nil {
			return target, err
		}
	}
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
