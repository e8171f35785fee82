package manager

import (
	"context"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/manager/internal/flow"
)

// This file is for writers that have a [jobctx.Sender].

// startSending looks for senders, once the step is open.
func (d *driver) startSending(now time.Time) {
	opened := d.opened.Load()
	if opened == nil || d.knowsSenders {
		return
	}
	if d.senders, d.knowsSenders = d.writerLink.Senders(), true; len(d.senders) > 0 {
		d.machine.StartSending(now, opened.Watermark())
	}
}

func (d *driver) sendInBackground(send flow.Send) {
	d.background(func(ctx context.Context) func(time.Time) {
		done, err := d.send(ctx, jobctx.SendOrder{Watermark: send.Watermark, Flush: send.Flush})
		return func(now time.Time) {
			if d.machine.Sent(now, done); err != nil {
				d.machine.Fail(now, err)
			}
		}
	})
}

// sendRest follows the last chunk. A stop is heeded between two batches.
func (d *driver) sendRest(ctx context.Context) error {
	order := jobctx.SendOrder{Watermark: d.positions, Flush: true, Last: true}
	for {
		done, err := d.send(ctx, order)
		if err != nil || done == order.Watermark {
			return d.signals.orInterruption(ctx, err)
		}
		if err := d.signals.interruption(); err != nil {
			return err
		}
	}
}

func (d *driver) send(ctx context.Context, order jobctx.SendOrder) (int64, error) {
	if len(d.senders) > 0 {
		defer context.AfterFunc(d.signals.reading, func() {
			if d.signals.working.Err() == nil {
				d.log.Info("stopping; waiting up to " + d.tuning.drainTimeout().String() + " for the batch that is being sent")
			}
		})()
	}
	order.Timeout = d.tuning.StallTimeout
	order.Fenced = func(ctx context.Context, write func(context.Context, sqldb.Tx) error) error {
		return d.retry(ctx, func(ctx context.Context) error { return d.owner.WhileOwning(ctx, write) })
	}
	least := order.Watermark
	for _, sender := range d.senders {
		done, err := errs.Await(ctx, func() (int64, error) { return sender.Send(d.scoped(ctx, nil), order) })
		if err != nil {
			logPanic(d.log, err)
			return 0, err
		}
		least = min(least, done)
	}
	return least, nil
}

// mayRebuild reports whether a step is given other parameters after a server has refused its rows.
func (e *execution) mayRebuild(ctx context.Context, row ledger.Step) (bool, error) {
	step := e.chunkStepOf(row)
	if step == nil || !row.Prepared || param.CheckShaping(e.served(step).Params, row.Spec.V.Params) == nil {
		return false, nil
	}
	outboxes, err := retry(ctx, e.caller, func(ctx context.Context) ([]ledger.Outbox, error) { return e.ledger.Outboxes(ctx, row.ID) })
	return slices.ContainsFunc(outboxes, ledger.Outbox.MayRebuild), err
}
