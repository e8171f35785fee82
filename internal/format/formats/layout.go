package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
)

// LayoutOf returns the layout in a header that package input has sent.
func LayoutOf(header chunk.Header) (format.Layout, error) {
	layout, err := unmarshalLayout(header.Format)
	if err != nil {
		return layout, fmt.Errorf("the layout of %s cannot be read: %w", header.Source, err)
	}
	err = layout.NameFields(header.Bytes)
	return layout, err
}

func unmarshalLayout(stored []byte) (layout format.Layout, err error) {
	if err := json.Unmarshal(stored, &layout); err != nil {
		return layout, err
	}
	f, err := named(layout.Format)
	if err != nil {
		return layout, err
	}
	layout.Syntax = f.NewSyntax()
	return layout, json.Unmarshal(stored, layout.Syntax)
}

// A LayoutCache keeps what was built from the latest header's layout. Chunks can be
// so small that building it for each would cost more than parsing their records.
// Goroutines may share it.
type LayoutCache[V any] struct {
	latest atomic.Pointer[cacheEntry[V]]
}

type cacheEntry[V any] struct {
	header, layout []byte
	value          V
}

// Get returns what build makes of the header's layout.
func (c *LayoutCache[V]) Get(header chunk.Header, build func(format.Layout) (V, error)) (value V, err error) {
	if e := c.latest.Load(); e != nil && bytes.Equal(e.header, header.Bytes) && bytes.Equal(e.layout, header.Format) {
		return e.value, nil
	}
	header.Bytes, header.Format = bytes.Clone(header.Bytes), bytes.Clone(header.Format)
	layout, err := LayoutOf(header)
	if err != nil {
		return value, err
	}
	if value, err = build(layout); err == nil {
		c.latest.Store(&cacheEntry[V]{header.Bytes, header.Format, value})
	}
	return value, err
}

// RowAddressableOf returns the format of a header that package input has sent with ranges of rows.
func RowAddressableOf(header chunk.Header) (format.RowAddressable, error) {
	layout, err := LayoutOf(header)
	if err != nil {
		return nil, err
	}
	f, _ := named(layout.Format) // the layout has shown that it is known
	if addressable, ok := f.(format.RowAddressable); ok {
		return addressable, nil
	}
	return nil, fmt.Errorf("%s has no ranges of rows", layout.Format)
}
