package report

import (
	"context"
	"database/sql"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/inspect"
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
	return runs, !inspect.Recount(ctx, r.Store, e, runs), nil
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
	for _, run := range inspect.LastRuns(runs, e.ID) {
		steps = append(steps, Step{
			Name: run.Name, Execution: run.Execution, Status: run.Status, Error: run.Message,
			Counts: countsOf(run.Counts), Commits: run.Commits, Rollbacks: run.Rollbacks, Progress: e.Progress.V.Step(run.Name),
		})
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
