package manager

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
)

// startHeartbeat starts the execution's periodic tasks. Each has its own goroutine,
// so that a slow target or broker cannot delay the lease's renewal.
func (e *execution) startHeartbeat() (stop func()) {
	ctx, cancel := context.WithCancel(e.signals.closing)
	var running sync.WaitGroup
	every := func(first, interval time.Duration, task func(context.Context)) {
		running.Go(func() {
			for pause := first; wait.Sleep(ctx, pause); pause = interval {
				task(ctx)
			}
		})
	}
	renewal := min(time.Second, e.tuning.Lease/4)
	every(renewal, renewal, e.renewLease)
	every(renewal, renewal, e.renewTables)
	every(time.Second/2, time.Second, e.refreshCounts)
	every(time.Second/4, time.Second, e.discoverWorkers)
	return func() {
		cancel()
		_ = errs.Call(ctx, func() error { running.Wait(); return nil })
	}
}

// renewLease also stores the progress and picks up requests to stop. A failure is
// not fatal: the fence, not the lease, is what keeps two managers apart.
func (e *execution) renewLease(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, max(e.tuning.Lease/2, time.Second))
	defer cancel()
	heartbeat := e.stats.heartbeat()
	heartbeat.Stopping = errors.Is(e.signals.interruption(), ErrStopped)
	heartbeat.StopRequested = e.stopRequested.Load() // after Stopping, as it is set before
	switch request, err := e.run.Renew(ctx, heartbeat); {
	case errors.Is(err, history.ErrLeaseLost):
		e.signals.fail(err)
	case err != nil:
		e.log.Debug("cannot renew the lease", "cause", err)
	case request == history.StopNow:
		e.signals.abort(nil)
	case request == history.Savepoint && !heartbeat.Stopping: // or it only hears its own status
		e.stopOnRequest()
	}
}

func (e *execution) refreshCounts(ctx context.Context) {
	_, _ = e.stats.refreshTallies(func() ([]ledger.Tally, error) { return e.ledger.Tallies(ctx, e.run.Token) }) // the next will do
}

func (e *execution) discoverWorkers(ctx context.Context) {
	workers, _ := e.bus.Discover(ctx) // without a broker, nobody answers
	if ctx.Err() != nil {
		return
	}
	e.stats.setWorkers(slices.DeleteFunc(workers, func(w wire.Presence) bool { return !e.queues.servedBy(w.Jobs) }))
}
