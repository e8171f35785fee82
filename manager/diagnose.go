package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager/internal/flow"
)

const (
	// idleNotice is how long a step may be idle before the cause is logged, and
	// idleReminder how often that is repeated.
	idleNotice   = 5 * time.Second
	idleReminder = 30 * time.Second
)

// diagnostics is what a driver keeps to report progress and to explain a stall.
type diagnostics struct {
	seen, ignored int64
	// prefix is what the last fold left before the watermark.
	prefix checkpoint.Span
	folded time.Time

	brokerErr, ledgerErr error
	handBack             errs.Setting
	handedBack           time.Time
	noticed, warned      time.Time
	// refusedSince is the first hand-back since refusedAt records were committed.
	refusedSince time.Time
	refusedAt    int64
	// checkingPartition says that checkOldestPartition is under way.
	checkingPartition bool

	// heartbeat is the last one that a worker sent, and heard is when it came.
	heartbeat wire.Reply
	heard     time.Time

	// busySince is when the writer's Check or Prepare began, while one is running.
	busySince time.Time
	blocker   seenBlocker
	// nextLookup is when to ask for a blocker again, once lookingUp is over.
	nextLookup time.Time
	lookingUp  bool
}

func (d *driver) observe(now time.Time) {
	seen, estimate := d.intake.Seen()
	if seen != d.diagnostics.seen || d.makingProgress() {
		d.diagnostics.seen = seen
		d.machine.ReaderAdvanced(now)
	}
	if d.bus.Closed() {
		d.machine.Cancel(now, errs.Errorf("the connection to the broker is closed for good; %s", errs.RunSameAgain))
	}
	// An estimate may be wrong, so it is doubled before a limit in percent is applied.
	switch total, exact := d.intake.Total(); {
	case d.inputRead && exact:
		estimate = total
	case d.inputRead:
		estimate = 2 * total
	case estimate > 0:
		estimate = 2 * max(estimate, seen)
	}
	if err := d.checkPercent(estimate); err != nil && estimate > 0 {
		d.machine.Fail(now, err)
	}
	if !d.busy.Load() {
		d.diagnostics.busySince = time.Time{}
	} else if d.diagnostics.busySince.IsZero() {
		d.diagnostics.busySince = now
	}
	d.lookForBlocker(now)
	if idleFor := d.idleFor(now); idleFor >= d.noticeTime() && now.Sub(d.diagnostics.noticed) >= idleReminder {
		d.diagnostics.noticed = now
		d.log.Warn(fmt.Sprintf("no progress for %s: %s", idleFor.Round(time.Second), d.store.Say(d.diagnose(now))))
	}
	d.report(now, nil)
}

// noticeTime is idleNotice, or less if a stall would come too soon after it.
func (c caller) noticeTime() time.Duration { return min(idleNotice, c.tuning.StallTimeout/2) }

// idleFor is how long the step has made no progress. The writer's Check or Prepare
// counts only while it waits for a lock.
func (d *driver) idleFor(now time.Time) time.Duration {
	if !d.diagnostics.busySince.IsZero() && d.diagnostics.blocker.current(now) {
		return now.Sub(d.diagnostics.busySince)
	}
	return d.machine.Idle(now)
}

// lookForBlocker asks the database which session blocks an idle step. It starts
// early, so that the first warning can name it.
func (d *driver) lookForBlocker(now time.Time) {
	diag, waited := &d.diagnostics, d.machine.Idle(now)
	if !diag.busySince.IsZero() {
		waited = now.Sub(diag.busySince)
	}
	if waited < d.noticeTime()/2 || diag.lookingUp || now.Before(diag.nextLookup) {
		return
	}
	diag.lookingUp = true
	d.background(func(ctx context.Context) func(time.Time) {
		blocker, _ := d.owner.Blocker(ctx) // an audit reports a database that does not answer
		return func(now time.Time) {
			diag.lookingUp, diag.nextLookup = false, now.Add(blockerInterval)
			if blocker == "" {
				return
			}
			if !diag.blocker.current(now) {
				diag.noticed = time.Time{} // report a new blocker at once
			}
			diag.blocker = seenBlocker{blocker, now}
		}
	})
}

// noteActivity takes a worker's heartbeat. That postpones a stall, unless the worker
// is waiting for an outsider's lock, which neither more time nor smaller chunks will
// end.
func (d *driver) noteActivity(now time.Time, reply wire.Reply) {
	d.diagnostics.heartbeat, d.diagnostics.heard = reply, now
	if !d.diagnostics.blocker.current(now) {
		d.machine.Heartbeat(now)
	}
}

// recentActivity reports whether the last heartbeat is recent and names activity.
func (diag *diagnostics) recentActivity(now time.Time, activity wire.Activity) bool {
	const lately = 2 * time.Second
	return diag.heartbeat.Activity == activity && now.Sub(diag.heard) < lately
}

