package fill

import (
	"reflect"
	"time"
	"unsafe"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A Form fills all of a struct's targets from a record's fields.
type Form struct {
	Targets []Target
	// Styles has one for each target.
	Styles []parse.Style
	Nulls  row.Nulls
	// Lacks reports whether the input has no column at all for a target.
	Lacks func(target int) bool
}

// Fill stores one field for each target in item, a zero struct. If it fails, it
// says at which target.
func (f *Form) Fill(item reflect.Value, fields []row.Field) (target int, err error) {
	for base := item.Addr().UnsafePointer(); target < len(fields); target++ {
		if len(f.Nulls) == 0 {
			if target = f.fillPlain(base, fields, target); target == len(fields) {
				break
			}
		}
		if fields[target].Form == row.Absent && f.Lacks(target) {
			continue
		}
		if err := f.Targets[target].Set(item, fields[target], f.Nulls, &f.Styles[target]); err != nil {
			return target, err
		}
	}
	return 0, nil
}

// A plain is the type of a target that can be set without reflection, which
// would triple its cost.
type plain uint8

const (
	notPlain plain = iota
	plainString
	plainInt64
	plainTime
)

func plainOf(field reflect.StructField) plain {
	if len(field.Index) > 1 { // its offset is within an embedded struct
		return notPlain
	}
	switch t := field.Type; {
	case t == reflect.TypeFor[string]():
		return plainString
	case t == reflect.TypeFor[int64](), t == reflect.TypeFor[int]() && t.Bits() == 64:
		return plainInt64
	case t == reflect.TypeFor[time.Time]():
		return plainTime
	}
	return notPlain
}

// fillPlain does what Set would, from one target on, and returns the first that
// needs Set itself. base is the struct that the targets' offsets are of.
func (f *Form) fillPlain(base unsafe.Pointer, fields []row.Field, from int) int {
	for i := from; i < len(fields); i++ {
		t, ok := &f.Targets[i], false
		switch at, text := unsafe.Add(base, t.Offset), fields[i].Text; t.plain {
		case plainString:
			*(*string)(at), ok = stringOf(text), true
		case plainInt64:
			*(*int64)(at), ok = parse.CanonicalInteger(text)
		case plainTime:
			*(*time.Time)(at), ok = f.Styles[i].CanonicalTime(text)
		}
		if !ok {
			return i
		}
	}
	return len(fields)
}
