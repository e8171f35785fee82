// Package worker serves jobs: it pulls chunks from NATS, processes and writes
// them, and replies.
//
// Workers hold no state that matters. Any number may join, leave or be killed
// at any time.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/wait"
	"github.com/tranche/tranche/jobrepo"
)

// A puller (pull.go) takes each job's chunks. handle (handle.go) loads their step
// from the ledger, and a task (task.go) tries to commit them with package attempt,
// retries (failure.go) and replies (reply.go).

// Config says which jobs to serve, and where.
type Config struct {
	// Repo names the database to write to, which must be the managers' target.
	// A worker does not use the job tables. Required.
	Repo *jobrepo.Repo
	// NATS is a connection to a server with JetStream. Required. To ride out a
	// restart of the broker it must reconnect without limit.
	NATS *nats.Conn
	// Namespace is the prefix of streams and subjects. The default is "tranche".
	// A suffix such as @hub names the JetStream domain behind a leaf node.
	Namespace string
	// Logger is slog.Default() by default. Records' contents are logged only at
	// the debug level.
	Logger *slog.Logger

	// Jobs is required.
	Jobs []tranche.Job
	// Secrets are the values of the jobs' secret parameters, by name.
	Secrets map[string]string

	// Concurrency is how many chunks are handled at once, apart from those that wait for
	// a retry or the rate limit. The default is twice the number of CPUs, but at least 4
	// and at most 16. With the default, and PostgreSQL on the same machine, large COPYs
	// are also limited to one for each CPU.
	Concurrency int
	// ShutdownTimeout is how long a stop may take: 10 seconds by default.
	ShutdownTimeout time.Duration
}

// Worker serves jobs until it is stopped.
type Worker struct {
	config  Config
	name    string
	log     *slog.Logger
	store   *store.Store
	bus     broker.Bus
	ledger  ledger.Ledger
	started time.Time

	// slots bounds the chunks that are being worked on. An attempt also takes one of
	// attemptSlots, or all of them to run alone.
	slots, attemptSlots *semaphore.Weighted
	// pausedBytes bounds the bytes of the chunks that wait without a slot.
	pausedBytes *semaphore.Weighted
	bulkLimiter sqldb.BulkLimiter
	inFlight    inFlight
	steps       stepCache
	stats       counters
	logLimit    throttle
	busy        sync.WaitGroup

	ran atomic.Bool
	// stopping ends when a stop is asked for.
	stopping context.Context
	stop     context.CancelFunc
	cause    atomic.Pointer[error]
}

// New checks the configuration and the jobs. It touches nothing.
func New(config Config) (*Worker, error) {
	databases := (*store.Store)(config.Repo)
	switch {
	case config.Repo == nil:
		return nil, errs.Usage(errors.New("Config.Repo is required"))
	case len(config.Jobs) == 0:
		return nil, errs.Usage(errors.New("Config.Jobs is required"))
	case config.Concurrency < 0 || config.ShutdownTimeout < 0:
		return nil, errs.Usage(errors.New("the concurrency and the shutdown timeout must not be negative"))
	}
	if err := graph.Check(config.Jobs...); err != nil {
		return nil, databases.Worded(err)
	}
	bus, err := broker.NewBus(config.NATS, config.Namespace)
	if err != nil {
		return nil, err
	}
	var bulkLimiter sqldb.BulkLimiter
	if config.Concurrency == 0 && databases.Target().LocalServer {
		bulkLimiter = sqldb.NewBulkLimiter()
	}
	config.Concurrency = cmp.Or(config.Concurrency, min(max(2*runtime.GOMAXPROCS(0), 4), 16))
	config.ShutdownTimeout = cmp.Or(config.ShutdownTimeout, 10*time.Second)
	host, _ := os.Hostname() // only for people to read
	w := &Worker{
		config: config, store: databases, bus: bus, bulkLimiter: bulkLimiter, name: fmt.Sprintf("%s:%d-%s", host, os.Getpid(), ledger.NewID()[:4]),
		log:   cmp.Or(config.Logger, slog.Default()),
		slots: semaphore.NewWeighted(int64(config.Concurrency)), attemptSlots: semaphore.NewWeighted(int64(config.Concurrency)),
		pausedBytes: semaphore.NewWeighted(maxPausedBytes),
	}
	w.stopping, w.stop = context.WithCancel(context.Background())
	return w, nil
}

