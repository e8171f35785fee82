package manager

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
)

// launch runs the execution. A first run and a restart take this same path.
func (e *execution) launch(result *Result) (err error) {
	defer e.signals.release()
	ctx := e.signals.reading
	defer e.closeBroker()
	if err := e.signals.orInterruption(ctx, e.begin(ctx)); err != nil {
		e.describeDenial(result, err)
		return err
	}
	result.Instance, result.Execution = e.run.Instance, e.run.ID
	e.log = e.log.With("execution", e.run.ID)
	e.stats.begin(e.run.Instance, e.run.ID)
	if e.run.IsFirst() || e.resume != 0 || e.content == "" { // any other may only lead to errInputUnread
		e.settleID(e.run.ID)
	}

	stopHeartbeat := e.startHeartbeat()
	defer stopHeartbeat()
	var steps stepResults
	if err = e.takeOver(); err == nil {
		steps, err = e.runSteps()
	}
	var unread bool
	if err == nil && !e.started.Load() {
		unread, err = e.leftInputUnread()
	}
	err = e.end(result, steps, err, stopHeartbeat)
	if !e.unfenced.Load() {
		after := e.scoped(e.signals.closing, steps.values())
		e.after(after, e.config.Job.Hooks, outcomeOf(e.store.Worded(err), e.stats.counts("")))
	}
	if err == nil && unread {
		e.log.Info("the earlier execution had done all its work; now for this launch's own input")
		return errInputUnread
	}
	e.settleID(e.run.ID)
	return err
}

// begin takes the instance's lease and creates the execution. The checks that need
// no execution come first, so that their failures leave none behind.
func (e *execution) begin(ctx context.Context) error {
	request, err := e.request(ctx)
	if err != nil {
		return err
	}
	if err := e.awaitQueues(ctx); err != nil {
		return err
	}
	if err := e.store.CheckGrants(ctx); err != nil {
		return err
	}
	repository, err := e.store.History(ctx)
	if err != nil {
		return err
	}
	if e.ledger, err = e.store.Ledger(ctx); err != nil {
		return err
	}
	if admit := e.options.Admit; admit != nil {
		if request.Veto = admit(e.scoped(ctx, nil)); request.Veto != nil && !errors.Is(request.Veto, ErrRefused) {
			return request.Veto
		}
	}
	err = e.takeLease(ctx, repository, request)
	if denial, denied := errors.AsType[*history.Denial](err); denied && errors.Is(err, ErrComplete) && denial.By.Token != "" {
		if err = e.confirmCompletion(ctx, repository, denial); errors.Is(err, errReopen) {
			request.Reopen = denial.By.ID
			return e.takeLease(ctx, repository, request)
		}
	}
	return err
}

func (e *execution) takeLease(ctx context.Context, repository history.History, request history.Request) error {
	waiting := func(holder history.Execution) {
		request.Awaited = holder.ID
		e.log.Info(fmt.Sprintf("execution %d holds the lease; waiting up to %.1fs to see whether its manager is dead",
			holder.ID, float64(holder.LeaseUntil-holder.Now)/1000))
	}
	return e.reportingHoldUps(ctx, func(ctx context.Context) error {
		return history.AwaitLease(ctx, waiting, func() (err error) {
			e.run, err = repository.Begin(ctx, request)
			return err
		})
	})
}

func (e *execution) request(ctx context.Context) (history.Request, error) {
	host, _ := os.Hostname() // only for people to read
	c := e.config
	r := history.Request{
		Job: c.Job.Name, Name: e.options.Name, Entries: e.params.Entries(c.RunID), EarlierKeys: e.params.EarlierKeys(c.RunID),
		Launch: history.Launch{
			Version: c.Job.Version, Params: e.params.Storable(), RunID: c.RunID, Tuning: history.Tuning(c.Tuning),
			LedgerSchema: e.store.Target().MetaSchema, LogID: e.options.LogID, Repeats: e.options.Repeats,
		},
		Again: c.Again || e.options.Recurring, AgainImplied: e.options.Recurring && (!c.Again || e.isFollowUp), Resume: e.resume, OnlyIfDead: e.options.Standby, Accept: e.acceptResume,
		Token: ledger.NewID(), Target: e.store.TargetLocation(), Manager: fmt.Sprintf("%s:%d", host, os.Getpid()), Lease: e.tuning.Lease,
	}
	if c.Job.Fingerprint == nil {
		return r, nil
	}
	fingerprint, err := call(e.scoped(ctx, nil), e.caller, func(ctx context.Context) (tranche.Fingerprint, error) {
		return c.Job.Fingerprint(ctx, tranche.Params(e.params))
	})
	if err != nil {
		return r, sqldb.RefuseUnlessTransient(err)
	}
	if r.Replaces = fingerprint.Replaces; fingerprint.Content != "" {
		r.Content = fingerprint.Content + r.Target
	}
	e.content = r.Content
	return r, nil
}

