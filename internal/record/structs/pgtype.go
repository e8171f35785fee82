package structs

import (
	"bytes"
	"database/sql/driver"
	"reflect"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// This file is for pgtype's Array, Range and Multirange, which are neither Scanners nor Valuers.

// These stand for a type of any element. PostgreSQL gives no object such numbers.
const (
	anyElement = 16380 + iota
	anyArray
	anyRange
	anyMultirange
)

// typeMaps are not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any {
	m, element := pgtype.NewMap(), &pgtype.Type{OID: anyElement, Codec: pgtype.TextCodec{}}
	ranges := &pgtype.Type{Name: "any range", OID: anyRange, Codec: &pgtype.RangeCodec{ElementType: element}}
	m.RegisterType(ranges)
	m.RegisterType(&pgtype.Type{Name: "any array", OID: anyArray, Codec: &pgtype.ArrayCodec{ElementType: element}})
	m.RegisterType(&pgtype.Type{Name: "any multirange", OID: anyMultirange, Codec: &pgtype.MultirangeCodec{ElementType: ranges}})
	return m
}}

// containerOf returns 0 unless t is one of those three.
func containerOf(t reflect.Type) uint32 {
	switch {
	case t.Kind() == reflect.Struct && implements[pgtype.ArrayGetter](t):
		return anyArray
	case implements[pgtype.RangeValuer](t):
		return anyRange
	case implements[pgtype.MultirangeGetter](t):
		return anyMultirange
	}
	return 0
}

// containerValue returns v's literal.
func containerValue(v reflect.Value) (driver.Value, error) {
	m := typeMaps.Get().(*pgtype.Map) //nolint:forcetypeassert // it holds nothing else
	defer typeMaps.Put(m)
	literal, err := m.Encode(containerOf(v.Type()), pgtype.TextFormatCode, v.Interface(), []byte{})
	if literal == nil {
		return nil, err
	}
	return string(literal), err
}

// scanContainer goes by the column's type, and by the field's alone if pgtype does not know that.
func scanContainer(columnType string, otherwise uint32) scanFunc {
	return func(v reflect.Value, source any) error {
		m := typeMaps.Get().(*pgtype.Map) //nolint:forcetypeassert // as above
		defer typeMaps.Put(m)
		oid := otherwise
		if known, ok := m.TypeForName(strings.ToLower(columnType)); ok && (columnType[0] == '_' || strings.HasSuffix(known.Name, "range")) {
			oid = known.OID
		}
		return m.Scan(oid, pgtype.TextFormatCode, textOf(source), v.Addr().Interface())
	}
}

// isFlat reports whether an array has one dimension that starts at 1, so that a slice loses nothing of it.
func isFlat(literal []byte) bool {
	return bytes.HasPrefix(literal, []byte("{")) && !bytes.HasPrefix(literal, []byte("{{"))
}