// report updates the step's stats. closed is its checkpoint once the fence has
// closed, and nil before.
func (d *driver) report(now time.Time, closed *checkpoint.Checkpoint) {
	view := d.machine.View()
	_, total := d.intake.Seen()
	if d.inputRead {
		total, _ = d.intake.Total()
	}
	before := &d.row.Checkpoint.V
	if opened := d.opened.Load(); opened != nil {
		before = opened
	}
	p := history.StepProgress{
		Name: d.step.Name, Committed: before.Records() + view.Committed, Watermark: max(before.Prefix.Records(), d.diagnostics.prefix.Records()), Total: total,
		InFlight: int(view.Open.Chunks), Chunks: view.Letters, FirstChunk: view.FirstLetter, Resent: view.Resent, IgnoredReplies: d.diagnostics.ignored,
	}
	for _, open := range d.inFlight {
		p.Committed += open.reached - open.Span.Start
	}
	if d.intake.HasRanges() {
		p.Committed = max(d.stats.counts(d.step.Name).Records(), p.Watermark)
	}
	switch {
	case closed != nil:
		p.Committed, p.Watermark, p.InFlight, d.diagnostics.folded = closed.Records(), closed.Prefix.Records(), 0, now
		if d.inputRead && closed.Watermark() == d.positions {
			p.Total = p.Committed
		}
		if p.IgnoredReplies > 0 {
			d.log.Info("ignored replies that were late, repeated or not understood", "count", p.IgnoredReplies)
		}
	case d.idleFor(now) >= d.noticeTime():
		p.Waiting = d.diagnose(now).Flag
	}
	d.stats.setStep(p, d.diagnostics.folded)
}

func (d *driver) noteHandBack(now time.Time, reply wire.Reply) {
	const longest = 500
	d.diagnostics.handedBack = now
	reason := errs.Setting{Flag: reply.HandedBack, Field: cmp.Or(reply.HandedBackInGo, reply.HandedBack)}
	d.diagnostics.handBack = sqldb.Texts(errs.Sprintf("worker %s handed a chunk back: %s", reply.Worker, reason), longest)
	if now.Sub(d.diagnostics.warned) >= idleReminder {
		d.diagnostics.warned = now
		d.log.Warn(d.store.Say(d.diagnostics.handBack))
	}
	d.checkOldestPartition()
	// Workers that keep handing chunks back send heartbeats too, so the machine would
	// never see this stall.
	if committed := d.machine.View().Committed; d.diagnostics.refusedSince.IsZero() || committed != d.diagnostics.refusedAt {
		d.diagnostics.refusedSince, d.diagnostics.refusedAt = now, committed
	} else if now.Sub(d.diagnostics.refusedSince) >= d.tuning.StallTimeout {
		d.machine.Cancel(now, flow.ErrStalled)
	}
}

func (d *driver) stalled() error {
	return errs.Mark(errs.ErrStalled, errs.Errorf("no progress for %s: %s. Remove the cause and %s; if the cause is transient, raise %s",
		d.tuning.StallTimeout, d.diagnose(time.Now()), errs.RunSame, errs.StallTimeout))
}

// diagnose says what the step is waiting for.
func (d *driver) diagnose(now time.Time) errs.Setting {
	seq := d.machine.View().OldestOpen
	oldest := d.inFlight[seq]
	switch {
	case d.diagnostics.ledgerErr != nil:
		return errs.Sprintf("the database is not answering: %v", d.diagnostics.ledgerErr)
	case oldest == nil && d.diagnostics.blocker.current(now):
		return errs.Sprintf("the writer is %s", d.diagnostics.blocker)
	case oldest == nil && d.machine.IsHeldBack():
		return errs.Sprintf("the rows that are staged are still being sent")
	case oldest == nil:
		return errs.Sprintf("the reader has produced no record")
	}
	return errs.Sprintf("chunk %d (%s) is waiting, and %s", seq, oldest.First.Through(oldest.Last), d.explainWait(now, seq))
}

func (d *driver) explainWait(now time.Time, seq int64) errs.Setting {
	switch {
	case !d.bus.Connected():
		return errs.Sprintf("the broker is unreachable")
	case d.diagnostics.brokerErr != nil:
		return errs.TextOf(d.diagnostics.brokerErr)
	case d.diagnostics.blocker.current(now):
		return errs.Sprintf("the step is %s", d.diagnostics.blocker)
	case d.diagnostics.recentActivity(now, wire.Pausing):
		return errs.Sprintf("worker %s is pausing before a retry, or for %s", d.diagnostics.heartbeat.Worker, errs.Setting{Flag: "--rate", Field: "the rate"})
	}
	workers := d.stats.progress().Workers
	for _, worker := range workers {
		for _, held := range worker.Holding {
			if held.Step == d.owner.Step && held.Execution == d.owner.Epoch && held.Seq == seq && held.Seconds >= 1 {
				return errs.Sprintf("worker %s has held it for %.0fs", worker.Worker, held.Seconds)
			}
		}
	}
	switch {
	case now.Sub(d.diagnostics.handedBack) < idleReminder:
		return d.diagnostics.handBack
	case d.diagnostics.recentActivity(now, wire.Working):
		return errs.Sprintf("worker %s is working on the step", d.diagnostics.heartbeat.Worker)
	case len(workers) == 0:
		return errs.Sprintf("no worker listens for job %s (start one with %s)", d.served(d.step).Job,
			errs.Setting{Flag: "--profile worker and the same --nats and --namespace", Field: "worker.New, on the same NATS and Namespace"})
	case d.inFlight[seq].Partition != nil:
		return errs.Sprintf("none of the %d workers that answer holds it; those of an older release take no partitions, so deploy the manager's build", len(workers))
	default:
		return errs.Sprintf("none of the %d workers that answer holds it", len(workers))
	}
}
