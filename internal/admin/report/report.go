// Package report describes executions for people: what state each is in, why,
// and what to type next. It only reads. Its JSON is part of the command line's
// contract.
package report

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// Reader reports on one repository.
type Reader struct {
	Store *store.Store
	// Jobs are this program's, and tell what a restart needs. They may be missing.
	Jobs []tranche.Job
	// Invocation gives the suggested commands their program and database flags.
	Invocation Invocation
}

// State is an execution's status, with what its lease and progress add.
type State string

// The states.
const (
	Running   State = "running"
	Stuck     State = "stuck" // its manager is alive, but nothing is being committed
	Stopping  State = "stopping"
	Dead      State = "dead" // its status is active, but its manager's lease has run out
	Failed    State = "failed"
	Refused   State = "refused"
	Stopped   State = "stopped"
	Completed State = "completed"
	Abandoned State = "abandoned"
	Unknown   State = "unknown" // Spring Batch ran it, and has not ended it
)

// Counts are in input records. Read is the sum of the others.
type Counts struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
}

func countsOf(c tally.Counts) Counts {
	return Counts{Read: c.Records(), Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected()}
}

// Summary is an execution in one line.
type Summary struct {
	Job       string         `json:"job"`
	Instance  int64          `json:"instance"`
	Execution int64          `json:"execution"`
	Status    history.Status `json:"status"`
	Counts
	Error string `json:"error"`

	State       State `json:"state"`
	Restartable bool  `json:"restartable"`
	// Waiting is why a stuck execution is stuck.
	Waiting string `json:"waiting"`
	// Started and Ended are on the database's wall clock, with no zone, or "".
	Started string  `json:"started"`
	Ended   string  `json:"ended"`
	Seconds float64 `json:"seconds"`
	Manager string  `json:"manager"`
	// Params are the stored parameters, which include no secrets.
	Params map[string]string `json:"params"`
	RunID  string            `json:"run_id"`
}

// Report is all that is known of an execution. Its counts cover the instance.
type Report struct {
	Summary
	// Target is the database written to, or "" if Tranche did not run it.
	Target string `json:"target"`
	// Behind says that more may be committed than is counted: the manager died,
	// and the ledger is out of reach.
	Behind      bool         `json:"counts_behind"`
	Steps       []Step       `json:"steps"`
	Checkpoints []Checkpoint `json:"checkpoints"`
	// Attempts are the instance's other executions, oldest first, each with the
	// counts of its own work.
	Attempts []Summary        `json:"attempts"`
	Workers  []wire.Presence  `json:"workers"`
	Samples  []history.Sample `json:"samples"`
	// Next is what to do, the likeliest first.
	Next []Advice `json:"next"`
}

func stateOf(e history.Execution) State {
	switch {
	case e.Dead():
		return Dead
	case e.Running() && e.Status == history.Stopping:
		return Stopping
	case e.Running() && waiting(e) != "":
		return Stuck
	case e.Running():
		return Running
	case e.Status == history.Failed && e.Ending == history.Refused:
		return Refused
	}
	terminal := map[history.Status]State{history.Failed: Failed, history.Stopped: Stopped, history.Completed: Completed, history.Abandoned: Abandoned}
	return cmp.Or(terminal[e.Status], Unknown)
}

func waiting(e history.Execution) string {
	for _, step := range e.Progress.V.Steps {
		if step.Waiting != "" && e.Running() {
			return step.Waiting
		}
	}
	return ""
}

func wallClock(t sql.NullTime) string {
	if !t.Valid {
		return ""
	}
	return t.Time.Format("2006-01-02T15:04:05")
}

func summarize(e history.Execution, c tally.Counts) Summary {
	s := Summary{
		Job: e.Name, Instance: e.Instance, Execution: e.ID, Status: e.Status, Counts: countsOf(c), Error: e.Message,
		State: stateOf(e), Restartable: e.Restartable(), Waiting: waiting(e),
		Started: wallClock(e.Start), Ended: wallClock(e.End), Seconds: math.Round(e.Seconds*1000) / 1000, Manager: e.Manager,
		Params: e.Launch.V.Params, RunID: e.Launch.V.RunID,
	}
	if s.Params == nil {
		s.Params = map[string]string{}
	}
	return s
}

