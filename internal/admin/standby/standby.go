// Package standby takes over from managers that die. Any number may stand by at once, as
// only one can get an instance's lease.
package standby

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
)

// DefaultTakeovers is the usual [Standby.MaxTakeovers].
const DefaultTakeovers = 3

const (
	poll = 500 * time.Millisecond
	// relaunchPause is the least time between two launches for one orphan.
	relaunchPause          = 5 * time.Second
	maxConcurrentTakeovers = 16
)

// Standby watches one repository.
type Standby struct {
	Store *store.Store
	Log   *slog.Logger
	// MaxTakeovers is how often in a row one instance is taken over.
	MaxTakeovers int
	// Selects reports whether an execution is for this process to take over.
	Selects func(history.Execution) bool
	// NeedsOperator says why one must be left all the same, or returns "".
	NeedsOperator func(context.Context, history.Execution) string
	// Resume runs the next execution with launchopts.Options.Standby, and reports its outcome.
	Resume func(dead history.Execution)

	reachable atomic.Bool
	takeovers atomic.Int64
}

// Reachable reports whether the repository answered the last look.
func (s *Standby) Reachable() bool { return s.reachable.Load() }

// Takeovers counts the calls of Resume.
func (s *Standby) Takeovers() int64 { return s.takeovers.Load() }

// Run watches until ctx ends, and then waits for the calls of Resume.
func (s *Standby) Run(ctx context.Context, repository history.History) {
	s.reachable.Store(true)
	s.Log.Info("standing by for managers that die", "repository", repository.DB.Location)
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, maxConcurrentTakeovers)
	launches := map[int64]launchRecord{}
	for ; ctx.Err() == nil; wait.Sleep(ctx, poll) {
		orphans, err := repository.Orphans(ctx, s.MaxTakeovers)
		if err != nil && s.reachable.Load() && ctx.Err() == nil {
			s.Log.Warn("cannot read the job repository; still trying", "cause", err)
		}
		if s.reachable.Store(err == nil); err != nil {
			continue
		}
		maps.DeleteFunc(launches, func(id int64, _ launchRecord) bool {
			return !slices.ContainsFunc(orphans, func(e history.Orphan) bool { return e.ID == id })
		})
		for _, e := range orphans {
			tried := launches[e.ID]
			if !s.isOurs(e.Execution) || tried.givenUp || time.Since(tried.last) < relaunchPause || len(slots) == cap(slots) {
				continue
			}
			if reason := s.reasonToSkip(ctx, e, tried); reason != "" {
				launches[e.ID] = launchRecord{givenUp: true}
				see := errs.Setting{Flag: fmt.Sprintf("'status %d'", e.ID), Field: "Repo.Execution"}
				s.Log.Error(fmt.Sprintf("leaving execution %d to an operator, as %s; see %s", e.ID, reason, s.Store.Say(see)), "job", e.Name)
				continue
			}
			slots <- struct{}{}
			s.takeovers.Add(1)
			launches[e.ID] = launchRecord{count: tried.count + 1, last: time.Now()}
			s.Log.Info(fmt.Sprintf("the manager of execution %d has died; taking over", e.ID), "job", e.Name)
			running.Go(func() {
				defer func() { <-slots }()
				s.Resume(e.Execution)
			})
		}
	}
}

// launchRecord bounds the launches that leave no trace in the repository, such
// as those that cannot find the input.
type launchRecord struct {
	count   int
	last    time.Time
	givenUp bool
}

func (s *Standby) isOurs(e history.Execution) bool {
	return e.Launch.V.Params[history.ParentParam] == "" && s.Selects(e)
}

func (s *Standby) reasonToSkip(ctx context.Context, e history.Orphan, tried launchRecord) string {
	if e.CrashLooping || tried.count >= s.MaxTakeovers {
		return s.Store.Say(errs.Setting{Flag: "--max-takeovers is used up", Field: fmt.Sprintf("%d takeovers in a row have not helped", s.MaxTakeovers)})
	}
	return s.NeedsOperator(ctx, e.Execution)
}