// acceptResume refuses to go on with an instance whose ledger is out of reach:
// all of its records would be written a second time.
func (e *execution) acceptResume(ctx context.Context, last history.Execution) error {
	if e.config.Job.NoRestart && last.Ending != history.Refused {
		return errs.Refuse(errs.Errorf("job %s may not be restarted; look at what execution %d wrote, then run %s to allow a new instance", last.Job, last.ID, errs.Abandon(last.ID)))
	}
	_, err := e.store.LedgerOf(ctx, last)
	if errors.Is(err, ErrRefused) {
		return errs.Errorf("%w, or give the instance up with %s", err, errs.Abandon(last.ID))
	}
	return err
}

func (e *execution) describeDenial(result *Result, err error) {
	denial, denied := errors.AsType[*history.Denial](err)
	if !denied {
		return
	}
	result.Instance, result.Execution = denial.By.Instance, denial.By.ID
	if !errors.Is(err, ErrComplete) && !errors.Is(err, ErrRunning) {
		return // its outcome is not that of the work that was refused
	}
	result.Status = string(denial.By.Status)
	if steps, err := (history.History{DB: e.store.Repository()}).Steps(e.signals.closing, denial.By.Instance); err == nil {
		result.setCounts(history.Total(steps))
	}
}

func (e *execution) runSteps() (stepResults, error) {
	if err := e.before(e.scoped(e.signals.working, stepResults{}.values()), e.config.Job.Hooks); err != nil {
		return nil, err
	}
	return e.walk(e.root, nil, walkState{rows: e.rows})
}

// end records the execution's outcome, unless a fence is still open: no row may
// appear after a final status.
func (e *execution) end(result *Result, steps stepResults, cause error, stopHeartbeat func()) error {
	ctx := e.signals.closing
	record := recordOf(cause, steps.entries())
	record.StopRequested = e.stopRequested.Load()
	if _, refused := errors.AsType[refusal](cause); refused && !e.wrote.Load() {
		cause, record.Ending = errs.Refuse(cause), history.Refused
	} else if e.wrote.Load() && len(e.root.Origins()) > 1 && (errors.Is(cause, ErrRefused) || errors.Is(cause, errs.ErrUsage)) {
		cause = errs.Errorf("%s", errs.TextOf(cause)) // one command wrote nothing, but another has
	}
	if cause == nil && e.options.ReportsResult {
		record.Ending = history.Unreported
	}
	result.setCounts(e.stats.counts(""))
	if stopHeartbeat(); cause != nil {
		e.releaseTables()
	}
	if e.unfenced.Load() {
		brief, cancel := context.WithTimeout(ctx, closingTime)
		defer cancel()
		_ = e.run.Release(brief) // otherwise the lease runs out by itself
		return cause
	}
	err := e.retry(ctx, func(ctx context.Context) error { return e.run.End(ctx, record, e.stats.progress()) })
	switch {
	case err == nil:
		result.Status = string(record.Status)
		return cause
	case errors.Is(err, history.ErrLeaseLost):
		return err
	}
	return unrecorded(cause, "the outcome could not be recorded", err)
}

// unrecorded reports that an ending could not be recorded. It does not wrap cause,
// so that a stop or a refusal becomes a plain failure.
func unrecorded(cause error, problem string, err error) error {
	if sqldb.Classify(err) == sqldb.Unavailable {
		problem += ", as the database is unreachable"
	}
	if cause == nil {
		return errs.Errorf("%s (%w); %s", problem, err, errs.RunSameAgain)
	}
	return errs.Errorf("%s; then %s (%w); %s", errs.TextOf(cause), problem, err, errs.RunSameAgain)
}
