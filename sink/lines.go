package sink

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
)

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeLines adapts a sink of rows to structs. It encodes the fields that the manager
// chose, which have the given names under tag, to suit the columns at their indexes.
func writeLines[T any](ctx context.Context, batch *chunk.Batch[T], tag string, names []string, columns []row.Column, to connector.Sink) error {
	all, err := structs.Of[T](tag)
	if err != nil {
		return err
	}
	fields, known := make(structs.Fields, len(names)), all.Names()
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return fmt.Errorf("the manager's %T has a field for %q and this worker's has not; change the job's Version when its types change", *new(T), name)
		}
		fields[i] = all[at]
	}
	encoder := structs.NewEncoder[T](fields, columns)
	buffer, _ := lineBuffers.Get().(*[]byte)
	defer lineBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	return connector.WriteConverted(ctx, to, batch, func(item *T) (row.Line, error) {
		grown, err := encoder.Append(*buffer, item)
		if err != nil {
			return nil, err
		}
		line := grown[len(*buffer):]
		*buffer = grown
		return line, nil
	})
}
