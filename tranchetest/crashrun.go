package tranchetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
)

// A process simulates a manager's or a worker's, with connections of its own.
type process struct {
	config manager.Config
	level  slog.Level
	cancel context.CancelFunc
	dead   atomic.Bool
	// ended is closed when its Run has returned err.
	ended chan struct{}
	err   error
}

// Level implements slog.Leveler. A dead process logs nothing.
func (p *process) Level() slog.Level {
	if p.dead.Load() {
		return math.MaxInt
	}
	return p.level
}

var errDead = errors.New("killed by tranchetest")

// kill cuts the connections first, so that the process can record nothing of
// its end. Cancelling it then rolls back what it has open, as a server would.
func (p *process) kill() {
	if p.dead.Swap(true) {
		return
	}
	p.config.NATS.Close()
	_ = p.config.Repo.Close() // a crash loses whatever is in progress
	p.cancel()
}

// A crashRun runs a job to its end, through some crashes.
type crashRun struct {
	t   testing.TB
	rig *Rig
	// clean is the coverage of the clean run, or nil if this is that run.
	clean coverage
	// changes wakes run when a process has died or ended.
	changes chan struct{}

	mu                sync.Mutex
	manager           *process
	workers           []*process
	pending, injected []crash
	reached           coverage
	// passed counts the records of partitions that have been at each site.
	passed map[site]int64
}

func newCrashRun(t testing.TB, rig *Rig, crashes []crash, clean coverage) *crashRun {
	return &crashRun{
		t: t, rig: rig, clean: clean, changes: make(chan struct{}, 1),
		workers: make([]*process, rig.workers), pending: slices.Clone(crashes), reached: coverage{}, passed: map[site]int64{},
	}
}

// reach is called by process p at each site. It fails if p is dead afterwards.
func (r *crashRun) reach(p *process, at site, position int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reached[at] = max(r.reached[at], position)
	due := slices.IndexFunc(r.pending, func(c crash) bool { return c.site == at && c.position <= position })
	if due >= 0 && !p.dead.Load() {
		r.inject(r.pending[due], p)
		r.pending = slices.Delete(r.pending, due, due+1)
	}
	if p.dead.Load() {
		return errDead
	}
	return nil
}

// count returns the number, from 0, of the last of some more records at a site.
func (r *crashRun) count(at site, records int) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.passed[at] += int64(records)
	return r.passed[at] - 1
}

// inject takes for the worker the one that is at the site, or at a manager's site the first.
func (r *crashRun) inject(c crash, at *process) {
	r.injected = append(r.injected, c)
	if c.victims&theManager != 0 {
		r.manager.kill()
	}
	if c.victims&theWorker != 0 {
		r.workers[max(slices.Index(r.workers, at), 0)].kill()
	}
	r.wake()
}

func (r *crashRun) wake() {
	select {
	case r.changes <- struct{}{}:
	default:
	}
}

func (r *crashRun) reachedSites() coverage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.reached)
}

// injectedSoFar returns the crashes so far, the likeliest cause of a problem first.
func (r *crashRun) injectedSoFar() []crash {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(r.injected), func(a, b crash) int { return cmp.Compare(a.moment, b.moment) })
}

// run replaces whoever dies, until a manager lives to its end.
func (r *crashRun) run() error {
	r.t.Helper()
	for i := range r.workers {
		r.startWorker(i)
	}
	r.startManager()
	defer func() {
		for _, w := range r.workers {
			w.kill()
			<-w.ended
		}
		r.manager.kill()
	}()
	for {
		gone := slices.IndexFunc(r.workers, func(w *process) bool { return hasEnded(w) || w.dead.Load() })
		switch {
		case gone >= 0 && r.workers[gone].dead.Load():
			<-r.workers[gone].ended
			must(r.t, r.redeliver())
			r.startWorker(gone)
		case r.manager.dead.Load():
			must(r.t, r.expireLease())
			r.startManager()
		case hasEnded(r.manager) && !r.manager.dead.Load():
			if r.clean != nil && errors.Is(r.manager.err, manager.ErrComplete) {
				return nil // the one before died with its last commit under way
			}
			if !errors.Is(r.manager.err, manager.ErrRunning) {
				return r.manager.err
			}
			r.manager.kill() // it saw the last heartbeat of the one before
		case gone >= 0:
			return errors.Join(errors.New("the worker stopped by itself"), r.workers[gone].err)
		default:
			<-r.changes
		}
	}
}

func hasEnded(p *process) bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (r *crashRun) startManager() {
	r.t.Helper()
	r.start(&r.manager, func(ctx context.Context, config manager.Config) error {
		m, err := manager.New(config)
		if err == nil {
			_, err = m.Run(ctx)
		}
		return err
	})
}

func (r *crashRun) startWorker(i int) {
	r.t.Helper()
	r.start(&r.workers[i], func(ctx context.Context, config manager.Config) error {
		w, err := workerFor(config)
		if err != nil {
			return err
		}
		return w.Run(ctx)
	})
}

func (r *crashRun) start(role **process, run func(context.Context, manager.Config) error) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	p := &process{config: r.rig.Launch, level: r.rig.level, cancel: cancel, ended: make(chan struct{})}
	c := &p.config
	c.Job, c.Logger = injector{crashRun: r, in: p}.job(c.Job), testLogger(r.t, p)
	c.Tuning.CheckpointInterval = cmp.Or(c.Tuning.CheckpointInterval, 25*time.Millisecond)
	var err error
	c.Repo, err = jobrepo.Open(ctx, r.rig.repo)
	must(r.t, err)
	c.NATS, err = r.rig.broker.Connect()
	must(r.t, err)
	r.mu.Lock()
	*role = p
	r.mu.Unlock()
	go func() {
		defer r.wake()
		defer close(p.ended)
		p.err = run(ctx, p.config)
	}()
	// A dead manager spends a few seconds trying to reach its database.
	r.t.Cleanup(func() { p.kill(); <-p.ended })
}

// expireLease saves the wait for a dead manager's lease to run out.
func (r *crashRun) expireLease() error {
	return sqldb.Retry(r.t.Context(), func() error {
		return r.rig.db.Write(r.t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			return tx.Run(ctx, `UPDATE meta.tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL`)
		})
	})
}

// redeliver saves the wait for the broker to give up on a dead worker: the next
// worker makes a new consumer, which gets all that was not acknowledged.
func (r *crashRun) redeliver() error {
	js, err := jetstream.New(r.rig.Launch.NATS)
	if err != nil {
		return err
	}
	streams := js.StreamNames(r.t.Context())
	for stream := range streams.Name() {
		if err := js.DeleteConsumer(r.t.Context(), stream, broker.ConsumerName); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return fmt.Errorf("cannot release a dead worker's chunks: %w", err)
		}
	}
	return streams.Err()
}
