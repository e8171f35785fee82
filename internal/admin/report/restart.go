package report

import (
	"context"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/admin/obstacle"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/store/history"
)

// Job returns the zero job if this program has none of that name.
func (r Reader) Job(name string) tranche.Job {
	if at := slices.IndexFunc(r.Jobs, func(job tranche.Job) bool { return job.Name == name }); at >= 0 {
		return r.Jobs[at]
	}
	return tranche.Job{}
}

// CanRun reports whether this program has an execution's job, or can read it from its file.
func (r Reader) CanRun(e history.Execution) bool {
	return r.Job(e.Job).Name != "" || e.Launch.V.Version == jobs.FileVersion && slices.ContainsFunc(r.Jobs, jobs.Is)
}

// NeedsOperator says why an execution must not be resumed unless someone names it,
// or returns "".
func (r Reader) NeedsOperator(ctx context.Context, e history.Execution) string {
	return obstacle.Describe(r.Job(e.Job), e, r.overtaker(ctx, e))
}

// overtaker is [obstacle.Overtaker], with what is known of the built-in jobs.
func (r Reader) overtaker(ctx context.Context, e history.Execution) int64 {
	if later := obstacle.Overtaker(ctx, r.Store, e); later != 0 {
		return later
	}
	// The ledger has no table for a load that failed before it was prepared.
	params := e.Launch.V.Params
	if mode := params["mode"]; !jobs.Is(r.Job(e.Job)) || mode == "" || mode == "append" {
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
