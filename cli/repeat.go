package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// This file is what running a built-in job again means, beyond what the job
// repository can tell.

// run is a manager's configuration, with what the command line adds to it.
type run struct {
	config  manager.Config
	options launchopts.Options
	// files, for a load, may have been started ahead.
	files *load.Launch
	// serving is set for one of many runs that share a worker.
	serving *serving
}

// serving replaces the session's two signals, for runs whose worker is running already.
type serving struct {
	// The end of stop asks for a clean stop. alive ends with the worker, or at the second signal.
	stop, alive context.Context
}

// preventRepeats adds what keeps a built-in job from writing its input twice.
func (r *run) preventRepeats(hashing context.Context) {
	c := &r.config
	values, err := param.Bind(graph.Specs(c.Job), c.Params)
	if err != nil || !jobs.Is(c.Job) { // the manager reports the error
		return
	}
	r.options.Repeats = r.options.Repeats || c.Again || c.RunID != ""
	if tableset.IsPattern(values) {
		r.expand(values)
	}
	if c.Job.Name == "export" {
		return
	}
	r.options.SameResult, r.options.Refinable = []string{"atomic"}, pipeline.Refinable
	// Only an append does harm when it is repeated, and only a table or a pipe has
	// nothing to be recognised by.
	r.options.ReportsResult = values.String("mode") == "append" && c.RunID == "" && (c.Job.Name == "copy" || load.ReadsPipe(hashing, values.String("file")))
	if c.Job.Name != "load" || tableset.IsPattern(values) {
		return
	}
	if r.files == nil {
		r.files = new(load.Launch)
	}
	r.files.Hash(hashing, values.String("file"))
	r.files.Repeats = r.options.Repeats
	c.Job = r.files.Job(c.Job)
	if c.Resume == 0 {
		r.options.Admit = func(ctx context.Context) error { return r.files.Admit(ctx, values, (*store.Store)(c.Repo).Target()) }
	}
}

// runAndAudit runs the manager, and looks further into an earlier execution that
// stands in its way.
func (s *session) runAndAudit(r run) (manager.Result, error) {
	result, err := s.runManager(r)
	switch table := r.config.Params["table"]; {
	case errors.Is(err, history.ErrUnreported) && r.files != nil:
		return s.runUnlessRepeat(r, result)
	case errors.Is(err, manager.ErrComplete) && jobs.Is(r.config.Job) && table != "":
		if problem := s.audit(result.Execution, table); problem != nil {
			refused := notLaunched(result.Job)
			refused.Instance, refused.Execution = result.Instance, result.Execution
			return refused, problem
		}
	}
	return result, err
}

// runUnlessRepeat follows a load of a pipe whose completion was never reported.
// This launch is that one if it has the same input, and otherwise a new one.
func (s *session) runUnlessRepeat(r run, unreported manager.Result) (manager.Result, error) {
	e, ctx, err := s.stepValuesOf(unreported.Execution)
	if err != nil {
		return notLaunched(unreported.Job), err
	}
	s.log.Info(fmt.Sprintf("execution %d completed without saying so; reading all of the input to see whether this is the same", e.ID))
	same, release, err := r.files.IsRepeatOf(ctx)
	defer release()
	switch {
	case err != nil:
		return notLaunched(e.Job), err
	case !same:
		r.config.Again = true
		return s.runManager(r)
	}
	s.log.Info("it is the same, and its rows are in")
	steps, err := history.History{DB: s.store.Repository()}.Steps(ctx, e.Instance)
	return resultOf(e, steps), err
}

// audit fails if the table that an execution completed is no longer there.
func (s *session) audit(execution int64, tableName string) error {
	if tableset.HasPlaceholder(tableName) {
		return s.auditEach(execution)
	}
	_, ctx, err := s.stepValuesOf(execution)
	if err != nil {
		return err
	}
	return s.auditTable(ctx, execution, tableName)
}

// auditTable needs a context with the values of the table's step.
func (s *session) auditTable(ctx context.Context, execution int64, tableName string) error {
	return s.store.Target().Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		target, err := table.FindTarget(ctx, tx, tableName)
		if err == nil {
			err = target.Audit(ctx, tx, tableName)
		}
		if errors.Is(err, errs.ErrRefused) {
			return fmt.Errorf("execution %d completed this work, but since then %w; add --again to do it once more", execution, err)
		} else if err != nil {
			return err
		}
		later, found, err := ledger.ReplacedAfter(ctx, tx, target.Table, execution)
		if found {
			s.log.Warn(fmt.Sprintf("the rows of execution %d are no longer in table %s, which execution %d has %s", execution, tableName, later.Execution, later.Mode.Past()))
		}
		return err
	})
}

// stepValuesOf returns a built-in job's execution, and a context with whatever the
// ledger has of its one step's values.
func (s *session) stepValuesOf(execution int64) (history.Execution, context.Context, error) {
	e, err := history.History{DB: s.store.Repository()}.Execution(s.stopping, execution)
	if err != nil {
		return e, nil, err
	}
	book, err := s.store.Ledger(s.stopping)
	if err != nil {
		return e, nil, err
	}
	steps, err := book.Steps(s.stopping, e.Token)
	surroundings := jobctx.Scope{DefaultDB: book.DB}
	if len(steps) > 0 {
		surroundings.Values = jobctx.NewValues(steps[0].Context.V)
	}
	return e, jobctx.With(s.stopping, surroundings), err
}

// confirm notes that the user has now heard of an execution's completion.
func (s *session) confirm(execution int64) {
	if err := (history.History{DB: s.store.Repository()}).Reported(s.leaving, execution); err != nil {
		s.log.Warn("cannot record that this was reported, so the next run will ask whether it is a repeat", "cause", err)
	}
}
