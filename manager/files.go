package manager

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/manager/internal/intake"
)

// surveyTimeout is how long the reader waits for a worker before it reads a split itself.
const surveyTimeout = 3 * time.Second

var _ intake.Surveying = (*stepOpener)(nil)

// Surveyor implements intake.Surveying.
func (p *stepOpener) Surveyor(section int64) *partition.Surveyor {
	publisher := p.queues.publisher(p.step.Name)
	return &partition.Surveyor{
		Survey: func(ctx context.Context, split partition.Split) (partition.Survey, error) {
			return publisher.Survey(ctx, wire.SurveyRequest{Step: p.owner.Step, Epoch: p.owner.Epoch, Section: section, Split: split})
		},
		Timeout: min(surveyTimeout, p.tuning.StallTimeout/4),
	}
}

// checkOldestPartition follows a hand-back. A worker cannot tell an input that has changed
// from a fault of its own, but if the manager cannot read the partition either, nobody will.
func (d *driver) checkOldestPartition() {
	oldest := d.inFlight[d.machine.View().OldestOpen]
	if d.diagnostics.checkingPartition || oldest == nil || oldest.Partition == nil || !oldest.Partition.Counted() {
		return
	}
	d.diagnostics.checkingPartition = true
	head, scope := oldest.Head, d.scope
	scope.Reader = new(jobctx.ReaderLink)
	d.background(func(ctx context.Context) func(time.Time) {
		header, err := d.owner.Section(ctx, head.Section)
		if err == nil {
			err = d.input.ReadPartition(jobctx.With(ctx, scope), d.fields, header, *head.Partition, discard{})
		}
		return func(now time.Time) {
			d.diagnostics.checkingPartition = false
			if errors.Is(err, partition.ErrUnreachable) && d.inFlight[head.Seq] != nil {
				d.machine.Cancel(now, err)
			}
		}
	})
}

// discard is the chunkstep.Records of a reading whose only result is its error.
type discard struct{}

func (discard) Record(wire.Record, []byte, []byte) error { return nil }
func (discard) Header(chunk.Header) error                { return nil }
func (discard) Progress(_, _ int64)                      {}
