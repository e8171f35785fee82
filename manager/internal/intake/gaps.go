package intake

import (
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
)

// gaps plans a keyed input. Its committed records are never read again, so
// their new positions follow from how many records each gap now has.
type gaps struct {
	carried []checkpoint.Span
	counted bool
}

func (*gaps) Next(uint64) error                    { return nil }
func (*gaps) End() error                           { return nil }
func (g *gaps) Located() ([]checkpoint.Span, bool) { return g.carried, g.counted }

func (in *Intake) readGaps(ctx context.Context) error {
	committed := in.config.Committed
	plan := &gaps{carried: slices.Clone(committed.Carried)}
	in.locator, in.position, in.vacant = plan, committed.Watermark(), committed.Prefix.Vacant
	after := committed.Prefix.LastKey
	for i := range plan.carried {
		carried := &plan.carried[i]
		if err := in.read(ctx, chunk.Range{After: after, Before: carried.FirstKey}); err != nil {
			return err
		}
		carried.Start = in.position
		in.position, in.vacant, after = carried.End(), in.vacant+carried.Vacant, carried.LastKey
	}
	plan.counted = true
	if err := in.read(ctx, chunk.Range{After: after}); err != nil {
		return err
	}
	return in.check() // here, if there was no record, so that starting over can read again
}
