// Package manager runs a job from the sending side: it reads the input,
// publishes chunks for workers, and records the execution.
//
// Launching and restarting are the same. A manager whose job and parameters
// match an unfinished instance resumes it.
package manager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// An execution (launch.go) takes the lease, fences every step (takeover.go) and
// walks the job's graph (walk.go). For a chunk step, a planner (plan.go) opens it
// and passes on the chunks that package intake cuts, and a driver (driver.go)
// publishes them as package flow decides.

// Errors from Run match one of these, unless the job simply failed.
var (
	// ErrUsage means that the configuration, job or parameters are wrong.
	ErrUsage = errs.ErrUsage
	// ErrRefused means that going on would be unsafe, and nothing was written.
	ErrRefused = errs.ErrRefused
	// ErrStopped means that the execution was stopped, and can be resumed.
	ErrStopped = errs.ErrStopped
	// ErrRunning means that another manager is running the instance.
	ErrRunning = errs.ErrRunning
	// ErrComplete means that the instance was already complete.
	ErrComplete = errs.ErrComplete
)

// Manager runs one execution of a job.
type Manager struct {
	launchOptions

	config Config
	store  *store.Store
	bus    broker.Bus
	params param.Values
	root   graph.Node
	stats  stats

	ran  atomic.Bool
	stop stopSwitch

	// firstID has the id that Start returns, and is closed if the run ends without one.
	firstID chan int64
	// ended is closed once result and err are set.
	ended  chan struct{}
	result Result
	err    error
}

// launchOptions keeps the embedded field unexported.
type launchOptions = launchopts.Holder

// New checks the configuration, the job and its parameters. It touches nothing.
func New(config Config) (*Manager, error) {
	if config.Repo == nil {
		return nil, errs.Usage(errors.New("Config.Repo is required"))
	}
	m, err := newManager(config)
	return m, (*store.Store)(config.Repo).Worded(err)
}

func newManager(config Config) (*Manager, error) {
	if err := history.Tuning(config.Tuning).Validate(); err != nil {
		return nil, err
	}
	if err := graph.Check(config.Job); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	m := &Manager{config: config, store: (*store.Store)(config.Repo), firstID: make(chan int64, 1), ended: make(chan struct{})}
	var err error
	if m.bus, err = broker.NewBus(config.NATS, config.Namespace); err != nil {
		return nil, err
	}
	if m.params, err = param.Bind(graph.Specs(config.Job), config.Params); err != nil {
		return nil, err
	}
	if m.root, err = graph.Build(config.Job, m.params); err != nil {
		return nil, err
	}
	return m, nil
}

// Result is how an execution ended. Its counts are in input records and cover
// the whole instance; Read is the sum of the other three.
type Result struct {
	Job      string `json:"job"`
	Instance int64  `json:"instance"`
	// Execution is the one that ran, or else the one that stood in the way, or 0.
	Execution int64 `json:"execution"`
	// Status is that execution's. It is FAILED, with no counts, if there is none or
	// if the launch was refused on account of it.
	Status string `json:"status"`

	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
}

func (r *Result) setCounts(c tally.Counts) {
	r.Read, r.Written, r.Filtered, r.Rejected = c.Records(), c.Written, c.Filtered, c.Rejected()
}

// Run runs the job to its end, and returns nil if it completed. The result is
// filled in either way. A manager runs once.
//
// Ending ctx stops the execution without waiting for the chunks in flight.
//
// An error of a processor or writer matches errors.Is and errors.As if its worker
// is in this process. From any other, only its text arrives.
func (m *Manager) Run(ctx context.Context) (Result, error) {
	if m.ran.Swap(true) {
		return m.notLaunched(), errRunsOnce
	}
	m.runToEnd(ctx)
	return m.Wait()
}

// Start is Run in the background. It returns the execution's id as soon as there is one.
// If the launch is refused before that, it returns Run's error, with the id of any
// execution that stands in the way. It may first have to wait out a dead manager's lease.
//
// ctx bounds only that wait, so it may be a request's: the run keeps its values, and
// goes on until it ends or [Manager.Stop] is called.
//
// If a crash of the database loses a step's staged rows, the manager follows the failed
// execution with another of the same instance. Wait returns the last.
func (m *Manager) Start(ctx context.Context) (execution int64, err error) {
	if m.ran.Swap(true) {
		return 0, errRunsOnce
	}
	running, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	go func() {
		defer cancel(nil)
		m.runToEnd(running)
	}()
	id, exists := <-m.firstID
	if detach() && exists {
		return id, nil
	}
	result, err := m.Wait()
	return result.Execution, err
}

// Wait waits for the run that Start began to end, and returns what Run would have. Any
// number of goroutines may call it, or none.
func (m *Manager) Wait() (Result, error) {
	if !m.ran.Load() {
		return m.notLaunched(), errs.Usage(errors.New("the manager has not been started; call Start before Wait"))
	}
	<-m.ended
	return m.result, m.err
}

var errRunsOnce = errs.Usage(errors.New("a manager runs once; make another with New"))

func (m *Manager) notLaunched() Result { return Result{Job: m.name(), Status: string(history.Failed)} }

// settleID lets Start return. Only the first call matters.
func (m *Manager) settleID(execution int64) {
	select {
	case m.firstID <- execution:
	default:
	}
}

func (m *Manager) runToEnd(ctx context.Context) {
	defer close(m.ended)
	defer close(m.firstID)
	result := m.notLaunched()
	err := newExecution(ctx, m, m.config.Resume).launch(&result)
	if errors.Is(err, errInputUnread) {
		result = m.notLaunched()
		second := newExecution(ctx, m, m.config.Resume)
		second.isFollowUp = true
		err = second.launch(&result)
	}
	err = m.restageIfLost(ctx, &result, err)
	m.result, m.err = result, m.store.Worded(err)
}

// name is what people see the job called.
func (m *Manager) name() string {
	return cmp.Or(launchopts.Get(&m.launchOptions).Name, m.config.Job.Name)
}

// Stop asks for a savepoint: the manager stops reading, lets the chunks in
// flight finish within the shutdown timeout, and ends the execution as STOPPED.
// Stop only signals, so it is safe anywhere, any number of times.
func (m *Manager) Stop() { m.stop.request() }
