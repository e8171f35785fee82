package manager

import (
	"context"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/manager/internal/flow"
)

// audit looks chunks up in the broker and then in the ledger.
func (d *driver) audit(seqs []int64) {
	publishes := make([]*broker.PendingPublish, len(seqs))
	for i, seq := range seqs {
		publishes[i] = d.inFlight[seq].pending
	}
	d.background(func(ctx context.Context) func(time.Time) {
		missing, brokerErr := d.publisher.Missing(ctx, publishes)
		audit, err := d.owner.Audit(ctx, seqs)
		return func(now time.Time) {
			d.diagnostics.brokerErr = brokerErr
			d.checkLedgerError(now, err)
			var findings flow.Findings
			if err == nil {
				findings = d.findings(seqs, missing, audit)
			}
			d.machine.Audited(now, findings)
		}
	})
}

// findings interprets an audit of seqs. missing holds indexes into them.
func (d *driver) findings(seqs []int64, missing []int, audit ledger.Audit) flow.Findings {
	findings := flow.Findings{Watermark: audit.Watermark}
	for _, seq := range seqs {
		open := d.inFlight[seq]
		if open == nil {
			continue
		}
		if reached := audit.Reached(open.Span); reached == open.Span.End() {
			findings.Committed = append(findings.Committed, seq)
		} else if reached > open.reached {
			open.reached, findings.Advanced, d.diagnostics.refusedSince = reached, true, time.Time{}
		}
	}
	for _, i := range missing {
		findings.Missing = append(findings.Missing, seqs[i])
	}
	for _, incident := range audit.Incidents {
		if incident.Failure.V != nil {
			findings.Failed = append(findings.Failed, flow.Failure{Seq: incident.Seq, Err: incident.Failure.V})
		}
	}
	return findings
}

// fold moves the adjoining chunk rows into the checkpoint, and so the watermark on.
func (d *driver) fold(ctx context.Context) func(time.Time) {
	timeout := sqldb.Timeout
	if d.step.Chunked.Checkpoint != nil {
		timeout = max(timeout, d.tuning.StallTimeout)
	}
	ctx, cancel := context.WithTimeout(d.scoped(ctx, nil), timeout)
	defer cancel()
	row, err := errs.Await(ctx, func() (ledger.Step, error) { return d.owner.Update(ctx, d.foldTx) })
	logPanic(d.log, err)
	return func(now time.Time) {
		if d.checkLedgerError(now, err); err != nil {
			d.machine.FoldFailed(now)
			return
		}
		d.diagnostics.prefix, d.diagnostics.folded = row.Checkpoint.V.Prefix, now
		d.scope.Parts.Release(d.owner.Step, row.Checkpoint.V.Watermark())
		d.machine.Folded(now, row.Checkpoint.V.Watermark())
	}
}

// checkLedgerError notes the ledger's last error, and ends the step unless that is
// transient.
func (d *driver) checkLedgerError(now time.Time, err error) {
	if d.diagnostics.ledgerErr = err; err != nil && !sqldb.Classify(err).Transient() {
		d.machine.Cancel(now, err)
	}
}

// saveLater adds ended checkpoints to the history, one batch at a time. They
// stay in unsaved meanwhile, in case the step ends first.
func (d *driver) saveLater() {
	d.unsaved = d.unsaved[max(0, len(d.unsaved)-d.tuning.CheckpointRetain):]
	if d.saving || len(d.unsaved) == 0 {
		return
	}
	batch := slices.Clone(d.unsaved)
	d.saving = true
	d.background(func(ctx context.Context) func(time.Time) {
		d.saveCheckpoints(ctx, batch)
		return func(time.Time) {
			d.saving = false
			d.unsaved = slices.DeleteFunc(d.unsaved, func(c flow.Checkpoint) bool { return slices.Contains(batch, c) })
		}
	})
}
