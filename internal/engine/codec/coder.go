package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// A coder writes and reads the values of one type. It reads into a zero value.
type coder struct {
	write, read func(*stream, reflect.Value)
}

type coders struct {
	known        map[reflect.Type]*coder
	marshaller   cbor.EncMode
	unmarshaller cbor.DecMode
}

func (all coders) of(t reflect.Type) *coder {
	if known := all.known[t]; known != nil {
		return known
	}
	s := new(coder)
	all.known[t] = s
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		*s = coder{writeTime, readTime}
	case encodesItself(t):
		*s = all.marshalled(t)
	case kind == reflect.Struct:
		*s = all.structOf(t)
	case kind == reflect.Pointer:
		*s = orNil(pointerTo(all.of(t.Elem())))
	case kind == reflect.Map:
		*s = orNil(mapOf(all.of(t.Key()), all.of(t.Elem())))
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		*s = orNil(coder{writeValue, readValue})
	case kind == reflect.Slice:
		*s = orNil(listOf(all.of(t.Elem())))
	case kind == reflect.Array:
		*s = listOf(all.of(t.Elem()))
	default:
		*s = coder{writeValue, readValue}
	}
	return s
}

func (all coders) marshalled(t reflect.Type) coder {
	return coder{func(s *stream, v reflect.Value) {
		addressable := reflect.New(t)
		addressable.Elem().Set(v)
		encoded, err := all.marshaller.Marshal(addressable.Interface())
		s.data = append(s.data, encoded...)
		s.fail(err)
	}, func(s *stream, v reflect.Value) {
		s.data, s.err = all.unmarshaller.UnmarshalFirst(s.data, v.Addr().Interface())
	}}
}

// structOf takes an embedded struct as one field, so that no name hides another.
func (all coders) structOf(t reflect.Type) coder {
	type member struct {
		*coder
		name  string
		index int
	}
	var members []member
	byName := map[string]member{}
	for field := range t.Fields() {
		if !isSkipped(field) {
			m := member{all.of(field.Type), wireName(field), field.Index[0]}
			members, byName[m.name] = append(members, m), m
		}
	}
	return coder{func(s *stream, v reflect.Value) {
		s.put(mapping, uint64(len(members)))
		for _, m := range members {
			s.putText(m.name)
			s.visit(m.write, v.Field(m.index))
		}
	}, func(s *stream, v reflect.Value) {
		for range s.takeLength(mapping) {
			name := s.takeString(textString)
			m, known := byName[string(name)]
			if !known { // a worker built without a field must not drop it in silence
				s.fail(fmt.Errorf("the item type has no field %q", name))
				return
			}
			s.visit(m.read, v.Field(m.index))
		}
	}}
}

func orNil(present coder) coder {
	return coder{func(s *stream, v reflect.Value) {
		if v.IsNil() {
			s.data = append(s.data, null)
		} else {
			present.write(s, v)
		}
	}, func(s *stream, v reflect.Value) {
		if len(s.data) > 0 && s.data[0] == null {
			s.data = s.data[1:]
		} else {
			present.read(s, v)
		}
	}}
}

// pointerTo tells a pointer to nil from nil by putting it in an array of one.
func pointerTo(elem *coder) coder {
	wraps := func(v reflect.Value) bool {
		kind := v.Type().Elem().Kind()
		return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map
	}
	return coder{func(s *stream, v reflect.Value) {
		if wraps(v) {
			s.put(array, 1)
		}
		s.visit(elem.write, v.Elem())
	}, func(s *stream, v reflect.Value) {
		s.expect(!wraps(v) || s.take(array) == 1)
		v.Set(reflect.New(v.Type().Elem()))
		s.visit(elem.read, v.Elem())
	}}
}

func listOf(elem *coder) coder {
	return coder{func(s *stream, v reflect.Value) {
		s.put(array, uint64(v.Len()))
		for i := range v.Len() {
			s.visit(elem.write, v.Index(i))
		}
	}, func(s *stream, v reflect.Value) {
		n := s.takeLength(array)
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		s.expect(n == v.Len())
		for i := range v.Len() {
			s.visit(elem.read, v.Index(i))
		}
	}}
}

func mapOf(key, elem *coder) coder {
	return coder{func(s *stream, v reflect.Value) {
		var entries [][]byte
		for k, e := range v.Seq2() {
			entry := stream{depth: s.depth, err: s.err}
			entry.visit(key.write, k)
			entry.visit(elem.write, e)
			entries, s.err = append(entries, entry.data), entry.err
		}
		slices.SortFunc(entries, bytes.Compare)
		s.put(mapping, uint64(len(entries)))
		s.data = append(s.data, bytes.Join(entries, nil)...)
	}, func(s *stream, v reflect.Value) {
		n := s.takeLength(mapping)
		v.Set(reflect.MakeMap(v.Type()))
		for range n {
			k, e := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			s.visit(key.read, k)
			s.visit(elem.read, e)
			v.SetMapIndex(k, e)
		}
		s.expect(v.Len() == n)
	}}
}

const no, yes = 20, 21

func writeValue(s *stream, v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		s.putText(v.String())
	case v.Kind() == reflect.Slice:
		s.put(binaryString, uint64(v.Len()))
		s.data = append(s.data, v.Bytes()...)
	case v.CanInt():
		s.putInt(v.Int())
	case v.CanUint():
		s.put(unsigned, v.Uint())
	case v.CanFloat():
		s.data = binary.BigEndian.AppendUint64(append(s.data, double), math.Float64bits(v.Float()))
	case v.Bool():
		s.put(simple, yes)
	default:
		s.put(simple, no)
	}
}

func readValue(s *stream, v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(string(s.takeString(textString)))
	case v.Kind() == reflect.Slice:
		v.SetBytes(append([]byte{}, s.takeString(binaryString)...))
	case v.CanInt():
		n := s.takeInt()
		v.SetInt(n)
		s.expect(v.Int() == n)
	case v.CanUint():
		n := s.take(unsigned)
		v.SetUint(n)
		s.expect(v.Uint() == n)
	case v.CanFloat():
		s.expect(len(s.data) > 0 && s.data[0] == double)
		f := math.Float64frombits(s.take(simple))
		v.SetFloat(f)
		s.expect(v.Float() == f || math.IsNaN(f))
	default:
		n := s.take(simple)
		v.SetBool(n == yes)
		s.expect(n == yes || n == no)
	}
}
