package jobrepo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/inspect"
)

// ErrNoExecution is matched by the error for an id that the repository does not have.
var ErrNoExecution = history.ErrNoExecution

// Execution is one run of a job instance.
type Execution struct {
	ID, Instance int64
	Job          string
	// Params are its parameters, without the secret ones.
	Params map[string]string
	// Status is STARTING, STARTED, STOPPING, STOPPED, COMPLETED, FAILED or ABANDONED.
	Status string
	// Message is why it failed or stopped.
	Message string
	// Restartable reports that it is the last execution of an unfinished
	// instance, and that no manager is running it.
	Restartable bool
	// StopRequested reports that [Repo.Stop], tranche.StopJob or an operator has asked it
	// to stop. It is false for one that stopped only because its manager was shut down.
	StopRequested bool

	// Started and Ended are in UTC. Ended is zero until the status is final.
	Started, Ended time.Time
	// The counts are of input records, and cover the instance up to this execution. While
	// that runs, they are what has been committed so far. Read is the sum of the other three.
	Read, Written, Filtered, Rejected int64
}

// Filter selects executions. Its zero value selects the newest 1,000.
type Filter struct {
	Job      string
	Instance int64
	// Unfinished selects the last execution of each instance that is neither
	// completed nor abandoned.
	Unfinished bool
	// Before selects smaller ids, for paging.
	Before int64
	Limit  int
}

// Executions returns the executions that pass the filter, newest first.
func (r *Repo) Executions(ctx context.Context, f Filter) ([]Execution, error) {
	repository, err := r.store().ExistingHistory(ctx)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil
	}
	if err != nil {
		return nil, errs.ForLibrary(err)
	}
	found, err := repository.Executions(ctx, history.Filter{Job: f.Job, Instance: f.Instance, Unfinished: f.Unfinished, Before: f.Before, Limit: f.Limit})
	if err != nil {
		return nil, err
	}
	runs, err := r.stepRuns(ctx, found...)
	if err != nil {
		return nil, err
	}
	executions := make([]Execution, len(found))
	for i, e := range found {
		executions[i] = executionOf(e, runs[i])
	}
	return executions, nil
}

// Execution returns one execution as it is now, whichever process runs it.
func (r *Repo) Execution(ctx context.Context, id int64) (Execution, error) {
	e, runs, err := r.find(ctx, id)
	if err != nil {
		return Execution{}, err
	}
	return executionOf(e, runs), nil
}

func executionOf(e history.Execution, runs []history.Step) Execution {
	started, ended := e.Times()
	c := history.Total(runs)
	return Execution{
		ID: e.ID, Instance: e.Instance, Job: e.Job, Params: e.Launch.V.Params,
		Status: string(e.Status), Message: cmp.Or(e.Progress.V.MessageInGo, e.Message), Restartable: e.Restartable(), StopRequested: e.StopRequest != "",
		Started: started, Ended: ended, Read: c.Records(), Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected(),
	}
}

// Step is one of a job's steps.
type Step struct {
	Name string
	// Execution is the last that ran the step, and Status is how it stands there.
	Execution int64
	Status    string
	// The counts are its share of the [Execution]'s.
	Read, Written, Filtered, Rejected int64
	// Total is how many records its input has: exact once all are read, and estimated
	// before. It is 0 if the reader cannot tell, or this execution has not run the step.
	Total int64
}

// Steps returns the steps that an execution and the earlier ones of its instance have
// begun, in that order.
func (r *Repo) Steps(ctx context.Context, execution int64) ([]Step, error) {
	e, runs, err := r.find(ctx, execution)
	if err != nil {
		return nil, err
	}
	var steps []Step
	for _, run := range inspect.LastRuns(runs, execution) {
		step := Step{
			Name: run.Name, Execution: run.Execution, Status: string(run.Status),
			Read: run.Records(), Written: run.Written, Filtered: run.Filtered, Rejected: run.Rejected(),
		}
		if progress := e.Progress.V.Step(run.Name); progress != nil {
			step.Total = progress.Total
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (r *Repo) find(ctx context.Context, id int64) (history.Execution, []history.Step, error) {
	_, e, err := r.store().Execution(ctx, id)
	if err != nil {
		return e, nil, errs.ForLibrary(err)
	}
	runs, err := r.stepRuns(ctx, e)
	if err != nil {
		return e, nil, err
	}
	return e, runs[0], nil
}

// stepRuns returns, for each execution, the step executions of its instance up to it.
func (r *Repo) stepRuns(ctx context.Context, executions ...history.Execution) ([][]history.Step, error) {
	if len(executions) == 0 {
		return nil, nil
	}
	instances := make([]int64, len(executions))
	for i, e := range executions {
		instances[i] = e.Instance
	}
	all, err := history.History{DB: r.store().Repository()}.Steps(ctx, instances...)
	byInstance := map[int64][]history.Step{}
	for _, run := range all {
		byInstance[run.Instance] = append(byInstance[run.Instance], run)
	}
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout) // a target that is down is waited for only once
	defer cancel()
	runs := make([][]history.Step, len(executions))
	for i, e := range executions {
		runs[i] = slices.DeleteFunc(slices.Clone(byInstance[e.Instance]), func(run history.Step) bool { return run.Execution > e.ID })
		if e.Running() || e.Dead() {
			inspect.Recount(ctx, r.store(), e, runs[i]) // without the target, the manager's last report must do
		}
	}
	return runs, err
}
