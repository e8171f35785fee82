package doris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/wait"
)

const (
	// maxFailures is how often Doris may fail a batch without blaming its rows.
	maxFailures = 8
	// witnessAge is the most that a witness may be older than a load, as it is forgotten that much sooner.
	witnessAge = 30 * time.Second
	// witnessTerm is how long one is believed. With separate storage, Doris forgets in no order, but only after days.
	witnessTerm = 12 * time.Hour
	// reminder is how often a batch that is held up says so.
	reminder = 30 * time.Second
)

// firstPause is shorter in tests.
var firstPause = 30 * time.Millisecond

// A verdict is what has become of the sealed batch.
type verdict int

const (
	// running may go either way.
	running verdict = iota
	committed
	visible
	// loaded is visible by some other evidence than its label.
	loaded
	// aborted and absent are not in, and no load of theirs can still commit.
	aborted
	absent
	// disowned is absent by the operator's word.
	disowned
)

// errUndecided marks the errors that only an operator's decision ends.
var errUndecided = errors.New("undecided")

// judge asks after the sealed batch. justFailed says that Doris has this moment failed a load of it.
func (a address) judge(ctx context.Context, box ledger.Outbox, justFailed bool) (verdict, error) {
	batch := box.Sealed
	if batch.Problem != "" {
		if a.loaded == batch.Label {
			return loaded, nil
		}
		return running, errProblem(batch)
	}
	state, err := a.state(ctx, batch.Label)
	switch {
	case err != nil:
		return running, err
	case state == stateVisible:
		return visible, nil
	case state == stateCommitted:
		return committed, nil
	case state != stateAborted && state != stateUnknown:
		return running, nil
	case batch.Committed:
		return loaded, nil
	}
	// A label that was forgotten is ABORTED if a frozen manager has woken and begun a load since.
	isKnown := !batch.InDoubt || state == stateAborted && justFailed
	if witness := batch.Witness; !isKnown && time.Since(witness.Began) < witnessTerm {
		now, err := a.state(ctx, witness.Label) // second, so that it vouches for the first answer
		if isKnown = now == witness.State; err != nil {
			return running, err
		}
	}
	switch {
	case isKnown && state == stateAborted:
		return aborted, nil
	case isKnown:
		return absent, nil
	case a.loaded == batch.Label:
		return loaded, nil
	case a.resend == batch.Label:
		return disowned, nil
	}
	return running, errs.Mark(errUndecided, errs.Advise(
		fmt.Errorf("label %s was sent to %s with no answer, and Doris may have forgotten it since. Its %s rows follow the job's first %s, and are either all in the table or none; the first is %s",
			batch.Label, a.name(), humanize.Comma(batch.Through.Rows-box.Delivered.Rows), humanize.Comma(box.Delivered.Rows), batch.First),
		fmt.Sprintf("look for them, and run again with loaded=%s among the URL's options if they are there, or resend=%[1]s if not", batch.Label)))
}

func errProblem(batch *ledger.Batch) error {
	return errs.Mark(errUndecided, errs.Advise(fmt.Errorf("label %s: %s. Its first row is %s", batch.Label, batch.Problem, batch.First),
		errs.Sprintf("once the table has the batch's rows, run again with loaded=%s among the URL's options, or %s", batch.Label, errs.GiveUp)))
}

// A delivery is the sealed batch in one execution.
type delivery struct {
	*sender
	// mustAsk says that its label may be in use.
	mustAsk bool
	// began is when it was last sent, if by this execution.
	began time.Time
	// failure is the last answer that was a Fail, and justFailed that nothing has been asked since.
	failure    answer
	failures   int
	justFailed bool
}

