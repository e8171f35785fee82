package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// handle works on a group of chunks of one step and epoch, until each has been
// acknowledged or returned to the broker.
func (w *Worker) handle(ctx context.Context, job tranche.Job, group []*delivery, slot *slot) {
	first := group[0]
	s, done, err := w.steps.use(ctx, keyOf(job.Name, first.ID), func(ctx context.Context) (*step, error) { return w.loadStep(ctx, job, first.ID) })
	defer done()
	if errors.Is(err, errOpen) && !attempt.Transient(err) && ctx.Err() == nil {
		w.failPermanently(ctx, group, ledger.FailureOf(err))
		return
	}
	if err == nil && s.over() {
		err = ledger.ErrFenced
	}
	if err != nil {
		w.giveUp(ctx, s, group, err)
		return
	}
	ctx = jobctx.With(ctx, s.scope)

	// The claim checks that the chunks are still wanted. An earlier check is worth its
	// round trip only if they may well not be, or if side effects precede the claim.
	var known ledger.Audit
	if first.redelivered() || first.ByReference || s.Chunked.External {
		group, known, err = w.dropSettled(ctx, s, group)
	} else if s.Chunked.Processes && !s.committedWithin(100*time.Millisecond) {
		err = s.Ref.CheckOpen(ctx)
	}
	if err != nil {
		w.giveUp(ctx, s, group, err)
		return
	}
	if len(group) == 0 {
		return
	}
	chunks, err := s.unpack(ctx, group)
	if err != nil {
		w.giveUp(ctx, s, group, err)
		return
	}
	t := newTask(w, s, group, chunks, slot)
	t.reached = known.Reached(group[0].Span)
	deaths := incidentOf(known, group[0].Seq).Attempts
	if deaths >= maxDeaths {
		w.failPermanently(ctx, group, ledger.Failure{
			Message: fmt.Sprintf("%s: %d workers in a row died or froze while working on this chunk; see their logs", chunks[0].Where(), deaths+1),
		})
		return
	}
	t.alone = deaths > 0
	s.held.Add(1)
	defer s.held.Add(-1)
	if first.Partition != nil {
		t.runPartition(ctx)
	} else {
		t.run(ctx)
	}
}

// giveUp acknowledges or returns chunks that cannot be attempted here and now.
func (w *Worker) giveUp(ctx context.Context, s *step, group []*delivery, reason error) {
	switch {
	case errors.Is(reason, ledger.ErrFenced):
		if s != nil {
			s.end()
		}
		w.ack(group)
	case errors.Is(reason, ledger.ErrNotStored): // forged, or committed meanwhile; the manager resends what it needs
		w.ack(group)
	case ctx.Err() != nil:
		w.release(group)
	default:
		if s != nil {
			s.blocked.Store(true)
		}
		w.handBack(group, reason)
	}
}

// dropSettled acknowledges the chunks that the ledger already has an outcome of. It
// returns the others, and what the ledger knows of them.
func (w *Worker) dropSettled(ctx context.Context, s *step, group []*delivery) (left []*delivery, audit ledger.Audit, err error) {
	seqs := make([]int64, len(group))
	for i, d := range group {
		seqs[i] = d.Seq
	}
	if audit, err = s.Ref.Audit(ctx, seqs); err != nil {
		return group, audit, err
	}
	for i, d := range group {
		switch {
		case audit.Reached(d.Span) == d.Span.End():
			w.confirm(group[i : i+1])
		case incidentOf(audit, d.Seq).Failure.V != nil:
			w.reply(group, wire.Reply{LookInLedger: true})
			w.ack(group[i : i+1])
		default:
			left = append(left, d)
		}
	}
	return left, audit, nil
}

func incidentOf(audit ledger.Audit, seq int64) ledger.Incident {
	if at := slices.IndexFunc(audit.Incidents, func(t ledger.Incident) bool { return t.Seq == seq }); at >= 0 {
		return audit.Incidents[at]
	}
	return ledger.Incident{}
}

// maxDeaths is how many workers may die while attempting a redelivered chunk. The
// first to receive it is not counted, as only redeliveries are noted in the ledger.
const maxDeaths = 3

// failPermanently records the chunks' failure in the ledger, and only then
// acknowledges them, so a lost reply hides nothing.
func (w *Worker) failPermanently(ctx context.Context, group []*delivery, failure ledger.Failure) {
	first := group[0]
	for _, d := range group {
		if err := w.stepRef(d.ID).Fail(ctx, d.Seq, failure); err != nil {
			w.giveUp(ctx, nil, group, fmt.Errorf("a failure could not be recorded: %w", err))
			return
		}
	}
	w.stats.failed.Add(int64(len(group)))
	if w.logLimit.allow("failure") {
		w.log.Info("a chunk has failed; its manager reports why", "job", first.job, "execution", first.Epoch, "chunk", first.Seq)
	}
	w.log.Debug("the cause of the failure", "chunk", first.Seq, "cause", failure.Message)
	w.reply(group, wire.Reply{LookInLedger: true})
	w.ack(group)
}
