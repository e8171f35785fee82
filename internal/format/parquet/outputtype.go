package parquet

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tranche/tranche/internal/record/literal"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// An outputType is a way to store a column. It is asked whether each value fits before it is asked anything else.
type outputType interface {
	fits(text []byte) bool
	node() parquet.Node
	// appendValues appends the entries of a field that is not NULL.
	appendValues(values parquet.Row, text []byte, column int) parquet.Row
}

// candidatesFor lists the types that may hold a column exactly, the best first. Text always does, and is left out.
func candidatesFor(column row.Column) []outputType {
	if s := column.Structure; s != nil && s.Kind == row.Array {
		element := row.Column{Kind: s.Parts[0].Kind, Type: strings.TrimSuffix(column.Type, "[]"), Structure: &s.Parts[0]}
		if element.Kind == row.JSON {
			return []outputType{listType{jsonElementType, s.Separator[0]}}
		}
		var lists []outputType
		for _, t := range append(candidatesFor(element), textType) {
			lists = append(lists, listType{t, s.Separator[0]})
		}
		return lists
	}
	switch kind := parse.SpecOf(column).Kind; {
	case kind == row.Integer:
		bits := map[string]int{"smallint": 16, "integer": 32}[column.Type]
		return []outputType{integerType(bits), integerType(64), new(decimalType)}
	case kind == row.Decimal:
		t := new(decimalType)
		_, _ = fmt.Sscanf(column.Type, "numeric(%d,%d)", &t.precision, &t.scale) // it may declare neither
		t.scale = max(t.scale, 0)
		return []outputType{t}
	case kind == row.Float && column.Type == "real":
		return []outputType{floatType(parquet.FloatType)}
	case kind == row.Float:
		return []outputType{floatType(parquet.DoubleType)}
	case kind == row.Date:
		return []outputType{timeType(kind, parquet.Date(), daysOf)}
	case kind.IsTime():
		return []outputType{
			timeType(kind, parquet.TimestampAdjusted(parquet.Microsecond, kind == row.Instant), microsOf),
			timeType(kind, parquet.TimestampAdjusted(parquet.Nanosecond, kind == row.Instant), nanosOf),
		}
	case kind == row.Boolean:
		return []outputType{booleanType}
	case kind == row.Bytes:
		return []outputType{bytesType}
	case kind == row.JSON:
		return []outputType{jsonType}
	case column.Type == "uuid":
		return []outputType{uuidType}
	case column.Structure != nil && column.Structure.Kind == row.Clock:
		return []outputType{clockType}
	}
	return nil
}

// A leafType converts each value by itself.
type leafType struct {
	leaf    parquet.Node
	convert func(text []byte) (value parquet.Value, fits bool)
}

func (t leafType) node() parquet.Node { return t.leaf }

func (t leafType) fits(text []byte) bool {
	_, fits := t.convert(text)
	return fits
}

func (t leafType) appendValues(values parquet.Row, text []byte, column int) parquet.Row {
	value, _ := t.convert(text)
	return append(values, value.Level(0, 1, column))
}

var (
	textType = leafType{parquet.Encoded(parquet.String(), &parquet.RLEDictionary), func(text []byte) (parquet.Value, bool) {
		return parquet.ByteArrayValue(text), true
	}}
	jsonType = leafType{parquet.Encoded(parquet.JSON(), &parquet.Plain), func(text []byte) (parquet.Value, bool) {
		return parquet.ByteArrayValue(text), json.Valid(text)
	}}
	// jsonElementType leaves out null, which a list would give back as NULL.
	jsonElementType = leafType{jsonType.leaf, func(text []byte) (parquet.Value, bool) {
		return parquet.ByteArrayValue(text), json.Valid(text) && string(bytes.TrimSpace(text)) != "null"
	}}
	bytesType = leafType{parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain), func(text []byte) (parquet.Value, bool) {
		value, err := parse.Bytes(text)
		return parquet.ByteArrayValue(value), err == nil
	}}
	booleanType = leafType{parquet.Leaf(parquet.BooleanType), func(text []byte) (parquet.Value, bool) {
		value, ok := parse.ScanBool(text)
		return parquet.BooleanValue(value), ok
	}}
	uuidType = leafType{parquet.UUID(), func(text []byte) (parquet.Value, bool) {
		value, err := hex.AppendDecode(nil, bytes.ReplaceAll(text, []byte{'-'}, nil))
		return parquet.FixedLenByteArrayValue(value), err == nil && len(value) == 16
	}}
	clockType = leafType{parquet.TimeAdjusted(parquet.Microsecond, false), func(text []byte) (parquet.Value, bool) {
		at, err := time.Parse(time.DateTime, "1970-01-01 "+string(text))
		value, whole := microsOf(at)
		return value, whole && err == nil
	}}
)

// integerType has 64 bits if it is given 0.
func integerType(bits int) leafType {
	if bits == 0 {
		bits = 64
	}
	return leafType{parquet.Int(bits), func(text []byte) (parquet.Value, bool) {
		n, err := strconv.ParseInt(string(text), 10, bits)
		if bits <= 32 {
			return parquet.Int32Value(int32(n)), err == nil
		}
		return parquet.Int64Value(n), err == nil
	}}
}