// deliver returns nil once there is no sealed batch.
func (s *sender) deliver(ctx context.Context) error {
	d, label := delivery{sender: s, mustAsk: s.box.Sealed.Sent || s.box.Sealed.Problem != ""}, s.box.Sealed.Label
	bounded, cancel := context.WithTimeout(ctx, s.order.Timeout)
	defer cancel()
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: 100 * firstPause, Multiplier: 3, RandomizationFactor: 0.3}
	var cause error
	for remind := time.Now().Add(time.Second); s.box.Sealed != nil; {
		err := d.try(bounded)
		switch {
		case err == nil:
			continue
		case bounded.Err() == nil && !isTransient(err):
			return err
		case bounded.Err() == nil || cause == nil:
			cause = err
		}
		if time.Now().After(remind) && bounded.Err() == nil {
			remind = time.Now().Add(reminder)
			jobctx.Logger(ctx).Warn("waiting for Doris to take a batch", "label", label, "cause", cause)
		}
		if !wait.Sleep(bounded, pauses.NextBackOff()) {
			return errs.Mark(errs.ErrStalled, errs.Advise(fmt.Errorf("%s has not taken label %s within %s: %w", s.name(), label, s.order.Timeout, cause),
				errs.Sprintf("remove the cause and %s; if Doris is only slow, raise %s", errs.RunSame, errs.StallTimeout)))
		}
	}
	return nil
}

// try takes the batch one step further.
func (d *delivery) try(ctx context.Context) (err error) {
	found := absent
	if d.mustAsk {
		found, err = d.judge(ctx, d.box, d.justFailed)
		if d.justFailed = false; err != nil {
			return err
		}
	}
	batch := *d.box.Sealed
	switch {
	case found == running:
		return transient(errors.New("a load under that label is still running"))
	case (found == committed || found == visible) && !batch.Sent:
		return d.noteProblem(ctx, "Doris has it, though the ledger says that it was never sent, as it would after a restore from a backup")
	case found == committed:
		return d.awaitPublish(ctx)
	case found == visible || found == loaded:
		return d.confirm(ctx, found == visible)
	case found == disowned || batch.End == 0:
		return d.unseal(ctx, "")
	case batch.InDoubt:
		return d.change(ctx, func(b *ledger.Batch) { b.InDoubt = false })
	case d.failure.blamesRows() || d.failures >= maxFailures:
		return d.giveUp(ctx, found)
	}
	return d.send(ctx)
}

func (d *delivery) send(ctx context.Context) error {
	if err := d.findWitness(ctx); err != nil {
		return err
	}
	batch := *d.box.Sealed
	d.mustAsk, d.began = true, time.Now()
	answer, err := d.loadBody(ctx, batch.Label, func() *body { return d.newBody(ctx) })
	if err != nil {
		return err
	}
	switch rows := batch.Through.Rows - d.box.Delivered.Rows; answer.Status {
	case "Success", "Publish Timeout":
		if answer.NumberLoadedRows != rows || answer.NumberTotalRows != rows {
			return d.noteProblem(ctx, fmt.Sprintf("Doris has committed %s of its %s rows", humanize.Comma(answer.NumberLoadedRows), humanize.Comma(rows)))
		}
		if answer.Status == "Success" {
			return d.confirm(ctx, true)
		}
		return d.awaitPublish(ctx)
	case "Label Already Exists":
		return transient(errors.New("the label is in use"))
	}
	d.failure, d.failures, d.justFailed = answer, d.failures+1, true
	return transient(errors.New(d.quote(answer.Message + answer.Msg)))
}

// newBody reads the sealed batch from the ledger as it is sent, and lets only the bytes that were sealed pass the gate.
func (d *delivery) newBody(ctx context.Context) *body {
	batch, parts, sent := *d.box.Sealed, d.staged.from(0), d.box.Delivered
	errChanged := func() error {
		return cmp.Or(d.save(ctx, d.box, nil), // which fails if it is a successor that has taken them
			errs.Advise(fmt.Errorf("the ledger's rows for label %s are not those that it was sealed with", batch.Label), errs.GiveUp))
	}
	return &body{
		left: batch.Through.Bytes - sent.Bytes,
		next: func() ([]byte, error) {
			_, rows, err := parts.next(ctx, batch.End, d.order.Timeout)
			if sent = sent.Plus(rows); err == nil && rows == nil {
				err = errChanged()
			}
			return rows, err
		},
		gate: func() error {
			if sent != batch.Through || parts.position() != batch.End {
				return errChanged()
			}
			return d.change(ctx, func(b *ledger.Batch) { b.Sent, b.InDoubt, b.Witness = true, true, d.witness })
		},
	}
}

