package chunkstep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
)

// batchOutput is the [Output] of a step that processes a chunk in one call. Add only
// hands out the verdicts.
type batchOutput[In, Out any] struct {
	*output[In, Out]
	processBatch func(context.Context, []In) ([]chunk.Result[Out], error)

	// verdicts has one for each of the chunk's records, and added counts those handed out.
	verdicts []verdict[Out]
	added    int
	// wait is the longest that a result of the last call asked for.
	wait time.Duration
}

type verdict[T any] struct {
	chunk.Result[T]
	phase tally.Phase
	final bool
}

func (o *batchOutput[In, Out]) ProcessBatch(ctx context.Context, c wire.Chunk, transient func(error) bool) error {
	if len(o.verdicts) == 0 {
		o.verdicts = make([]verdict[Out], c.Span.Records())
	}
	o.items, o.added, o.wait = o.items[:0], 0, 0
	records, pending := o.undecided(c, transient)
	if len(records) == 0 {
		return nil
	}
	results, err := o.processBatch(ctx, records)
	switch {
	case ctx.Err() != nil: // any verdict may be no more than its effect
		return ctx.Err()
	case errs.JudgesRecord(err) && !transient(err):
		return fmt.Errorf("ProcessBatch: %w; its own error cannot reject or filter a record, so put that in the Err of the record's result", err)
	case err != nil:
		return err
	case len(results) != len(pending):
		return fmt.Errorf("ProcessBatch returned %d results for %d records; it must return one for each, in their order", len(results), len(pending))
	}
	for i, result := range results {
		*pending[i] = o.judge(result, tally.Process, transient)
	}
	return nil
}

func (o *batchOutput[In, Out]) judge(result chunk.Result[Out], phase tally.Phase, transient func(error) bool) verdict[Out] {
	if asked, ok := errors.AsType[*errs.Transient](result.Err); ok {
		o.wait = max(o.wait, asked.Wait)
	}
	return verdict[Out]{result, phase, result.Err == nil || !transient(result.Err)}
}

// undecided decodes the records that have no final verdict, and returns them with the
// places for their verdicts.
func (o *batchOutput[In, Out]) undecided(c wire.Chunk, transient func(error) bool) (records []In, pending []*verdict[Out]) {
	for position, r := range c.Records() {
		v := &o.verdicts[position-c.Span.Start]
		if v.final {
			continue
		}
		if record, err := o.decode(r); err != nil {
			*v = o.judge(chunk.Result[Out]{Err: err}, tally.Read, transient)
		} else {
			records, pending = append(records, record), append(pending, v)
		}
	}
	return records, pending
}

func (o *batchOutput[In, Out]) Add(context.Context, wire.Record) (int, tally.Phase, error) {
	v := o.verdicts[o.added]
	switch o.added++; {
	case !v.final:
		return 0, v.phase, errs.Retry(v.Err, o.wait)
	case v.Err != nil:
		return 0, v.phase, v.Err
	}
	o.items = append(o.items, v.Item)
	return 1, v.phase, nil
}

func (o *batchOutput[In, Out]) Reset() {
	o.output.Reset()
	o.verdicts = nil
}
