package manager

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager/internal/flow"
)

// runChunks takes a chunk step from its plan to its closed fence, and finishes
// it if the ledger then covers the whole input.
func (s *stepRun) runChunks() error {
	d := newDriver(s)
	if err := d.commitAll(); err != nil {
		return err
	}
	if err := d.verify(); err != nil {
		return err
	}
	row, err := d.finalUpdate(d.signals.working, func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
		step.State = ledger.Done
		return d.finishWriter(ctx, tx, step)
	})
	if err != nil {
		return d.failFinish(err)
	}
	d.row = row
	return nil
}

// commitAll returns nil if the fence is closed and the ledger covers the whole input.
func (d *driver) commitAll() error {
	defer d.readerLink.Kept.Close()
	defer d.owner.KeepLocalCauses()()
	cause := d.close(d.lastCheckpoint(d.drive()))
	d.scope.Parts.Release(d.owner.Step, math.MaxInt64)
	if d.unsettled {
		return cause
	}
	if d.readerLink.Looped.Load() {
		d.noteLoop()
	}
	checkpoint := d.row.Checkpoint.V
	if cause == nil && (checkpoint.Watermark() != d.positions || len(checkpoint.Carried) > 0) {
		cause = flow.ErrLedgerBehind
		d.machine.Cancel(time.Now(), cause)
	}
	d.report(time.Now(), &checkpoint)
	d.diagnostics.prefix = checkpoint.Prefix
	d.queueCheckpoints(d.machine.Close(time.Now(), checkpoint.Watermark()))
	d.saveCheckpoints(d.signals.closing, d.unsaved)
	if done := checkpoint.Records(); cause != nil && d.writerLink.Unresumable.Load() && done > 0 && (!d.inputRead || done < d.positions) {
		return errs.Mark(errs.ErrAdvised, errs.Errorf("%w\n%s records are done, and with no key to the source the run cannot go on. Delete their rows, run %s, and copy again with %s",
			cause, humanize.Comma(done), errs.Abandon(d.run.ID), errs.Setting{Flag: "--atomic or --order-key", Field: "a Key"}))
	}
	return d.adviseOnFailure(cause)
}

func (d *driver) noteLoop() {
	_, err := d.update(d.signals.closing, func(ctx context.Context, _ sqldb.Tx, step *ledger.Step) error {
		return withValues(ctx, step, jobctx.NoteLoop)
	})
	if err != nil {
		d.log.Warn("cannot record that the input goes round, so a restart may repeat records", "cause", err)
	}
}

func (d *driver) adviseOnFailure(cause error) error {
	switch failure, ok := errors.AsType[*ledger.Failure](cause); {
	case !ok || d.unsettled:
		return cause
	case failure.BadRecord && d.writerLink.RejectsLate.Load():
		return d.failAtRecord(failure)
	default:
		return errs.Errorf("%w\n%s", cause, advice(failure, d.row.Checkpoint.V.Records(), d))
	}
}

func advice(failure *ledger.Failure, done int64, d *driver) errs.Setting {
	progress := humanize.Comma(done)
	if total, exact := d.intake.Total(); d.inputRead && exact {
		progress += " of " + humanize.Comma(total)
	}
	if failure.BadRecord {
		return errs.Sprintf("%s records are done. %s", progress, fixOrSkip)
	}
	return errs.Sprintf("%s records are done. Remove the cause and %s.", progress, errs.RunSame)
}

var fixOrSkip = errs.Sprintf("Fix the record and %s, or allow rejects with %s.", errs.RunSame, errs.SkipLimit)

// verify makes the last checks before the writer's Finish, and has it pass on all that is staged.
func (d *driver) verify() error {
	ctx, p := d.signals.working, d.step.Chunked
	if d.limit.Percent > 0 || d.writerLink.Replaces.Load() {
		if _, err := d.readTallies(ctx); err != nil {
			return d.signals.orInterruption(ctx, err)
		}
		if err := cmp.Or(d.checkNotOnlyRejects(), d.checkPercent(d.row.Checkpoint.V.Records())); err != nil {
			return err
		}
	}
	if err := d.readerLink.Verify(ctx); err != nil {
		return d.signals.orInterruption(ctx, err)
	}
	if p.Checkpoint != nil {
		if _, err := d.update(ctx, d.foldTx); err != nil {
			return d.close(err)
		}
	}
	return d.sendRest(ctx)
}

// failFinish closes the step after the transaction of its Finish has failed. It returns
// nil if that has committed all the same.
func (d *driver) failFinish(err error) error {
	if errors.Is(err, errs.ErrRestage) {
		d.noteRestage()
	}
	if advised := d.adviseOnRival(err); advised != nil {
		err = advised
	} else if failure, ok := errors.AsType[*ledger.Failure](err); ok {
		err = failure
	} else if !errors.Is(err, ErrStopped) && !errors.Is(err, errs.ErrAdvised) {
		err = errs.Errorf("every record is committed, but the writer could not finish: %w\nRemove the cause and %s; only the finish is repeated", err, errs.RunSame)
	}
	return d.adviseOnFailure(d.close(err))
}

// foldTx is the transaction of a checkpoint.
func (d *driver) foldTx(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
	d.folding.Lock()
	defer d.folding.Unlock()
	if err := ledger.Fold(ctx, tx, step); err != nil {
		return err
	}
	return d.callHook(ctx, d.step.Chunked.Checkpoint, tx, step)
}

// queueCheckpoints has them count records, as people read them, and not vacant positions.
func (d *driver) queueCheckpoints(ended []flow.Checkpoint) {
	for _, c := range ended {
		if prefix := d.diagnostics.prefix; prefix.Vacant > 0 || d.intake.HasRanges() {
			c.Watermark = prefix.Records()
		}
		d.unsaved = append(d.unsaved, c)
	}
}

// saveCheckpoints adds to a history that is only for people, so a failure does
// not stop the job.
func (d *driver) saveCheckpoints(ctx context.Context, checkpoints []flow.Checkpoint) {
	if len(checkpoints) == 0 {
		return
	}
	records := make([]history.Checkpoint, len(checkpoints))
	for i, c := range checkpoints {
		records[i] = history.Checkpoint{ID: c.ID, Kind: string(c.Kind), Status: string(c.Status), Watermark: c.Watermark, Millis: c.Duration.Milliseconds()}
	}
	if err := d.run.AddCheckpoints(ctx, d.id, records, d.tuning.CheckpointRetain); err != nil && ctx.Err() == nil {
		d.log.Warn("cannot add to the checkpoint history", "cause", err)
	}
}
