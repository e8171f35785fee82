package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/record/row"
)

// A Canonicalizer writes items in the form that is hashed for the ledger. Digests
// outlive builds, so the form depends only on the values of a stored list of
// fields: not on their order or tags, nor on fields that were added later.
type Canonicalizer[T any] struct {
	write writer
}

type writer func(out []byte, v reflect.Value) ([]byte, error)

// Fields lists the paths of all the struct fields in a T.
func Fields[T any]() []string {
	c := newCompiler(nil)
	c.compile(reflect.TypeFor[T](), "")
	return slices.Sorted(maps.Keys(c.met))
}

// NewCanonicalizer covers the given fields, which Fields listed for this or an
// earlier version of T.
func NewCanonicalizer[T any](fields []string) (Canonicalizer[T], error) {
	c := newCompiler(func(path string) bool { return slices.Contains(fields, path) })
	write := c.compile(reflect.TypeFor[T](), "")
	for _, path := range fields {
		if !c.met[path] {
			return Canonicalizer[T]{}, fmt.Errorf("the item type no longer has the field %s, so committed records cannot be recognised", path)
		}
	}
	return Canonicalizer[T]{write}, nil
}

// Append appends the item's canonical form.
func (c Canonicalizer[T]) Append(out []byte, item *T) ([]byte, error) {
	if line, ok := any(item).(*row.Line); ok {
		return append(binary.AppendUvarint(out, uint64(len(*line))), *line...), nil
	}
	return c.write(out, reflect.ValueOf(item).Elem())
}

type compiler struct {
	wanted func(path string) bool
	met    map[string]bool
	// open holds the types being compiled, which a recursive one refers back to.
	open map[reflect.Type]*writer
}

func newCompiler(wanted func(string) bool) compiler {
	return compiler{wanted, map[string]bool{}, map[reflect.Type]*writer{}}
}

func (c compiler) compile(t reflect.Type, path string) (write writer) {
	if outer, recursive := c.open[t]; recursive {
		return func(out []byte, v reflect.Value) ([]byte, error) { return (*outer)(out, v) }
	}
	c.open[t] = &write
	defer delete(c.open, t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return writeInstant
	case encodesItself(t):
		return encodedWriter()
	case t.Kind() == reflect.Struct:
		return c.structWriter(t, path)
	case t.Kind() == reflect.Pointer:
		return pointerWriter(c.compile(t.Elem(), path))
	case t.Kind() == reflect.Map:
		return mapWriter(c.compile(t.Key(), path+"[key]"), c.compile(t.Elem(), path))
	case t.Kind() == reflect.Array, t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return listWriter(c.compile(t.Elem(), path))
	default:
		return writeScalar
	}
}

func (c compiler) structWriter(t reflect.Type, path string) writer {
	fields := slices.SortedFunc(t.Fields(), func(a, b reflect.StructField) int { return strings.Compare(a.Name, b.Name) })
	var indexes []int
	var writers []writer
	for _, field := range fields {
		at := strings.TrimPrefix(path+"."+field.Name, ".")
		if isSkipped(field) || c.wanted != nil && !c.wanted(at) {
			continue
		}
		c.met[at] = true
		indexes, writers = append(indexes, field.Index[0]), append(writers, c.compile(field.Type, at))
	}
	return func(out []byte, v reflect.Value) (_ []byte, err error) {
		for i := 0; i < len(writers) && err == nil; i++ {
			out, err = writers[i](out, v.Field(indexes[i]))
		}
		return out, err
	}
}

func pointerWriter(elem writer) writer {
	return func(out []byte, v reflect.Value) ([]byte, error) {
		if v.IsNil() {
			return append(out, 0), nil
		}
		return elem(append(out, 1), v.Elem())
	}
}

func listWriter(elem writer) writer {
	return func(out []byte, v reflect.Value) (_ []byte, err error) {
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := 0; i < v.Len() && err == nil; i++ {
			out, err = elem(out, v.Index(i))
		}
		return out, err
	}
}

func mapWriter(key, elem writer) writer {
	return func(out []byte, v reflect.Value) ([]byte, error) {
		entries := make([][]byte, 0, v.Len())
		for k, e := range v.Seq2() {
			entry, err := key(nil, k)
			if err == nil {
				entry, err = elem(entry, e)
			}
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
		slices.SortFunc(entries, bytes.Compare)
		return append(binary.AppendUvarint(out, uint64(len(entries))), bytes.Join(entries, nil)...), nil
	}
}

// writeInstant leaves out the zone, which may be the manager's own.
func writeInstant(out []byte, v reflect.Value) ([]byte, error) {
	at, _ := reflect.TypeAssert[time.Time](v)
	return binary.AppendVarint(binary.AppendVarint(out, at.Unix()), int64(at.Nanosecond())), nil
}

func encodedWriter() writer {
	encoder, invalid := encoderOptions().EncMode()
	return func(out []byte, v reflect.Value) ([]byte, error) {
		if invalid != nil {
			return nil, invalid
		}
		encoded, err := encoder.Marshal(v.Interface())
		return append(out, encoded...), err
	}
}

func writeScalar(out []byte, v reflect.Value) ([]byte, error) {
	switch {
	case v.Kind() == reflect.String:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.String()...), nil
	case v.Kind() == reflect.Slice:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.Bytes()...), nil
	case v.CanInt():
		return binary.AppendVarint(out, v.Int()), nil
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint()), nil
	case v.CanFloat():
		return binary.BigEndian.AppendUint64(out, math.Float64bits(v.Float())), nil
	case v.Kind() == reflect.Bool && v.Bool():
		return append(out, 1), nil
	default:
		return append(out, 0), nil
	}
}
