package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/tranche/tranche/internal/record/row"
)

// A scalar is the type of a leaf. Its Kind is empty if it holds only NULL.
type scalar struct {
	row.Column
	// appendText appends the canonical text of a value from a column.Cursor.
	appendText func(out, value []byte) []byte
	// isText says that this is the value itself.
	isText bool
	// hasNanos, if set, reports whether a time is finer than the microseconds of its Column.
	hasNanos func(value []byte) bool
}

func newScalar(kind row.Kind, typeName string, appendText func(out, value []byte) []byte) scalar {
	return scalar{Column: row.Column{Kind: kind, Type: typeName}, appendText: appendText}
}

var (
	textScalar    = scalar{Column: row.Column{Kind: row.Text, Type: "text"}, appendText: appendAsItIs, isText: true}
	bytesScalar   = newScalar(row.Bytes, "bytea", func(out, v []byte) []byte { return hex.AppendEncode(append(out, `\x`...), v) })
	booleanScalar = newScalar(row.Boolean, "boolean", func(out, v []byte) []byte { return strconv.AppendBool(out, v[0] != 0) })
	float16Scalar = newScalar(row.Float, "real", func(out, v []byte) []byte {
		return row.AppendFloat(out, float64(float16.Frombits(uint16(unsigned(v))).Float32()), 32)
	})
	float32Scalar = newScalar(row.Float, "real", func(out, v []byte) []byte {
		return row.AppendFloat(out, float64(math.Float32frombits(uint32(unsigned(v)))), 32)
	})
	float64Scalar = newScalar(row.Float, "double precision", func(out, v []byte) []byte {
		return row.AppendFloat(out, math.Float64frombits(unsigned(v)), 64)
	})
	uuidScalar = newScalar(row.Other, "uuid", func(out, v []byte) []byte {
		return fmt.Appendf(out, "%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	})
)

func appendAsItIs(out, value []byte) []byte { return append(out, value...) }

var widths = map[spec.Type]int{spec.Boolean: 1, spec.Int32: 4, spec.Int64: 8, spec.Int96: 12, spec.Float: 4, spec.Double: 8}

func widthOf(element *spec.SchemaElement) int {
	if element.Type.V == spec.FixedLenByteArray {
		return int(element.TypeLength.V)
	}
	return widths[element.Type.V]
}

// scalarOf refuses an annotation that does not suit the way in which the values are stored.
func scalarOf(element *spec.SchemaElement) (s scalar, err error) {
	stored, width := element.Type.V, widthOf(element)
	isInteger, isBytes := stored == spec.Int32 || stored == spec.Int64, stored == spec.ByteArray || stored == spec.FixedLenByteArray
	var suits bool
	switch logical := logicalTypeOf(element).(type) {
	case *spec.StringType, *spec.EnumType:
		s, suits = textScalar, isBytes
	case *spec.JsonType:
		s, suits = newScalar(row.JSON, "jsonb", appendAsItIs), isBytes
	case *spec.UUIDType:
		s, suits = uuidScalar, width == 16
	case *spec.Float16Type:
		s, suits = float16Scalar, width == 2
	case *spec.IntType:
		s, suits = integerScalar(int(logical.BitWidth), logical.IsSigned), isInteger
	case *spec.DecimalType:
		s, suits = decimalScalar(int(logical.Precision), int(logical.Scale), isBytes), (isInteger || isBytes) && logical.Scale >= 0 && logical.Scale <= maxDigits
	case *spec.DateType:
		s, suits = dateScalar, stored == spec.Int32
	case *spec.TimeType:
		if suits = isInteger && logical.Unit.Value != nil; suits {
			s = clockScalar(logical.Unit.Value.Duration())
		}
	case *spec.TimestampType:
		if suits = stored == spec.Int64 && logical.Unit.Value != nil; suits {
			s = timestampScalar(logical.Unit.Value.Duration(), logical.IsAdjustedToUTC)
		}
	case *spec.NullType:
		s, suits = plainScalar(element)
		s.Column = row.Column{}
	default: // BSON and geometry are bytes
		s, suits = plainScalar(element)
	}
	if !suits || width < 1 && stored != spec.ByteArray {
		return s, errBadSchema
	}
	return s, nil
}

// plainScalar is the type of a leaf with no logical type.
func plainScalar(element *spec.SchemaElement) (s scalar, known bool) {
	switch stored := element.Type.V; stored {
	case spec.Boolean:
		return booleanScalar, true
	case spec.Int32, spec.Int64:
		return integerScalar(8*widths[stored], true), true
	case spec.Int96:
		return int96Scalar, true
	case spec.Float:
		return float32Scalar, true
	case spec.Double:
		return float64Scalar, true
	case spec.ByteArray, spec.FixedLenByteArray:
		if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
			return intervalScalar, widthOf(element) == 12
		}
		return bytesScalar, true
	}
	return s, false
}

// unsigned reads a little-endian number of up to 8 bytes.
func unsigned(value []byte) uint64 {
	if len(value) == 8 {
		return binary.LittleEndian.Uint64(value)
	}
	var padded [8]byte
	copy(padded[:], value)
	return binary.LittleEndian.Uint64(padded[:])
}

func signed(value []byte) int64 {
	spare := 64 - 8*len(value)
	return int64(unsigned(value)) << spare >> spare
}

func appendSigned(out, value []byte) []byte { return strconv.AppendInt(out, signed(value), 10) }

func integerScalar(bits int, isSigned bool) scalar {
	s := newScalar(row.Integer, "bigint", appendSigned)
	if !isSigned {
		bits++
		s.appendText = func(out, v []byte) []byte { return strconv.AppendUint(out, unsigned(v), 10) }
	}
	switch {
	case bits <= 16:
		s.Type = "smallint"
	case bits <= 32:
		s.Type = "integer"
	case bits > 64:
		s.Kind, s.Type = row.Decimal, "numeric(20,0)"
	}
	return s
}

// maxDigits is the most that PostgreSQL lets a numeric column declare.
const maxDigits = 1000

func decimalScalar(precision, scale int, isBigEndian bool) scalar {
	s := newScalar(row.Decimal, "numeric", func(out, v []byte) []byte {
		switch {
		case !isBigEndian:
			return withPoint(appendSigned(out, v), len(out), scale)
		case len(v) > maxDigits: // it would take long to convert, and is refused as it is
			return bytesScalar.appendText(out, v)
		}
		return withPoint(appendBigEndian(out, v), len(out), scale)
	})
	if 0 < precision && scale <= precision && precision <= maxDigits {
		s.Type = fmt.Sprintf("numeric(%d,%d)", precision, scale)
	}
	return s
}

// appendBigEndian appends the digits of a number in two's complement.
func appendBigEndian(out, value []byte) []byte {
	var small int64
	if len(value) > 0 && value[0] >= 0x80 {
		small = -1
	}
	for _, b := range value {
		if small != small<<8>>8 {
			large := new(big.Int).SetBytes(value)
			if small < 0 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
			}
			return large.Append(out, 10)
		}
		small = small<<8 | int64(b)
	}
	return strconv.AppendInt(out, small, 10)
}

// withPoint divides the integer at out[start:] by ten to the power of scale.
func withPoint(out []byte, start, scale int) []byte {
	if scale == 0 {
		return out
	}
	if out[start] == '-' {
		start++
	}
	for len(out)-start <= scale {
		out = slices.Insert(out, start, '0')
	}
	return slices.Insert(out, len(out)-scale, '.')
}
