package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/ledger"
	"github.com/tranche/tranche/internal/scope"
	"github.com/tranche/tranche/internal/wire"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// handle sees a group of chunks of one step and epoch through to an answer.
func (w *Worker) handle(ctx context.Context, job tranche.Job, group []*delivery) {
	first := group[0]
	s, done, err := w.steps.use(ctx, keyOf(job.Name, first.ID), func(ctx context.Context) (*step, error) { return w.loadStep(ctx, job, first.ID) })
	defer done()
	if _, own := errors.AsType[openError](err); own && !attempt.Transient(err) && ctx.Err() == nil {
		w.condemn(ctx, group, ledger.Failure{Message: err.Error()})
		return
	}
	if err == nil && s.over.Load() {
		err = ledger.ErrFenced
	}
	if err != nil {
		w.giveUp(ctx, s, group, err)
		return
	}
	ctx = scope.With(ctx, s.scope)

	// The claim will tell whether the chunks are wanted. Asking first is only worth
	// it where they may well not be, or where side effects come before the claim.
	deaths := 0
	if first.redelivered() || first.Parcel || s.Pipeline.External {
		group, deaths, err = w.dropSettled(ctx, s, group)
	} else if s.Pipeline.Processes && !s.justCommitted() {
		err = s.Hold.CheckOpen(ctx)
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
	w.takeFloor(ctx, newTask(w, s, group, chunks), deaths)
}

// giveUp answers for chunks that cannot be attempted here and now.
func (w *Worker) giveUp(ctx context.Context, s *step, group []*delivery, reason error) {
	switch {
	case errors.Is(reason, ledger.ErrFenced):
		if s != nil {
			s.over.Store(true)
		}
		w.dispose(group)
	case errors.Is(reason, ledger.ErrNotStored): // forged, or committed meanwhile; the manager resends what it needs
		w.dispose(group)
	case ctx.Err() != nil:
		w.release(group)
	default:
		w.handBack(group, reason)
	}
}

// dropSettled answers for the chunks that the ledger already has an outcome of.
// It returns the others, and how many workers have died over the last of them.
func (w *Worker) dropSettled(ctx context.Context, s *step, group []*delivery) (left []*delivery, deaths int, err error) {
	seqs := make([]int64, len(group))
	for i, d := range group {
		seqs[i] = d.Seq
	}
	survey, err := s.Hold.Survey(ctx, seqs)
	if err != nil {
		return group, 0, err
	}
	for i, d := range group {
		var trouble ledger.Trouble
		if at := slices.IndexFunc(survey.Troubled, func(t ledger.Trouble) bool { return t.Seq == d.Seq }); at >= 0 {
			trouble = survey.Troubled[at]
		}
		switch {
		case d.Span.Start < survey.Watermark || slices.Contains(survey.Committed, d.Seq):
			w.confirm(group[i : i+1])
		case trouble.Failure.V != nil:
			w.reply(group, wire.Reply{LookInLedger: true})
			w.dispose(group[i : i+1])
		default:
			left, deaths = append(left, d), trouble.Attempts
		}
	}
	return left, deaths, nil
}

// mostDeaths is how many workers may die over a redelivered chunk. The one that
// had it first is not counted, as first deliveries leave no note.
const mostDeaths = 3

// takeFloor runs the task. A chunk that workers keep dying over runs alone, so
// that those which only happened to be beside it are not blamed.
func (w *Worker) takeFloor(ctx context.Context, t *task, deaths int) {
	if deaths >= mostDeaths {
		w.condemn(ctx, t.group, ledger.Failure{
			Message: fmt.Sprintf("%s: %d workers in a row died or froze while working on this chunk; see their logs", t.chunks[0].Where(), deaths+1),
		})
		return
	}
	share := int64(1)
	if deaths > 0 {
		share = int64(w.config.Concurrency)
	}
	if w.floor.Acquire(w.stopping, share) != nil {
		w.release(t.group)
		return
	}
	defer w.floor.Release(share)
	if first := t.group[0]; first.redelivered() {
		if err := t.step.Hold.TakeUp(ctx, first.Seq); err != nil {
			w.giveUp(ctx, t.step, t.group, err)
			return
		}
		// If this fails, the chunk stands one death closer to the limit.
		defer t.step.Hold.PutDown(context.WithoutCancel(ctx), first.Seq) //nolint:errcheck // see above
	}
	t.run(ctx)
}

// condemn fails the chunks for good. The ledger has the failure before the
// broker has the acknowledgement, so a lost reply hides nothing.
func (w *Worker) condemn(ctx context.Context, group []*delivery, failure ledger.Failure) {
	first := group[0]
	for _, d := range group {
		if err := w.hold(d.ID).Fail(ctx, d.Seq, failure); err != nil {
			w.giveUp(ctx, nil, group, fmt.Errorf("a failure could not be recorded: %w", err))
			return
		}
	}
	w.stats.failed.Add(int64(len(group)))
	if w.complaints.allow("failure") {
		w.log.Info("a chunk has failed; its manager reports why", "job", first.job, "execution", first.Epoch, "chunk", first.Seq)
	}
	w.log.Debug("the cause of the failure", "chunk", first.Seq, "cause", failure.Message)
	w.reply(group, wire.Reply{LookInLedger: true})
	w.dispose(group)
}