// Stop asks the worker to take no more chunks, and to finish those that it has
// within the shutdown timeout. It only signals, so it is safe anywhere, any
// number of times.
func (w *Worker) Stop() { w.stop() }

// fail stops the worker, and keeps the first cause for Run to return.
func (w *Worker) fail(cause error) {
	w.cause.CompareAndSwap(nil, &cause)
	w.stop()
}

// Run serves until Stop is called or ctx ends, and then returns nil; or until
// the worker fails, and then returns the first cause. A worker runs once.
//
// Ending ctx hands the chunks in progress back without finishing them.
func (w *Worker) Run(ctx context.Context) error {
	if w.ran.Swap(true) {
		return errs.Usage(errors.New("a worker runs once; make another with New"))
	}
	working, abort := context.WithCancel(ctx)
	defer abort()
	defer context.AfterFunc(ctx, w.stop)()
	w.started = time.Now()
	var stopAnswering func()
	err := wait.RetryIfFrozen(func() (err error) {
		stopAnswering, err = w.start(working)
		return err
	})
	if err != nil && w.stopping.Err() == nil {
		w.fail(err)
	}

	<-w.stopping.Done()
	w.stats.ready.Store(false)
	closingTime := min(w.config.ShutdownTimeout/4, time.Second)
	defer time.AfterFunc(w.config.ShutdownTimeout-closingTime, abort).Stop()
	w.shutDown(working, stopAnswering)
	if cause := w.cause.Load(); cause != nil {
		return w.store.Worded(*cause)
	}
	return nil
}

func (w *Worker) start(working context.Context) (stopAnswering func(), err error) {
	if err := w.store.CheckLedgerGrants(w.stopping); err != nil {
		return nil, err
	}
	if w.ledger, err = w.store.Ledger(w.stopping); err != nil {
		return nil, err
	}
	pullers := make([]*puller, len(w.config.Jobs))
	for i, job := range w.config.Jobs {
		if pullers[i], err = w.newPuller(job); err != nil {
			return nil, err
		}
	}
	if stopAnswering, err = w.bus.AnswerDiscovery(w.presence); err != nil {
		return stopAnswering, err
	}
	// No chunk is taken while the start can still fail.
	for _, p := range pullers {
		w.busy.Go(func() { p.run(working) })
		p.answerSurveys(working)
	}
	go w.maintain(working)
	w.stats.ready.Store(true)
	return stopAnswering, nil
}

// shutDown waits for the chunks in flight. Once working has ended they return
// promptly, unless they are stuck on a frozen broker, and then they are left.
func (w *Worker) shutDown(working context.Context, stopAnswering func()) {
	const grace = 2 * errs.GracePeriod
	closing, cancel := context.WithCancel(context.WithoutCancel(working))
	defer cancel()
	defer context.AfterFunc(working, func() { time.AfterFunc(grace, cancel) })()
	_ = errs.Call(closing, func() error {
		w.busy.Wait()
		defer w.steps.closeIdle(0)()
		if stopAnswering != nil {
			stopAnswering()
		}
		if w.bus.Connected() {
			_ = w.bus.Flush(closing) // acknowledgements that are lost only cost a redelivery
		}
		return nil
	})
}

// maintain extends the deadlines of the chunks in flight, and closes idle steps.
func (w *Worker) maintain(working context.Context) {
	const stepIdleTime = time.Minute
	for wait.Sleep(working, 100*time.Millisecond) {
		w.inFlight.extend(time.Now())
		w.steps.closeIdle(stepIdleTime)
	}
}
