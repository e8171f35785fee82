package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// outcome is what a command's work adds to its result, however many executions it runs.
type outcome struct {
	resultDetails
	// id is random, and names the launch in the log and to whoever is notified.
	id string
	// log is nil if the launch is not to be recorded.
	log *launchLog
	// job is the name that the command runs under.
	job string
	// notifyURL is a job file's, for a command that has none of its own.
	notifyURL string
	// summary, if set, is printed in place of the usual line.
	summary string
	// unconfirmed are the executions to mark as reported, once they have been.
	unconfirmed []int64
	// deletesNothing spares a command that is no sync the look for Deleted.
	deletesNothing bool
}

func newOutcome(job string) *outcome {
	return &outcome{id: ledger.NewID(), job: job, log: &launchLog{}}
}

// concludeBuiltIn is conclude for load, copy and export, whose mode says whether they delete.
func (s *session) concludeBuiltIn(l launch, work func(*outcome, launch) (manager.Result, error)) error {
	return s.conclude(l.jobName(), func(o *outcome) (manager.Result, error) {
		o.deletesNothing = l.params["mode"] != "sync"
		return work(o, l)
	})
}

// conclude does the whole work of a command that launches the job of this name,
// and then reports it, once. It returns the error for the exit code.
func (s *session) conclude(job string, work func(*outcome) (manager.Result, error)) error {
	o, began := newOutcome(s.nameOr(job)), time.Now()
	var result manager.Result
	cause := s.checkOutcomeFlags()
	if cause == nil {
		stop := s.evictFrozenManagers(o)
		result, cause = work(o)
		stop()
	}
	took := time.Since(began)
	if result.Execution == 0 {
		cause = s.stoppedIfSignalled(cause)
	}
	if s.isSkip(cause) {
		o.Skipped, cause = s.errorText(cause), nil
	}
	status := history.Failed
	if cause == nil {
		status = history.Completed
	}
	result.Job, result.Status = o.job, cmp.Or(result.Status, string(status))
	if cause == nil && o.Skipped == "" && result.Execution != 0 && !o.deletesNothing {
		if err := s.countDeleted(o, result.Execution); err != nil {
			s.log.Warn("cannot look up whether rows were deleted", "cause", err)
		}
	}

	// The slow part comes first, so that the exit follows the confirmation at once.
	s.tell(o, result, cause)
	err := s.report(o, result, took, cause)
	if err == nil || errors.Is(cause, history.ErrUnreported) {
		for _, execution := range o.unconfirmed {
			s.confirm(execution)
		}
	}
	return err
}

// refuse concludes a command that cannot begin its work.
func (s *session) refuse(job string, cause error) error {
	return s.conclude(job, func(*outcome) (manager.Result, error) { return notLaunched(job), cause })
}

// isSkip reports whether a launch found its work done, and --if-complete accepts that.
func (s *session) isSkip(err error) bool {
	return errors.Is(err, manager.ErrComplete) && s.ifComplete == "ok"
}

// report prints a job's outcome, and returns the error for the exit code.
func (s *session) report(o *outcome, result manager.Result, took time.Duration, cause error) error {
	if cause != nil {
		s.releaseHeld()
	}
	var err error
	switch {
	case s.json:
		err = printJSON(s, s.resultObject(o, result, cause))
	case cause == nil && s.quiet:
	case cause == nil && o.Skipped != "":
		_, err = fmt.Fprintln(s.Stdout, cmp.Or(o.summary, term.Printable(result.Job+" skipped: "+o.Skipped)))
	case cause == nil || errors.Is(cause, manager.ErrStopped) && result.Execution != 0:
		_, err = fmt.Fprintln(s.Stdout, cmp.Or(o.summary, summary(result, o.Deleted, took)))
	}
	if cause != nil {
		s.printError(explainOutcome(result, cause), "job", result.Job, "execution", result.Execution)
		return errs.Mark(errReported, cause)
	}
	if result.Rejected > 0 && result.Execution != 0 && o.Skipped == "" {
		s.log.Warn(fmt.Sprintf("%s rejected; see why with: %s", counted(result.Rejected, "record"),
			s.invocation().Command("rejects", strconv.FormatInt(result.Execution, 10))), "job", result.Job, "execution", result.Execution)
	}
	return err
}

func (s *session) resultObject(o *outcome, result manager.Result, cause error) resultJSON {
	return resultJSON{result, s.errorText(cause), o.resultDetails}
}

// explainOutcome says what an error means for the job.
func explainOutcome(r manager.Result, cause error) error {
	switch exitCode(cause) {
	case exitFailed:
		return fmt.Errorf("%s failed: %w", r.Job, cause)
	case exitRefused:
		return fmt.Errorf("%s refused: %w", r.Job, cause)
	case exitStopped:
		if errors.Is(cause, errs.ErrAdvised) {
			return fmt.Errorf("%s %w", r.Job, cause)
		}
		return fmt.Errorf("%s %w; run the same command to go on", r.Job, cause)
	}
	return cause
}

func summary(r manager.Result, deleted *int64, took time.Duration) string {
	counts := countsText(r.Read, r.Written, r.Filtered, r.Rejected)
	if deleted != nil {
		counts += "; " + counted(*deleted, "row") + " deleted"
	}
	line := fmt.Sprintf("%s %s: %s (execution %d", term.Printable(r.Job), r.Status, counts, r.Execution)
	if took > 0 {
		line += ", " + took.Round(10*time.Millisecond).String()
	}
	return line + ")"
}
