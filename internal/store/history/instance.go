package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// ErrUnreported marks the denial of a launch that may be the retry of a run whose
// success its user never heard of.
var ErrUnreported = errors.New("a completion was never reported")

// A Denial says that an earlier execution stands in the way of a launch. It
// matches one of the errs package's errors.
type Denial struct {
	error
	By Execution
}

func (d *Denial) Unwrap() error { return d.error }

// Deny makes e the reason why a launch is refused.
func Deny(e Execution, reason error) error { return &Denial{errs.Refuse(reason), e} }

func deny(mark error, by Execution, format string, args ...any) error {
	return &Denial{errs.Mark(mark, errs.Errorf(format, args...)), by}
}

func denyRunning(e Execution) error {
	return deny(errs.ErrRunning, e, "execution %d is already running, on %s; %s", e.ID, e.Manager, errs.Setting{
		Flag: fmt.Sprintf("watch it with 'status %d' or end it with 'stop %[1]d'", e.ID), Field: "watch it with Repo.Execution or end it with Repo.Stop",
	})
}

func denyComplete(e Execution) error {
	return deny(errs.ErrComplete, e, "execution %d has already completed this work; %s to do it once more", e.ID, errs.AddAgain)
}

func denyEdited(e Execution) error {
	return deny(errs.ErrRefused, e, "part of this input is in already: its load went on with an edited version, which execution %d completed. To load it all the same, %s", e.ID, errs.AddAgain)
}

// choice is the instance that a launch belongs to: that of last, if it is set,
// and otherwise a new one with this run number.
type choice struct {
	last *Execution
	run  int64
}

// chooseInstance decides what running a command means, given what ran before.
// A family is the instances that one command makes when it is repeated.
func chooseInstance(ctx context.Context, tx sqldb.Tx, r Request) (choice, error) {
	lastOfFamily := func(ctx context.Context) (Execution, bool, error) {
		return lastOfInstance(ctx, tx, `t.job_name = $1 AND t.family_key = $2`, r.Job, r.family())
	}
	tx.Foresee(ctx, func(ctx context.Context) {
		_, _, _ = lastOfFamily(ctx)
		_, _ = nextFreeRun(ctx, tx, r, 0, false)
	})
	sameContent, err := lastWithContent(ctx, tx, r)
	if err != nil {
		return choice{}, err
	}
	if r.Resume != 0 {
		return chooseResumed(ctx, tx, r, sameContent)
	}
	sameParams, hasSameParams, err := lastOfFamily(ctx)
	if err != nil {
		return choice{}, err
	}
	if hasSameParams && !sameParams.Over() {
		return chooseUnfinished(r, sameParams, sameContent)
	}
	if sameContent.ID != 0 && !sameContent.Over() {
		return choice{last: &sameContent}, nil
	}
	earlier, err := lastOfEarlierBuild(ctx, tx, r)
	if err != nil {
		return choice{}, err
	}
	if !hasSameParams {
		sameParams = earlier
	}
	for _, e := range []Execution{sameParams, sameContent} {
		// Its input may or may not have been this launch's, as with two pipes.
		if r.Again && e.ID == r.Awaited && e.Status == Completed {
			return choice{}, deny(errs.ErrRunning, e, "execution %d was running when %s if it is still wanted", e.ID, errs.Setting{
				Flag: "this command began, and has completed since; run the command again", Field: "this launch began, and has completed since; run the job again",
			})
		}
	}
	if !r.Again {
		if err := refuseRepeat(ctx, tx, r, sameParams, sameContent); err != nil {
			return choice{}, err
		}
	}
	if r.AgainImplied && sameParams.Status == Completed && sameParams.Ending == Unreported {
		return choice{}, &Denial{errs.Mark(ErrUnreported, errs.Refuse(errs.Errorf("execution %d has completed, but was cut off before it could say so, and its rows are in. "+
			"If this is that run again, there is nothing left to do; if it is a new one, %s", sameParams.ID,
			errs.Setting{Flag: "run the command once more, or with --again", Field: "set Config.Again"}))), sameParams}
	}
	if r.Veto != nil {
		return choice{}, r.Veto
	}
	if hasSameParams {
		return nextFreeRun(ctx, tx, r, sameParams.Run+1, true)
	}
	return nextFreeRun(ctx, tx, r, 0, r.Again)
}

// lastWithContent returns the last execution of the instance that last had the request's
// content, or the zero Execution.
func lastWithContent(ctx context.Context, tx sqldb.Tx, r Request) (Execution, error) {
	if r.Content == "" || r.Launch.RunID != "" {
		return Execution{}, nil
	}
	sameContent, _, err := lastOfInstance(ctx, tx, `t.content_key <> '' AND t.content_key = $2 AND t.job_name = $1 AND t.ending <> 'refused'`, r.Job, r.Content)
	if err != nil || sameContent.Status != Completed || sameContent.Content == r.Content {
		return sameContent, err
	}
	// It was completed with other content, so it matters only for rows that would repeat.
	written, err := sqldb.Get[bool](ctx, tx, `
		SELECT EXISTS (SELECT 1 FROM meta.tranche_execution t JOIN meta.batch_step_execution s ON s.job_execution_id = t.job_execution_id
			WHERE t.job_instance_id = $1 AND t.content_key = $2 AND s.write_count > 0)`, sameContent.Instance, r.Content)
	if r.Replaces || !written {
		return Execution{}, err
	}
	return sameContent, nil
}

