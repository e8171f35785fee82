package report

import (
	"context"
	"database/sql"
	"slices"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/store/history"
)

// Step is one of a job's steps. Its counts cover the instance.
type Step struct {
	Name string `json:"name"`
	// Execution is the last that ran the step, up to the one reported on. Status
	// and Error are from that run.
	Execution int64          `json:"execution"`
	Status    history.Status `json:"status"`
	Error     string         `json:"error"`
	Counts
	// Commits counts chunks, and Rollbacks their failed attempts.
	Commits   int64 `json:"commits"`
	Rollbacks int64 `json:"rollbacks"`
	// Progress is what the manager last reported, or nil for a task or a step that
	// this execution skipped.
	Progress *history.StepProgress `json:"progress"`
}

// Checkpoint is the record of one checkpoint.
type Checkpoint struct {
	Step      string `json:"step"`
	ID        int64  `json:"id"`
	Kind      string `json:"kind"`
	Status    string `json:"status"`
	Watermark int64  `json:"watermark"`
	Millis    int64  `json:"duration_ms"`
	Ended     string `json:"ended"`
}

// stepRuns returns the step executions of e's instance. A dead manager's
// counters stopped when it did, while its workers may have gone on, so they are
// taken from the ledger; behind says that they could not be.
func (r Reader) stepRuns(ctx context.Context, repository history.History, e history.Execution) (runs []history.Step, behind bool, err error) {
	if runs, err = repository.Steps(ctx, e.Instance); err != nil || !e.Dead() {
		return runs, false, err
	}
	var tallies []ledger.Tally
	targetLedger, unreachable := r.Store.LedgerOf(ctx, e)
	if unreachable == nil {
		tallies, unreachable = targetLedger.Tallies(ctx, e.Token)
	}
	for _, t := range tallies {
		if at := slices.IndexFunc(runs, func(s history.Step) bool { return s.Name == t.Step && s.Execution == t.Epoch }); at >= 0 {
			runs[at].Counts = t.Counts
		}
	}
	return runs, unreachable != nil, nil
}

func total(runs []history.Step, counted func(history.Step) bool) (sum tally.Counts) {
	for _, run := range runs {
		if counted(run) {
			sum = sum.Plus(run.Counts)
		}
	}
	return sum
}

func stepsOf(e history.Execution, runs []history.Step) []Step {
	steps := []Step{}
	for _, run := range runs {
		if run.Execution > e.ID {
			continue
		}
		c := total(runs, func(s history.Step) bool { return s.Name == run.Name })
		step := Step{
			Name: run.Name, Execution: run.Execution, Status: run.Status, Error: run.Message,
			Counts: countsOf(c), Commits: c.Commits, Rollbacks: c.Rollbacks,
		}
		if at := slices.IndexFunc(e.Progress.V.Steps, func(p history.StepProgress) bool { return p.Name == run.Name }); at >= 0 {
			step.Progress = &e.Progress.V.Steps[at]
		}
		if at := slices.IndexFunc(steps, func(s Step) bool { return s.Name == run.Name }); at >= 0 {
			steps[at] = step
		} else {
			steps = append(steps, step)
		}
	}
	return steps
}

func checkpointsOf(ctx context.Context, repository history.History, e history.Execution) ([]Checkpoint, error) {
	stored, err := repository.Checkpoints(ctx, e.ID)
	checkpoints := make([]Checkpoint, len(stored))
	for i, c := range stored {
		checkpoints[i] = Checkpoint{c.Step, c.ID, c.Kind, c.Status, c.Watermark, c.Millis, wallClock(sql.NullTime{Time: c.End, Valid: true})}
	}
	return checkpoints, err
}
