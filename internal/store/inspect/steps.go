// Package inspect reads what takes both the job repository and the ledger: an
// instance's counts, and its rejects.
package inspect

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// Recount gives the step executions of e's instance the counts that the ledger has
// now. It reports whether it could.
func Recount(ctx context.Context, s *store.Store, e history.Execution, runs []history.Step) bool {
	targetLedger, err := s.ReadLedgerOf(ctx, e)
	if err != nil {
		return false
	}
	tallies, err := targetLedger.Tallies(ctx, e.Token)
	for _, t := range tallies {
		if at := slices.IndexFunc(runs, func(s history.Step) bool { return s.Name == t.Step && s.Execution == t.Epoch }); at >= 0 {
			runs[at].Counts = t.Counts
		}
	}
	return err == nil
}

// LastRuns returns each step's last run up to an execution, with the counts of all its runs.
func LastRuns(runs []history.Step, execution int64) (last []history.Step) {
	totals, places := map[string]tally.Counts{}, map[string]int{}
	for _, run := range runs {
		totals[run.Name] = totals[run.Name].Plus(run.Counts)
		switch at, seen := places[run.Name]; {
		case run.Execution > execution:
		case seen:
			last[at] = run
		default:
			places[run.Name], last = len(last), append(last, run)
		}
	}
	for i := range last {
		last[i].Counts = totals[last[i].Name]
	}
	return last
}
