package manager

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
)

// checkUnchanged refuses a job that is no longer the one whose work is committed.
func (e *execution) checkUnchanged() error {
	origins := e.root.Origins()
	for name, row := range e.rows {
		if row.Checkpoint.V.Records() == 0 && row.State != ledger.Done {
			continue
		}
		if row.Spec.V.Origin.Name != "" {
			if err := e.checkOrigin(row, origins); err != nil {
				return err
			}
			continue
		}
		if row.State != ledger.Done && e.chunkStepOf(row) == nil {
			return e.refuseChange(fmt.Errorf("the job no longer has the chunk step %s, which is half done", name))
		}
		if err := param.CheckShaping(e.params, row.Spec.V.Params, e.addedSince(e.params, row.Spec.V)...); err != nil {
			return e.refuseParameters(err)
		}
	}
	return nil
}

// checkOrigin is for a step of a job that is made of commands. One that is half done
// is looked at more closely when the job gets there, by checkCommand.
func (e *execution) checkOrigin(row ledger.Step, origins map[string]string) error {
	was := row.Spec.V.Origin
	switch digest, exists := origins[was.Name]; {
	case !exists:
		return e.refuseChange(fmt.Errorf("the job no longer has a step named %q, which has committed work", was.Name))
	case row.State == ledger.Done && digest != was.Digest:
		return e.refuseChange(fmt.Errorf("step %q is done, and is not the same as when it ran; if it is a new step that has taken that name, give it one of its own", was.Name))
	}
	return nil
}

// checkCommand refuses to go on with a command's step under other parameters.
func (s *stepRun) checkCommand() error {
	now, was := s.step.Served, s.row.Spec.V
	if now == nil || s.row.Checkpoint.V.Records() == 0 {
		return nil
	}
	if now.Job != was.Job {
		return s.refuseChange(fmt.Errorf("it was a %s when records were committed, and is now a %s", was.Job, now.Job))
	}
	if err := param.CheckIdentifying(now.Params, was.Params); err != nil {
		return s.refuseChange(err)
	}
	if err := param.CheckShaping(now.Params, was.Params, s.addedSince(now.Params, was)...); err != nil {
		return s.refuseParameters(err)
	}
	return nil
}

// addedSince lists the refinable parameters that this launch has, and the step's last had not.
func (e *execution) addedSince(params param.Values, last ledger.StepSpec) []string {
	isSet := func(params map[string]string, name string) bool { return cmp.Or(params[name], "false") != "false" }
	now := params.Storable()
	return slices.DeleteFunc(slices.Clone(e.options.Refinable), func(name string) bool { return isSet(last.Params, name) || !isSet(now, name) })
}

// refuseParameters is refuseChange with the way out that the built-in jobs have.
func (e *execution) refuseParameters(change error) error {
	if e.options.Refinable == nil {
		return e.refuseChange(change)
	}
	return refusal{fmt.Errorf("%w. If only bad records need the change, finish without it by --skip-limit, save them by 'rejects --out FILE', and load that with it", e.refuseChange(change))}
}

func (e *execution) refuseChange(change error) error {
	return refusal{errs.Errorf("%w. %s records are in. Undo the change and %s, or keep those rows and give the instance up with %s",
		change, humanize.Comma(e.stats.counts("").Records()), errs.RunSame, errs.Abandon(e.run.ID))}
}
