package cli

import (
	"errors"
	"maps"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// targetName is what a built-in job's instance calls the target. One database
// can have several addresses, as after a failover, so an unfinished instance
// whose ledger is here keeps the one that it began with.
func (s *session) targetName(l launch, params map[string]string) (string, error) {
	address := s.store.TargetLocation()
	repository, err := s.store.ExistingHistory(s.stopping)
	if errors.Is(err, store.ErrEmpty) {
		return address, nil
	} else if err != nil {
		return "", err
	}
	unfinished, err := repository.Executions(s.stopping, history.Filter{Job: l.job.Name, Unfinished: true})
	if err != nil {
		return "", err
	}
	for _, e := range unfinished {
		if e.Over() || !l.isInstance(params, e.Launch.V) {
			continue
		}
		name := e.Launch.V.Params[jobs.Target]
		if _, err := s.store.LedgerOf(s.stopping, e); err == nil || name == address {
			return name, nil
		} else if !errors.Is(err, errs.ErrRefused) {
			return "", err
		}
	}
	return address, nil
}

// isInstance reports whether the launch is the stored one, the target aside.
func (l launch) isInstance(params map[string]string, stored history.Launch) bool {
	key := func(params map[string]string, runID string) string {
		params = maps.Clone(params)
		delete(params, jobs.Target)
		values, err := param.Bind(graph.Specs(l.job), params)
		if err != nil { // another build stored them
			return ""
		}
		return param.JobKey(values.Entries(runID))
	}
	return key(params, l.runID) == key(stored.Params, stored.RunID)
}
