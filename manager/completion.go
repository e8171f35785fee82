package manager

import (
	"context"
	"errors"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
)

var (
	// errReopen says that a restart may resume an instance which the repository has
	// as complete.
	errReopen = errors.New("the ledger lacks the instance's completion")
	// errInputUnread says that an execution has only recorded the end of an earlier
	// one's work, so that another launch must follow.
	errInputUnread = errs.Errorf("an earlier run has been completed, but this input has not been read; %s", errs.RunSameAgain)
)

// confirmCompletion lets the repository's "already complete" stand only if the
// same work was asked for, and the target's ledger agrees that it is done.
func (e *execution) confirmCompletion(ctx context.Context, repository history.History, denial *history.Denial) error {
	done := denial.By
	if err := param.CheckShaping(e.params, done.Launch.V.Params, e.options.SameResult...); err != nil {
		return history.Deny(done, errs.Errorf("execution %d completed this input, but %w; %s to run it anew", done.ID, err, errs.AddAgain))
	}
	if done.Progress.V.Pruned {
		return denial
	}
	if _, err := e.store.LedgerOf(ctx, done); errors.Is(err, ErrRefused) {
		return history.Deny(done, errs.Errorf("%w, or %s to run the job here too", err, errs.AddAgain))
	} else if err != nil {
		return err
	}
	recorded, err := repository.Steps(ctx, done.Instance)
	if err != nil {
		return err
	}
	completed, err := e.ledger.Completed(ctx, done.Token)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(recorded, func(s history.Step) bool { return s.Status == history.Completed && !slices.Contains(completed, s.Name) }) {
		return denial
	}
	begun, err := e.ledger.Steps(ctx, done.Token)
	switch {
	case err != nil:
		return err
	case len(begun) == 0:
		return history.Deny(done, errs.Errorf("execution %d completed this work, but the ledger in %s knows nothing of it; "+
			"if that database was restored from before the job, %s", done.ID, e.ledger.DB.Location, errs.AddAgain))
	case e.resume != 0:
		return errReopen
	}
	return history.Deny(done, errs.Errorf("execution %d completed this work, but %s has been restored to when it was half done; "+
		"do the rest with %s", done.ID, e.ledger.DB.Location, errs.Restart(done.ID)))
}

// leftInputUnread reports whether this launch has other input than an earlier one
// read. It is for an execution that found every step done, as when the last manager
// was killed just after its finish.
func (e *execution) leftInputUnread() (bool, error) {
	read, err := retry(e.signals.closing, e.caller, e.run.InheritContent)
	return e.resume == 0 && (e.options.Recurring || read != e.content), err
}
