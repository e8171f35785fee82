package enginetest

import (
	"bytes"
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
)

// Range is a table that is one range of keys, which a worker reads. Each reading calls it
// for the rows: ascending numbers below 256, whose key is that byte.
type Range func(context.Context) ([]int, error)

// Read implements chunk.Reader.
func (r Range) Read(ctx context.Context, feed *chunk.Feed[int]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

// ReadRange implements chunk.RangeReader.
func (r Range) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[int]) error {
	if manager := jobctx.From(ctx).Reader.Outlet; manager != nil {
		return manager.Partition(partition.Partition{After: keys.After})
	}
	rows, err := r(ctx)
	for i := 0; i < len(rows) && err == nil; i++ {
		if key := []byte{byte(rows[i])}; bytes.Compare(key, keys.After) > 0 {
			err = feed.Keyed(key, rows[i])
		}
	}
	return err
}