func floatType(stored parquet.Type) leafType {
	return leafType{parquet.Leaf(stored), func(text []byte) (parquet.Value, bool) {
		f, err := strconv.ParseFloat(string(text), stored.Length())
		if stored.Kind() == parquet.Float {
			return parquet.FloatValue(float32(f)), err == nil
		}
		return parquet.DoubleValue(f), err == nil
	}}
}

func timeType(kind row.Kind, leaf parquet.Node, convert func(time.Time) (parquet.Value, bool)) leafType {
	spec := parse.Spec{Kind: kind}
	var scratch []byte
	return leafType{leaf, func(text []byte) (_ parquet.Value, fits bool) {
		at, err := spec.Time(text)
		if err == nil { // it may have a time of day or a zone that its kind would lose
			scratch, err = spec.Append(scratch[:0], kind, row.Field{Text: text})
		}
		value, fits := convert(at)
		return value, fits && err == nil
	}}
}

func daysOf(at time.Time) (parquet.Value, bool) {
	days := at.Unix() / secondsPerDay
	return parquet.Int32Value(int32(days)), max(days, -days) < math.MaxInt32
}

func microsOf(at time.Time) (parquet.Value, bool) {
	return parquet.Int64Value(at.UnixMicro()), time.UnixMicro(at.UnixMicro()).Equal(at)
}

func nanosOf(at time.Time) (parquet.Value, bool) {
	return parquet.Int64Value(at.UnixNano()), time.Unix(0, at.UnixNano()).Equal(at)
}

// A decimalType has the precision and scale that are declared, or else the scale that its values need.
type decimalType struct {
	precision, scale int
	// whole is the most digits before the point.
	whole int
}

// maxPrecision is the most that Spark and DuckDB read as a decimal.
const maxPrecision = 38

// splitDecimal returns a number's digits, and how many of them follow the point.
func splitDecimal(text []byte) (digits []byte, scale int, negative, ok bool) {
	n, ok := parse.ScanNumber(text, '.')
	if !ok || n.Separators > 0 || n.Decorated {
		return nil, 0, false, false
	}
	return bytes.TrimLeft(slices.Concat(n.Whole, n.Fraction), "0"), len(n.Fraction) - n.Exponent, n.Negative, true
}

func (t *decimalType) fits(text []byte) bool {
	digits, scale, _, ok := splitDecimal(text)
	t.whole, t.scale = max(t.whole, len(digits)-scale), max(t.scale, scale)
	return ok && t.whole+t.scale <= maxPrecision
}

func (t *decimalType) digits() int {
	if t.precision < max(t.whole+t.scale, 1) || t.precision > maxPrecision {
		return maxPrecision
	}
	return t.precision
}

const maxInt32Digits, maxInt64Digits = 9, 18

func (t *decimalType) node() parquet.Node {
	stored := parquet.FixedLenByteArrayType(16)
	if t.digits() <= maxInt32Digits {
		stored = parquet.Int32Type
	} else if t.digits() <= maxInt64Digits {
		stored = parquet.Int64Type
	}
	return parquet.Decimal(min(t.scale, maxPrecision), t.digits(), stored)
}

var twoTo128 = new(big.Int).Lsh(big.NewInt(1), 128)

func (t *decimalType) appendValues(values parquet.Row, text []byte, column int) parquet.Row {
	digits, scale, negative, _ := splitDecimal(text)
	var n big.Int
	if n.SetString("0"+string(digits)+strings.Repeat("0", t.scale-scale), 10); negative {
		n.Neg(&n)
	}
	value := parquet.Int64Value(n.Int64())
	if t.digits() <= maxInt32Digits {
		value = parquet.Int32Value(int32(n.Int64()))
	} else if t.digits() > maxInt64Digits {
		value = parquet.FixedLenByteArrayValue(n.Mod(&n, twoTo128).FillBytes(make([]byte, 16)))
	}
	return append(values, value.Level(0, 1, column))
}

// A listType holds arrays of one dimension whose indexes start at 1.
type listType struct {
	element   outputType
	separator byte
}

func (t listType) node() parquet.Node { return parquet.List(parquet.Optional(t.element.node())) }

func (t listType) fits(text []byte) bool {
	array, ok := literal.ParseArray(text, t.separator)
	return ok && len(array.Bounds) == 0 && !slices.ContainsFunc(array.Items, func(item literal.Item) bool {
		return item.Nested != nil || item.Element.Form != row.Absent && !t.element.fits(item.Element.Text)
	})
}

func (t listType) appendValues(values parquet.Row, text []byte, column int) parquet.Row {
	const empty, nullElement, element = 1, 2, 3 // the definition levels
	array, _ := literal.ParseArray(text, t.separator)
	if len(array.Items) == 0 {
		return append(values, parquet.NullValue().Level(0, empty, column))
	}
	for i, item := range array.Items {
		level := nullElement
		if item.Element.Form == row.Absent {
			values = append(values, parquet.NullValue())
		} else {
			values, level = t.element.appendValues(values, item.Element.Text, column), element
		}
		last := &values[len(values)-1]
		*last = last.Level(min(i, 1), level, column)
	}
	return values
}
