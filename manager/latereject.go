package manager

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// lateRejects are the records that a writer refuses in one attempt at its Finish.
type lateRejects struct {
	tx    sqldb.Tx
	step  *ledger.Step
	limit tally.Limit
	// inInstance and inStep count the earlier rejects, and records the step's input.
	inInstance, inStep, records int64

	reasons map[int64]string
}

// finishWriter calls the writer's Finish, and stores what that rejects.
func (d *driver) finishWriter(ctx context.Context, tx sqldb.Tx, step *ledger.Step) (err error) {
	if !d.writerLink.RejectsLate.Load() {
		return d.callHook(ctx, d.step.Chunked.Finish, tx, step)
	}
	counts := d.stats.counts(d.step.Name)
	late := &lateRejects{tx: tx, step: step, limit: d.limit, reasons: map[int64]string{}, inStep: counts.Rejected(), records: step.Checkpoint.V.Records()}
	if late.inInstance, err = ledger.Rejections(ctx, tx, step.RejectTotal()); err != nil {
		return err
	}
	link := &jobctx.WriterLink{Reject: func(position int64, reason error) error { return late.add(ctx, position, reason) }}
	if err := d.callHook(jobctx.WithWriter(ctx, link), d.step.Chunked.Finish, tx, step); err != nil {
		d.writerLink.CannotSkip.Store(link.CannotSkip.Load())
		return err
	}
	if d.writerLink.Replaces.Load() && len(late.reasons) > 0 && int64(len(late.reasons)) == counts.Written {
		d.onlyLateRejects.Store(true)
		first := slices.Min(slices.Collect(maps.Keys(late.reasons)))
		return late.failAt(ctx, first, late.reasons[first]+" (every record is rejected)")
	}
	if err := late.store(ctx, d.ledger); err != nil {
		return err
	}
	return ledger.DropRetained(ctx, tx, step.ID)
}

func (l *lateRejects) add(ctx context.Context, position int64, reason error) error {
	l.reasons[position] = reason.Error()
	added := int64(len(l.reasons))
	if l.inInstance+added <= l.limit.Count && !l.limit.Passed(l.inStep+added, l.records) {
		return nil
	}
	switch {
	case l.limit.Percent > 0:
		reason = fmt.Errorf("%w (the skip limit of %g%% is used up)", reason, l.limit.Percent)
	case l.limit.Count > 0:
		reason = fmt.Errorf("%w (the skip limit of %d is used up)", reason, l.limit.Count)
	}
	return l.failAt(ctx, position, reason.Error())
}

// failAt returns the failure of the step at one of the rejects.
func (l *lateRejects) failAt(ctx context.Context, position int64, reason string) error {
	retained, err := ledger.FindRetained(ctx, l.tx, l.step.ID, position)
	if err != nil {
		return err
	}
	_, rejects, err := l.rejectsIn(retained)
	if err != nil {
		return err
	}
	return &ledger.Failure{Message: fmt.Sprintf("%s: %s", rejects[position].place, reason), BadRecord: true}
}

type placedReject struct {
	ledger.Reject
	place checkpoint.Place
}

// rejectsIn returns a chunk's epoch, and its rejects by their present positions.
// They are as that epoch's worker would have stored them.
func (l *lateRejects) rejectsIn(retained ledger.RetainedChunk) (epoch int64, rejects map[int64]placedReject, err error) {
	c, err := wire.Decode(retained.Message)
	if err != nil {
		return 0, nil, err
	}
	rejects = map[int64]placedReject{}
	for original, record := range c.Records() {
		position := original - c.Span.Start + retained.Start
		reason, rejected := l.reasons[position]
		if !rejected || !retained.Holds(position) {
			continue
		}
		if record.Form == wire.Item {
			record.Bytes = codec.Readable(record.Bytes)
		}
		place := checkpoint.Place{Source: retained.Source, Line: record.Line, Position: original}
		rejects[position] = placedReject{ledger.Reject{
			Position: original, Section: c.Section, Line: place.Number(), Phase: tally.Write, Reason: reason, Record: record.Bytes,
		}, place}
	}
	return c.Epoch, rejects, nil
}

func (l *lateRejects) store(ctx context.Context, in ledger.Ledger) error {
	for positions := slices.Sorted(maps.Keys(l.reasons)); len(positions) > 0; {
		retained, err := ledger.FindRetained(ctx, l.tx, l.step.ID, positions[0])
		if err != nil {
			return err
		}
		epoch, rejects, err := l.rejectsIn(retained)
		if err != nil {
			return err
		}
		var rows []ledger.Reject
		for ; len(positions) > 0 && retained.Holds(positions[0]); positions = positions[1:] {
			rows = append(rows, rejects[positions[0]].Reject)
		}
		total, err := ledger.StepRef{Ledger: in, Step: l.step.ID, Epoch: epoch}.RejectWritten(ctx, l.tx, l.step.RejectTotal(), rows)
		if err != nil {
			return err
		}
		if total > l.limit.Count {
			return fmt.Errorf("the job's other steps have used up the skip limit of %d", l.limit.Count)
		}
	}
	return nil
}

// failAtRecord ends a step that rejects late. The record to fix may be among the
// committed ones, so its writer is told to start over at the next launch.
func (d *driver) failAtRecord(failure *ledger.Failure) error {
	_, err := d.update(d.signals.closing, func(ctx context.Context, _ sqldb.Tx, step *ledger.Step) error {
		return withValues(ctx, step, jobctx.NoteBadRecord)
	})
	state, next := "No record is in the table yet.", fixOrSkip
	if d.writerLink.Emptied.Load() {
		state = "The table's old rows are gone, and no record is in it yet."
	}
	switch {
	case err != nil:
		next = errs.Sprintf("That could not be recorded (%v), so %s before you change the input.", err, runOnceMore)
	case d.writerLink.CannotSkip.Load():
		next = errs.Sprintf("Do that, fix the record and %s.", errs.RunSame)
	case d.onlyLateRejects.Load():
		next = errs.Sprintf("Fix the records and %s.", errs.RunSame)
	}
	return errs.Errorf("%w\n%s %s", failure, state, next)
}

var runOnceMore = errs.Setting{Flag: "run the same command once more", Field: "run the job once more"}
