package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/urlname"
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
	if r.isInPipe(e) {
		return "it uses standard input or output"
	}
	if len(unstoredURLs(e)) > 0 {
		return "it needs its URL again"
	}
	if later := r.overtaker(ctx, e); later != 0 {
		return fmt.Sprintf("it would overwrite what execution %d has written since", later)
	}
	return ""
}

func (r Reader) isInPipe(e history.Execution) bool {
	return slices.ContainsFunc(r.Job(e.Job).Params, func(p tranche.Param) bool {
		return p.Type == tranche.Path && location.NamesStdin(e.Launch.V.Params[p.Name])
	})
}

// unstoredURLs returns the parameters that have only the name of a URL.
func unstoredURLs(e history.Execution) (params []string) {
	for name, value := range e.Launch.V.Params {
		if slices.ContainsFunc(strings.Split(value, "\n"), urlname.IsRedacted) {
			params = append(params, name)
		}
	}
	slices.Sort(params)
	return params
}

// overtaker returns the later execution whose rows a restart of e would overwrite, or
// 0. It is only a hint: the restart checks again, under the table's lock.
func (r Reader) overtaker(ctx context.Context, e history.Execution) int64 {
	if targetLedger, err := r.Store.LedgerOf(ctx, e); err == nil {
		if overtaken, _ := targetLedger.Overtaken(ctx, e.Token); overtaken != nil {
			return overtaken.By.Execution
		}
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