// lastOfEarlierBuild returns the last execution of the same command in a build that
// had fewer parameters, or the zero Execution. An unfinished one is in the way:
// only its operator knows whether the new defaults mean the same work.
func lastOfEarlierBuild(ctx context.Context, tx sqldb.Tx, r Request) (Execution, error) {
	if len(r.EarlierKeys) == 0 {
		return Execution{}, nil
	}
	earlier := `t.job_name = $1 AND t.family_key IN ('` + strings.Join(slices.Sorted(maps.Keys(r.EarlierKeys)), `', '`) + `')`
	match, found, err := newest(ctx, tx, earlier+` AND t.unfinished`, r.Job)
	if err == nil && (!found || match.Over()) {
		match, found, err = newest(ctx, tx, earlier, r.Job)
	}
	if !found {
		return match, err
	}
	// The instance may have gone on under other parameters, by its content.
	e, _, err := newest(ctx, tx, `t.job_instance_id = $1`, match.Instance)
	switch {
	case err != nil || e.Over():
		return e, err
	case e.Running():
		return e, denyRunning(e)
	}
	return e, deny(errs.ErrRefused, e, "execution %d is unfinished, and differs only in that its build of the job was not identified by %s; "+
		"a new instance would repeat its rows. Go on under the default with %s, or give it up with %s",
		e.ID, strings.Join(r.EarlierKeys[match.Family], ", "), errs.Restart(e.ID), errs.Abandon(e.ID))
}

// chooseUnfinished goes on from last, unless another instance has taken the
// same content up since, as when a fixed copy was run and then put in its place.
func chooseUnfinished(r Request, last, sameContent Execution) (choice, error) {
	switch {
	case sameContent.ID <= last.ID || sameContent.Status == Abandoned || last.Running():
		return choice{last: &last}, nil
	case sameContent.Status != Completed:
		return choice{last: &sameContent}, nil
	case r.Again || r.Replaces:
		return choice{last: &last}, nil
	}
	if sameContent.Content != r.Content {
		return choice{}, denyEdited(sameContent)
	}
	return choice{}, deny(errs.ErrComplete, sameContent, "execution %d has already completed this input, under another name; "+
		"give the unfinished instance up with %s", sameContent.ID, errs.Abandon(last.ID))
}

// lastOfInstance returns the last execution of the instance that the newest
// matching execution belongs to.
func lastOfInstance(ctx context.Context, tx sqldb.Tx, condition string, args ...any) (Execution, bool, error) {
	return newest(ctx, tx, `t.job_instance_id = (
		SELECT t.job_instance_id FROM meta.tranche_execution t
		JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
		WHERE `+condition+` ORDER BY t.job_execution_id DESC LIMIT 1)`, args...)
}

func chooseResumed(ctx context.Context, tx sqldb.Tx, r Request, sameContent Execution) (choice, error) {
	last, found, err := lastOfInstance(ctx, tx, `t.job_execution_id = $1 AND t.job_name = $2`, r.Resume, r.Job)
	switch {
	case err != nil:
		return choice{}, err
	case !found:
		return choice{}, errs.Refuse(fmt.Errorf("Tranche has not run an execution %d of job %s", r.Resume, r.Job)) //nolint:staticcheck // a name
	case last.ID == r.Reopen:
		return choice{last: &last}, nil
	case last.Status == Completed:
		return choice{}, deny(errs.ErrComplete, last, "execution %d has already completed this instance", last.ID)
	case last.Status == Abandoned:
		return choice{}, deny(errs.ErrRefused, last, "execution %d was abandoned; %s to start a new instance", last.ID,
			errs.Setting{Flag: "run the original command", Field: "run the job without Config.Resume"})
	case r.OnlyIfDead && (last.ID != r.Resume || !last.Dead() || last.Status == Stopping):
		return choice{}, deny(errs.ErrRunning, last, "execution %d no longer needs taking over", r.Resume)
	case !sameContent.Over(): // the instance was named, so no other takes its place
		return choice{last: &last}, nil
	}
	return chooseUnfinished(r, last, sameContent)
}

// refuseRepeat guards against doing completed work again by accident. sameParams had
// the same parameters and sameContent the same content; either may be missing.
func refuseRepeat(ctx context.Context, tx sqldb.Tx, r Request, sameParams, sameContent Execution) error {
	changed := r.Content != "" && sameParams.Content != "" && r.Content != sameParams.Content
	if sameParams.Status == Completed && !changed {
		return denyComplete(sameParams)
	}
	if sameContent.Status == Completed && sameContent.Content != r.Content {
		return denyEdited(sameContent)
	}
	if sameContent.Status == Completed {
		// What replaces its target may have been replaced in turn since.
		_, superseded, err := newest(ctx, tx, `t.job_execution_id > $1 AND t.job_name = $2`, sameContent.ID, r.Job)
		if err != nil {
			return err
		}
		if !r.Replaces || !superseded {
			return denyComplete(sameContent)
		}
	}
	if sameParams.Status == Completed && !r.Replaces {
		if r.Veto != nil { // it knows better which rows would be repeated
			return &Denial{r.Veto, sameParams}
		}
		return deny(errs.ErrRefused, sameParams, "execution %d completed with this input, which has changed since; running it again may repeat rows. "+
			"If the content is all new, %s, or give each run its own %s", sameParams.ID, errs.AddAgain, errs.RunID)
	}
	return nil
}
