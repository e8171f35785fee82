package parquet

import (
	"fmt"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/format/parquet/column"
)

// A variant is a value of any type, in a binary encoding like JSON. A writer may shred it: the parts
// that have the usual types then move from its "value" into columns below its "typed_value".

var errBadVariant = fmt.Errorf("%w: a variant cannot be decoded", column.ErrDamaged)

func (a *assembler) appendVariantOrNull(out []byte, n *node) []byte {
	out, present := a.appendVariant(out, n)
	if !present {
		return append(out, "null"...)
	}
	return out
}

// appendVariant takes a group of a value and a typed_value, of which either may be missing.
func (a *assembler) appendVariant(out []byte, n *node) (_ []byte, present bool) {
	var encoded []byte
	if value := n.child("value"); value.isBinary() && !a.skipIfAbsent(value) {
		encoded = a.take(value)
	}
	switch typed := n.child("typed_value"); {
	case typed == nil || a.skipIfAbsent(typed):
		if encoded == nil {
			return out, false
		}
		return a.appendEncoded(out, encoded, 0), true
	case typed.shape == objectShape:
		return a.appendShreddedObject(out, typed, encoded), true
	case encoded != nil:
		a.Fail(errBadVariant)
		return out, true
	case typed.shape == wrapperShape && typed.children[0].shape == wrapperShape:
		return a.appendEach(out, typed.children[0], "[]", func(out []byte, list *node) []byte { return a.appendVariantOrNull(out, list.children[0]) }), true
	default:
		return a.appendPresent(out, typed), true
	}
}

// appendShreddedObject appends the members that have columns, after those of others, which may be nil.
func (a *assembler) appendShreddedObject(out []byte, typed *node, others []byte) []byte {
	start := len(out)
	if others == nil {
		out = append(out, "{}"...)
	} else if out = a.appendEncoded(out, others, 0); a.Err != nil || out[start] != '{' {
		a.Fail(errBadVariant)
		return out
	}
	out = out[:len(out)-1]
	for _, member := range typed.children {
		before, present := len(out), false
		if before > start+1 {
			out = append(out, ',')
		}
		if !a.skipIfAbsent(member) {
			out, present = a.appendVariant(appendKey(out, member.name), member)
		}
		if !present {
			out = out[:before]
		}
	}
	return append(out, '}')
}

// cut returns length bytes from offset on. If they are not there, it fails and returns none.
func (a *assembler) cut(encoded []byte, offset, length int) []byte {
	if offset < 0 || length < 0 || offset > len(encoded)-length {
		a.Fail(errBadVariant)
		return nil
	}
	return encoded[offset : offset+length]
}

func (a *assembler) number(encoded []byte, offset, size int) int {
	return int(unsigned(a.cut(encoded, offset, size)))
}

func (a *assembler) appendEncoded(out, encoded []byte, depth int) []byte {
	const primitive, shortString, object = 0, 1, 2
	if len(encoded) == 0 || depth > maxDepth {
		a.Fail(errBadVariant)
		return out
	}
	switch basic, info, rest := encoded[0]&3, int(encoded[0]>>2), encoded[1:]; basic {
	case primitive:
		return a.appendPrimitive(out, info, rest)
	case shortString:
		return a.appendScalar(out, textScalar, a.cut(rest, 0, info))
	case object:
		return a.appendMembers(out, rest, "{}", memberSizes{count: 1 + 3*(info>>4&1), name: 1 + info>>2&3, offset: 1 + info&3}, depth)
	default:
		return a.appendMembers(out, rest, "[]", memberSizes{count: 1 + 3*(info>>2&1), offset: 1 + info&3}, depth)
	}
}

// memberSizes are the bytes of each number in an object or array, which has a count, the members'
// names, their offsets and their values.
type memberSizes struct{ count, name, offset int }

func (a *assembler) appendMembers(out, encoded []byte, brackets string, sizes memberSizes, depth int) []byte {
	count := a.number(encoded, 0, sizes.count)
	offsets := sizes.count + count*sizes.name
	values := offsets + (count+1)*sizes.offset
	out = append(out, brackets[0])
	for i := 0; i < count && a.fits(out); i++ {
		if i > 0 {
			out = append(out, ',')
		}
		if sizes.name > 0 {
			out = appendKey(out, a.variantName(a.number(encoded, sizes.count+i*sizes.name, sizes.name)))
		}
		start := values + a.number(encoded, offsets+i*sizes.offset, sizes.offset)
		out = a.appendEncoded(out, a.cut(encoded, start, len(encoded)-start), depth+1)
	}
	return append(out, brackets[1])
}

// variantName looks in the metadata, which has a header, a count, offsets and the names.
func (a *assembler) variantName(id int) []byte {
	names := a.variantNames
	size := 1 + a.number(names, 0, 1)>>6
	count, start, end := a.number(names, 1, size), a.number(names, 1+(id+1)*size, size), a.number(names, 1+(id+2)*size, size)
	if id >= count {
		a.Fail(errBadVariant)
	}
	return a.cut(names, 1+(count+2)*size+start, end-start)
}

// fixedPrimitives are the types that are encoded as a column's values are.
var fixedPrimitives = map[int]struct {
	scalar
	size int
}{
	3: {integerScalar(8, true), 1}, 4: {integerScalar(16, true), 2}, 5: {integerScalar(32, true), 4}, 6: {integerScalar(64, true), 8},
	7: {float64Scalar, 8}, 11: {dateScalar, 4}, 12: {timestampScalar(time.Microsecond, true), 8}, 13: {timestampScalar(time.Microsecond, false), 8},
	14: {float32Scalar, 4}, 17: {clockScalar(time.Microsecond), 8}, 18: {timestampScalar(time.Nanosecond, true), 8},
	19: {timestampScalar(time.Nanosecond, false), 8}, 20: {uuidScalar, 16},
}

func (a *assembler) appendPrimitive(out []byte, id int, encoded []byte) []byte {
	const decimal4, decimal16, binary, text = 8, 10, 15, 16
	switch fixed, isFixed := fixedPrimitives[id]; {
	case isFixed:
		return a.appendScalar(out, fixed.scalar, a.cut(encoded, 0, fixed.size))
	case id < 3:
		return append(out, [...]string{"null", "true", "false"}[id]...)
	case decimal4 <= id && id <= decimal16:
		digits := slices.Clone(a.cut(encoded, 1, 4<<(id-decimal4)))
		slices.Reverse(digits)
		return a.appendScalar(out, decimalScalar(0, a.number(encoded, 0, 1), true), digits)
	case id == binary:
		return a.appendScalar(out, bytesScalar, a.cut(encoded, 4, a.number(encoded, 0, 4)))
	case id == text:
		return a.appendScalar(out, textScalar, a.cut(encoded, 4, a.number(encoded, 0, 4)))
	}
	a.Fail(errBadVariant)
	return out
}