// loadBody gives a load half of the timeout, so that a later manager outlasts one that is left hanging.
func (d *delivery) loadBody(ctx context.Context, label string, body func() *body) (answer, error) {
	return d.load(ctx, label, row.ColumnNames(rowColumns(d.plan.Columns)), d.order.Timeout/2, body)
}

// findWitness has an empty load end, unless a batch has just done so. Its outcome does not matter.
func (d *delivery) findWitness(ctx context.Context) error {
	if time.Since(d.witness.Began) < witnessAge {
		return nil
	}
	label, began := fmt.Sprintf("tranche_%s_empty", ledger.NewID()), time.Now()
	if _, err := d.loadBody(ctx, label, nil); err != nil {
		return err
	}
	state, err := d.state(ctx, label)
	if state == stateVisible || state == stateAborted {
		d.witness = ledger.Witness{Label: label, State: state, Began: began}
	}
	return err
}

// change commits an edit of the sealed batch.
func (d *delivery) change(ctx context.Context, edit func(*ledger.Batch)) error {
	box, batch := d.box, *d.box.Sealed
	edit(&batch)
	box.Sealed = &batch
	return d.save(ctx, box, nil)
}

func (d *delivery) awaitPublish(ctx context.Context) error {
	if !d.box.Sealed.Committed {
		return d.change(ctx, func(b *ledger.Batch) { b.Committed = true })
	}
	return transient(errors.New("it is committed, and not yet visible"))
}

func (d *delivery) noteProblem(ctx context.Context, problem string) error {
	if err := d.change(ctx, func(b *ledger.Batch) { b.Problem = problem }); err != nil {
		return err
	}
	return errProblem(d.box.Sealed)
}

func (d *delivery) confirm(ctx context.Context, isRemembered bool) error {
	box, batch := d.box, d.box.Sealed
	if box.Delivered, box.Sealed = batch.Through, nil; batch.End > 0 {
		box.Passed = batch.Through
	}
	if isRemembered {
		d.witness = ledger.Witness{Label: batch.Label, State: stateVisible, Began: d.began}
	}
	return d.saveWithout(ctx, box, batch.End, nil)
}

// unseal frees the batch's rows for another label.
func (d *delivery) unseal(ctx context.Context, refused string) error {
	box := d.box
	if box.Sealed = nil; refused != "" && d.isAlone {
		box.Refused = refused
	}
	return d.save(ctx, box, nil)
}

// giveUp fails the step. The batch stays sealed unless Doris has aborted its label.
func (d *delivery) giveUp(ctx context.Context, found verdict) error {
	batch, before := d.box.Sealed, d.box.Delivered.Rows
	cause := fmt.Errorf("%s has refused rows %s to %s of those written (label %s): %s", d.name(),
		humanize.Comma(before+1), humanize.Comma(batch.Through.Rows), batch.Label, d.explain(ctx, d.failure))
	next := errs.Sprintf("remove the cause in Doris, and %s", errs.RunSame)
	if found != aborted {
		return errs.Advise(cause, next)
	}
	if err := d.unseal(ctx, batch.Label); err != nil {
		return errors.Join(cause, err)
	}
	if d.isAlone && d.failure.blamesRows() {
		if next = errs.Sprintf("make the table take them, or fix or filter them in the input, and %s", errs.RunSame); d.box.Input == "" {
			next = errs.Sprintf("%s; to have the input read again, add reread=%s to the URL's options", next, batch.Label)
		}
	}
	return errs.Advise(cause, next)
}
