package column

import "encoding/binary"

type integer interface{ uint8 | uint32 | int64 }

// unpack fills into with numbers of width bits each, the least significant first.
func unpack[T integer](into []T, packed []byte, width int) error {
	if width > 64 || len(packed)*8 < len(into)*width {
		return errShort
	}
	mask := uint64(1)<<width - 1
	for i := range into {
		rest, shift := packed[i*width/8:], i*width%8
		if len(rest) < 9 {
			var padded [9]byte
			copy(padded[:], rest)
			rest = padded[:]
		}
		into[i] = T((binary.LittleEndian.Uint64(rest)>>shift | uint64(rest[8])<<(64-shift)) & mask)
	}
	return nil
}

// varints reads numbers from the start of rest. Once one is missing, all are 0.
type varints struct {
	rest   []byte
	failed bool
}

func (v *varints) unsigned() uint64 {
	n, size := binary.Uvarint(v.rest)
	v.take(size)
	v.failed = v.failed || size == 0
	return n
}

func (v *varints) signed() int64 {
	n := v.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (v *varints) take(size int) (taken []byte) {
	if size < 0 || size > len(v.rest) {
		v.rest, v.failed = nil, true
		return nil
	}
	taken, v.rest = v.rest[:size], v.rest[size:]
	return taken
}

// takePadded is take for bits whose padding a writer may have left out at the end.
func (v *varints) takePadded(size int) []byte { return v.take(min(size, len(v.rest))) }

// decodeRuns decodes the RLE encoding, whose runs either repeat a number or are bit-packed.
func decodeRuns[T integer](into []T, encoded []byte, width, count int) ([]T, error) {
	into = resize(into, count)
	in := varints{rest: encoded}
	for rest := into; len(rest) > 0; {
		head := in.unsigned()
		length := int(min(head>>1, uint64(len(rest))))
		var err error
		if isPacked := head&1 == 1; isPacked {
			packed := in.takePadded(length * width)
			length = min(length*8, len(rest))
			err = unpack(rest[:length], packed, width)
		} else {
			var repeated [1]T
			err = unpack(repeated[:], in.take((width+7)/8), width)
			for i := range length {
				rest[i] = repeated[0]
			}
		}
		if rest = rest[length:]; err != nil || in.failed {
			return nil, errShort
		}
	}
	return into, nil
}

// decodeDeltas decodes DELTA_BINARY_PACKED, and returns the bytes that follow.
func decodeDeltas(into []int64, encoded []byte, count int) (_ []int64, rest []byte, err error) {
	const maxBlock = 1 << 24
	in := varints{rest: encoded}
	blockSize, miniBlocks, total, last := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	if in.failed || total != uint64(count) || blockSize > maxBlock || miniBlocks == 0 || blockSize/miniBlocks < 8 {
		return nil, nil, errShort
	}
	into = resize(into, count)
	into[0] = last
	miniSize := int(blockSize / miniBlocks)
	for left := into[1:]; len(left) > 0; {
		least, widths := in.signed(), in.take(int(miniBlocks))
		if in.failed {
			return nil, nil, errShort
		}
		for i := 0; i < len(widths) && len(left) > 0; i++ {
			mini := left[:min(miniSize, len(left))]
			if err := unpack(mini, in.takePadded(miniSize*int(widths[i])/8), int(widths[i])); err != nil {
				return nil, nil, err
			}
			for j, delta := range mini {
				last += least + delta
				mini[j] = last
			}
			left = left[len(mini):]
		}
	}
	return into, in.rest, nil
}
