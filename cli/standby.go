package cli

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
)

const (
	standbyPoll = 500 * time.Millisecond
	// relaunchPause is the least time between two launches for one orphan.
	relaunchPause          = 5 * time.Second
	maxConcurrentTakeovers = 16
)

// standBy takes over from dead managers until it is signalled.
func (r *restarter) standBy() (err error) {
	if r.repository, err = r.store.History(r.stopping); err != nil {
		return err
	}
	r.releaseHeld() // a standby has no end to wait for
	r.log.Info("standing by for managers that die", "repository", r.store.Repository().Location)
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, maxConcurrentTakeovers)
	launches := map[int64]launchRecord{}
	var reachable atomic.Bool
	var takeovers atomic.Int64
	reachable.Store(true)
	defer r.metrics.AddStandby(func() bool { return reachable.Load() && r.conn.IsConnected() }, takeovers.Load)()
	for ; r.stopping.Err() == nil; wait.Sleep(r.stopping, standbyPoll) {
		orphans, err := r.repository.Orphans(r.stopping, r.maxTakeovers)
		if err != nil && reachable.Load() && r.stopping.Err() == nil {
			r.log.Warn("cannot read the job repository; still trying", "cause", err)
		}
		if reachable.Store(err == nil); err != nil {
			continue
		}
		maps.DeleteFunc(launches, func(id int64, _ launchRecord) bool {
			return !slices.ContainsFunc(orphans, func(e history.Orphan) bool { return e.ID == id })
		})
		for _, e := range orphans {
			tried := launches[e.ID]
			if !r.isOurs(e) || tried.givenUp || time.Since(tried.last) < relaunchPause || len(slots) == cap(slots) {
				continue
			}
			if reason := r.reasonToSkip(e, tried); reason != "" {
				launches[e.ID] = launchRecord{givenUp: true}
				r.log.Error(fmt.Sprintf("leaving execution %d to an operator, as %s; see 'status %[1]d'", e.ID, reason), "job", e.Name)
				continue
			}
			slots <- struct{}{}
			takeovers.Add(1)
			launches[e.ID] = launchRecord{count: tried.count + 1, last: time.Now()}
			r.log.Info(fmt.Sprintf("the manager of execution %d has died; taking over", e.ID), "job", e.Name)
			running.Go(func() {
				defer func() { <-slots }()
				_ = r.resume(e.ID) // it reports its own outcome, and the standby goes on
			})
		}
	}
	return nil
}

// launchRecord bounds the launches that leave no trace in the repository, such
// as those that cannot find the input.
type launchRecord struct {
	count   int
	last    time.Time
	givenUp bool
}

func (r *restarter) isOurs(e history.Orphan) bool {
	return r.reports.CanRun(e.Execution) && e.Launch.V.Params[load.Parent] == "" && r.selects(e.Execution)
}

func (r *restarter) reasonToSkip(e history.Orphan, tried launchRecord) string {
	if e.CrashLooping || tried.count >= r.maxTakeovers {
		return "--max-takeovers is used up"
	}
	return r.reports.NeedsOperator(r.stopping, e.Execution)
}
