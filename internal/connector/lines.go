package connector

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// WriteConverted writes the line that convert makes of each of a batch's items. An item
// that it refuses is rejected: by the transaction's sieve if there is one, and else by the error.
func WriteConverted[T any](ctx context.Context, to Sink, batch *chunk.Batch[T], convert func(*T) (row.Line, error)) error {
	converted := &chunk.Batch[row.Line]{Items: make([]row.Line, 0, len(batch.Items)), Tx: batch.Tx, Position: batch.Position, Key: batch.Key}
	sieve := sqldb.SieveOf(batch.Tx)
	var origins []int
	if sieve != nil {
		converted.Position = func(i int) int64 { return batch.Position(origins[i]) }
		converted.Key = func(i int) string { return batch.Key(origins[i]) }
	}
	for i := range batch.Items {
		switch line, err := convert(&batch.Items[i]); {
		case err != nil && sieve == nil:
			return chunk.RejectItem(i, err)
		case err != nil:
			sieve.Refused = append(sieve.Refused, sqldb.Refused{Position: batch.Position(i), Err: chunk.Reject(err)})
		default:
			if converted.Items = append(converted.Items, line); sieve != nil {
				origins = append(origins, i)
			}
		}
	}
	return to.Write(ctx, converted)
}
