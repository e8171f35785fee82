package manager

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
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

// checkOldestPartition follows a hand-back. A worker cannot tell a file that has changed
// from a fault of its own, but if the manager cannot read the range either, nobody will.
func (d *driver) checkOldestPartition() {
	oldest := d.inFlight[d.machine.View().OldestOpen]
	if d.diagnostics.checkingPartition || oldest == nil || oldest.Partition == nil || !oldest.Partition.Counted() {
		return
	}
	d.diagnostics.checkingPartition = true
	head := oldest.Head
	d.background(func(ctx context.Context) func(time.Time) {
		header, err := d.owner.Section(ctx, head.Section)
		if err == nil {
			err = input.ReadPartition(ctx, header, *head.Partition, func(*format.Record) error { return nil })
		}
		return func(now time.Time) {
			d.diagnostics.checkingPartition = false
			if errors.Is(err, partition.ErrUnreachable) && d.inFlight[head.Seq] != nil {
				d.machine.Cancel(now, err)
			}
		}
	})
}
