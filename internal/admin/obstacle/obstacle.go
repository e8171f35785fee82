// Package obstacle finds why an execution must not be resumed unless someone names it.
package obstacle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/urlname"
)

// Describe returns the first that a job's execution has, or "". overtaker is as from [Overtaker].
func Describe(job tranche.Job, e history.Execution, overtaker int64) string {
	switch {
	case InPipe(job, e):
		return "it uses standard input or output"
	case len(UnstoredURLs(e)) > 0:
		return "it needs its URL again"
	case overtaker != 0:
		return fmt.Sprintf("it would overwrite what execution %d has written since", overtaker)
	}
	return ""
}

// InPipe reports whether it uses standard input or output.
func InPipe(job tranche.Job, e history.Execution) bool {
	return slices.ContainsFunc(job.Params, func(p tranche.Param) bool {
		return p.Type == tranche.Path && location.NamesStdin(e.Launch.V.Params[p.Name])
	})
}

// UnstoredURLs returns the parameters that have only the name of a URL.
func UnstoredURLs(e history.Execution) (params []string) {
	for name, value := range e.Launch.V.Params {
		if slices.ContainsFunc(strings.Split(value, "\n"), urlname.IsRedacted) {
			params = append(params, name)
		}
	}
	slices.Sort(params)
	return params
}

// Overtaker returns the later execution whose rows a restart of e would overwrite, or
// 0. It is only a hint: the restart checks again, under the table's lock.
func Overtaker(ctx context.Context, s *store.Store, e history.Execution) int64 {
	if targetLedger, err := s.LedgerOf(ctx, e); err == nil {
		if overtaken, _ := targetLedger.Overtaken(ctx, e.Token); overtaken != nil {
			return overtaken.By.Execution
		}
	}
	return 0
}