// Find returns an execution, or if id is 0 the latest that is not part of another's step.
func (r Reader) Find(ctx context.Context, id int64) (history.Execution, error) {
	repository, err := r.Store.ReadHistory(ctx)
	if err != nil {
		return history.Execution{}, err
	}
	if id != 0 {
		return repository.Execution(ctx, id)
	}
	latest, err := repository.Executions(ctx, history.Filter{Without: load.Parent, Limit: 1})
	if err != nil {
		return history.Execution{}, err
	}
	if len(latest) == 0 {
		return history.Execution{}, errs.Usage(fmt.Errorf("%s has no executions: %w", repository.DB.Location, store.ErrEmpty))
	}
	return latest[0], nil
}

// Statuses lists what [Filter] can select by.
func Statuses() []history.Status {
	return []history.Status{history.Starting, history.Started, history.Stopping, history.Stopped, history.Completed, history.Failed, history.Abandoned}
}

// Filter selects executions.
type Filter struct {
	history.Filter
	// Restartable keeps only those that a restart would resume.
	Restartable bool
}

// List returns executions, newest first. The counts of each are its instance's
// up to and including it. A repository without tables has none.
func (r Reader) List(ctx context.Context, f Filter) ([]Summary, error) {
	list := []Summary{}
	repository, err := r.Store.ReadHistory(ctx)
	if errors.Is(err, store.ErrEmpty) {
		return list, nil
	} else if err != nil {
		return nil, err
	}
	f.Unfinished = f.Unfinished || f.Restartable
	for {
		page, err := repository.Executions(ctx, f.Filter)
		if err != nil {
			return nil, err
		}
		for _, e := range page {
			if f.Before = e.ID; f.Restartable && !e.Restartable() {
				continue
			}
			runs, _, err := r.stepRuns(ctx, repository, e)
			if err != nil {
				return nil, err
			}
			list = append(list, summarize(e, total(runs, func(s history.Step) bool { return s.Execution <= e.ID })))
			if len(list) == f.Limit {
				return list, nil
			}
		}
		if len(page) == 0 || !f.Restartable {
			return list, nil
		}
	}
}

// Describe reports on an execution, or on the latest if id is 0.
func (r Reader) Describe(ctx context.Context, id int64) (Report, error) {
	e, err := r.Find(ctx, id)
	if err != nil {
		return Report{}, err
	}
	repository, err := r.Store.ReadHistory(ctx)
	if err != nil {
		return Report{}, err
	}
	attempts, err := repository.Executions(ctx, history.Filter{Instance: e.Instance})
	if err != nil {
		return Report{}, err
	}
	last := e
	if len(attempts) > 0 && attempts[0].ID != e.ID {
		last = attempts[0]
	}
	runs, behind, err := r.stepRuns(ctx, repository, last)
	if err != nil {
		return Report{}, err
	}
	report := Report{
		Summary: summarize(e, history.Total(runs)), Behind: behind, Steps: stepsOf(e, runs), Checkpoints: []Checkpoint{},
		Attempts: []Summary{}, Workers: []wire.Presence{}, Samples: append([]history.Sample{}, e.Progress.V.Samples...),
	}
	for _, other := range slices.Backward(attempts) {
		if other.ID != e.ID {
			report.Attempts = append(report.Attempts, summarize(other, total(runs, func(s history.Step) bool { return s.Execution == other.ID })))
		}
	}
	if e.Running() {
		report.Workers = append(report.Workers, e.Progress.V.Workers...)
	}
	var overtaker int64
	if e.Restartable() {
		overtaker = r.overtaker(ctx, e)
		report.Restartable = overtaker == 0
	}
	report.Next = r.advise(e, last, report, overtaker)
	if e.Token != "" {
		report.Target = cmp.Or(e.Target, repository.DB.Location)
		report.Checkpoints, err = checkpointsOf(ctx, repository, e)
	}
	return report, err
}

// Workers returns those that the running executions' managers last heard from.
func (r Reader) Workers(ctx context.Context) ([]wire.Presence, error) {
	repository, err := r.Store.ReadHistory(ctx)
	if err != nil {
		return nil, err
	}
	unfinished, err := repository.Executions(ctx, history.Filter{Unfinished: true})
	workers := []wire.Presence{}
	for _, e := range unfinished {
		if e.Running() {
			workers = append(workers, e.Progress.V.Workers...)
		}
	}
	slices.SortStableFunc(workers, func(a, b wire.Presence) int { return cmp.Compare(a.Worker, b.Worker) })
	return slices.CompactFunc(workers, func(a, b wire.Presence) bool { return a.Worker == b.Worker }), err
}

// WithEmptyLists returns workers with no nil slice, which would be null in JSON.
func WithEmptyLists(workers []wire.Presence) []wire.Presence {
	workers = append([]wire.Presence{}, workers...)
	for i := range workers {
		workers[i].Holding = append([]wire.Held{}, workers[i].Holding...)
	}
	return workers
}
