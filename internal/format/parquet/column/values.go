package column

import (
	"encoding/binary"

	spec "github.com/parquet-go/parquet-go/format"
)

// values are those of one page.
type values struct {
	data []byte
	// Each has width bytes or, if that is 0, lies between two offsets, after a gap.
	width   int
	offsets []uint32
	gap     uint32

	// own is the memory of data that is not the page's.
	own              []byte
	deltas, suffixes []int64
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.offsets[i]+v.gap : v.offsets[i+1]]
}

// decode calls hold before it takes more memory than the page's size and count imply.
func (v *values) decode(leaf Leaf, encoding spec.Encoding, encoded []byte, count int, hold func(size int64) error) (err error) {
	v.width, v.gap = leaf.Width, 0
	isInteger, isBytes := leaf.Type == spec.Int32 || leaf.Type == spec.Int64, leaf.Type == spec.ByteArray || leaf.Type == spec.FixedLenByteArray
	switch {
	case count == 0:
		return nil
	case encoding == spec.Plain:
		return v.decodePlain(leaf, encoded, count)
	case encoding == spec.RLE && leaf.Type == spec.Boolean:
		if encoded, _, err = cutSized(encoded); err == nil {
			v.own, err = decodeRuns(v.own, encoded, 1, count)
		}
	case encoding == spec.DeltaBinaryPacked && isInteger:
		err = v.decodeIntegers(encoded, count)
	case encoding == spec.DeltaLengthByteArray && isBytes:
		v.deltas = resize(v.deltas, count)
		clear(v.deltas)
		err = v.decodeSuffixes(encoded, hold)
	case encoding == spec.DeltaByteArray && isBytes:
		if v.deltas, encoded, err = decodeDeltas(v.deltas, encoded, count); err == nil {
			err = v.decodeSuffixes(encoded, hold)
		}
	case encoding == spec.ByteStreamSplit && v.width > 0:
		err = v.joinStreams(encoded, count)
	default:
		return unsupported(encoding)
	}
	v.data = v.own
	return err
}

func (v *values) decodePlain(leaf Leaf, encoded []byte, count int) (err error) {
	v.data, v.width = encoded, leaf.Width
	switch {
	case leaf.Type == spec.Boolean:
		v.own = resize(v.own, count)
		v.data = v.own
		return unpack(v.own, encoded, 1)
	case v.width > 0 && len(encoded)/v.width < count:
		return errShort
	case v.width == 0:
		v.offsets, v.gap = resize(v.offsets, count+1), 4
		v.offsets[0] = 0
		for i := 1; i <= count && err == nil; i++ {
			_, encoded, err = cutSized(encoded)
			v.offsets[i] = uint32(len(v.data) - len(encoded))
		}
	}
	return err
}

func (v *values) decodeIntegers(encoded []byte, count int) (err error) {
	if v.deltas, _, err = decodeDeltas(v.deltas, encoded, count); err != nil {
		return err
	}
	v.own = v.own[:0]
	for i, n := range v.deltas {
		v.own = binary.LittleEndian.AppendUint64(v.own, uint64(n))[:(i+1)*v.width]
	}
	return nil
}

// decodeSuffixes makes each value of a suffix, and as much of the one before as deltas says.
func (v *values) decodeSuffixes(encoded []byte, hold func(size int64) error) (err error) {
	if v.suffixes, encoded, err = decodeDeltas(v.suffixes, encoded, len(v.deltas)); err != nil {
		return err
	}
	var total, last int64
	left := int64(len(encoded))
	for i, prefix := range v.deltas {
		suffix := v.suffixes[i]
		if prefix < 0 || prefix > last || suffix < 0 || suffix > left || v.width > 0 && prefix+suffix != int64(v.width) {
			return errShort
		}
		last, left = prefix+suffix, left-suffix
		total += last
	}
	if err := hold(total); err != nil {
		return err
	}
	v.own, v.offsets = resize(v.own, int(total))[:0], append(v.offsets[:0], 0)
	for i, prefix := range v.deltas {
		previous := v.own[v.offsets[max(i-1, 0)]:]
		v.own = append(append(v.own, previous[:prefix]...), encoded[:v.suffixes[i]]...)
		v.offsets, encoded = append(v.offsets, uint32(len(v.own))), encoded[v.suffixes[i]:]
	}
	return nil
}

// joinStreams decodes values whose first bytes all come first, then their second, and so on.
func (v *values) joinStreams(encoded []byte, count int) error {
	if len(encoded) != count*v.width {
		return errShort
	}
	v.own = resize(v.own, len(encoded))
	for stream := range v.width {
		for i, b := range encoded[stream*count:][:count] {
			v.own[i*v.width+stream] = b
		}
	}
	return nil
}

// resize gives up memory that is far more than is needed, as only the current page is counted.
func resize[T any](s []T, length int) []T {
	const spare = 64 << 10
	if length > cap(s) || cap(s) > 2*length+spare {
		return make([]T, length, length+min(length/8, spare))
	}
	return s[:length]
}
