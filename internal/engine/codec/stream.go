package codec

import (
	"errors"
	"math"
	"reflect"
)

// CBOR's major types, and the first bytes that stand alone.
const (
	unsigned, negative, binaryString, textString = 0 << 5, 1 << 5, 2 << 5, 3 << 5
	array, mapping, simple                       = 4 << 5, 5 << 5, 7 << 5

	null, double = 0xf6, 0xfb
)

const maxDepth = 1000

var (
	errMismatch = errors.New("it does not fit the item type")
	errTooDeep  = errors.New("it is nested too deeply, or contains itself")
)

// stream is CBOR being written or read. It keeps its first error.
type stream struct {
	data  []byte
	depth int
	err   error
}

func (s *stream) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *stream) expect(ok bool) bool {
	if !ok {
		s.fail(errMismatch)
	}
	return s.err == nil
}

func (s *stream) visit(fn func(*stream, reflect.Value), v reflect.Value) {
	if s.depth++; s.depth > maxDepth {
		s.fail(errTooDeep)
	}
	if s.err == nil {
		fn(s, v)
	}
	s.depth--
}

func (s *stream) put(major byte, n uint64) {
	info, size := byte(n), 0
	if n >= 24 {
		for info, size = 24, 1; size < 8 && n>>(8*size) > 0; size *= 2 {
			info++
		}
	}
	for s.data = append(s.data, major|info); size > 0; size-- {
		s.data = append(s.data, byte(n>>(8*(size-1))))
	}
}

func (s *stream) take(major byte) (n uint64) {
	if !s.expect(len(s.data) > 0 && s.data[0]&^31 == major) {
		return 0
	}
	info, size := s.data[0]&31, 0
	if n = uint64(info); info >= 24 {
		n, size = 0, 1<<(info-24)
	}
	if !s.expect(size <= 8 && size < len(s.data)) {
		return 0
	}
	for _, b := range s.data[1 : 1+size] {
		n = n<<8 | uint64(b)
	}
	s.data = s.data[1+size:]
	return n
}

// takeLength allows no more elements than there are bytes left.
func (s *stream) takeLength(major byte) int {
	if n := s.take(major); s.expect(n <= uint64(len(s.data))) {
		return int(n)
	}
	return 0
}

func (s *stream) takeString(major byte) (content []byte) {
	n := s.takeLength(major)
	content, s.data = s.data[:n], s.data[n:]
	return content
}

func (s *stream) putText(text string) {
	s.put(textString, uint64(len(text)))
	s.data = append(s.data, text...)
}

func (s *stream) putInt(n int64) {
	if n < 0 {
		s.put(negative, uint64(^n))
	} else {
		s.put(unsigned, uint64(n))
	}
}

func (s *stream) takeInt() int64 {
	major, flip := byte(unsigned), int64(0)
	if len(s.data) > 0 && s.data[0]&^31 == negative {
		major, flip = negative, -1
	}
	n := s.take(major)
	s.expect(n <= math.MaxInt64)
	return int64(n) ^ flip
}
