package report

import (
	"context"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/store/history"
)

// Overtaker returns the later execution whose rows a restart of e would spoil, or
// 0. It goes by what it can read; the restart itself has the last word.
func (r Reader) Overtaker(ctx context.Context, e history.Execution) int64 {
	if book, err := r.Store.LedgerOf(ctx, e); err == nil {
		if overtaken, _ := book.Overtaken(ctx, e.Token); overtaken != nil {
			return overtaken.By.Execution
		}
	}
	// The ledger has no table for a load that failed before it was prepared.
	params := e.Launch.V.Params
	isBuiltin := slices.ContainsFunc(r.Jobs, func(job tranche.Job) bool { return job.Name == e.Job && jobs.Is(job) })
	if mode := params["mode"]; !isBuiltin || mode == "" || mode == "append" {
		return 0
	}
	repository := history.History{DB: r.Store.Repository()}
	completed, _ := repository.Executions(ctx, history.Filter{Job: e.Job, Status: history.Completed})
	for _, later := range completed {
		if later.Instance > e.Instance && SameTable(later.Launch.V.Params, params) {
			return later.ID
		}
	}
	return 0
}

// SameTable reports whether two launches of a built-in job name one table.
func SameTable(a, b map[string]string) bool {
	return strings.EqualFold(a["table"], b["table"]) && a[jobs.Target] == b[jobs.Target]
}
