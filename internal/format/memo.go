package format

import (
	"bytes"
	"sync/atomic"

	"github.com/tranche/tranche/chunk"
)

// A Memo keeps what was built for the latest header. Chunks can be so small that
// building it for each would cost more than parsing their records.
type Memo[V any] struct {
	latest atomic.Pointer[memoEntry[V]]
}

type memoEntry[V any] struct {
	bytes, format []byte
	value         V
}

// Get returns what build makes of the header's layout.
func (m *Memo[V]) Get(header chunk.Header, build func(Layout) (V, error)) (value V, err error) {
	if e := m.latest.Load(); e != nil && bytes.Equal(e.bytes, header.Bytes) && bytes.Equal(e.format, header.Format) {
		return e.value, nil
	}
	header.Bytes, header.Format = bytes.Clone(header.Bytes), bytes.Clone(header.Format)
	layout, err := LayoutOf(header)
	if err != nil {
		return value, err
	}
	if value, err = build(layout); err == nil {
		m.latest.Store(&memoEntry[V]{header.Bytes, header.Format, value})
	}
	return value, err
}
