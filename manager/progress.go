package manager

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/store/history"
)

// Progress is a running manager's state, for progress bars and metrics.
type Progress struct {
	// Instance and Execution are 0 until the lease is taken.
	Instance, Execution int64
	// Workers counts those that answered the last discovery request.
	Workers int
	// Steps are the chunk steps that this execution has begun.
	Steps []StepProgress
}

// StepProgress is the state of one chunk step.
type StepProgress struct {
	Name string
	// Done counts the instance's committed records. Total is the size of the
	// input: an estimate until it has all been read, or 0 if there is none.
	Done, Total int64
	// Written, Filtered and Rejected add up to Done, a second or so later.
	Written, Filtered, Rejected int64
	// InFlight counts open chunks, and Resent those that were published again.
	InFlight int
	Resent   int64
	// IgnoredReplies counts replies that were late, repeated or not understood.
	IgnoredReplies int64
	// Checkpointed is when the watermark last moved, or the zero time.
	Checkpointed time.Time
}

// Progress returns the state of the execution. Any goroutine may call it.
func (m *Manager) Progress() Progress {
	st := &m.stats
	st.mu.Lock()
	defer st.mu.Unlock()
	p := Progress{Instance: st.instance, Execution: st.execution, Workers: len(st.workers)}
	for _, s := range st.steps {
		c := sumOf(st.tallies, s.Name)
		p.Steps = append(p.Steps, StepProgress{
			Name: s.Name, Done: s.Committed, Total: s.Total, Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected(),
			InFlight: s.InFlight, Resent: s.Resent, IgnoredReplies: s.IgnoredReplies, Checkpointed: st.folded[s.Name],
		})
	}
	return p
}

// stats is the progress that an execution's goroutines share.
type stats struct {
	mu                  sync.Mutex
	instance, execution int64
	began               time.Time

	steps   []history.StepProgress
	folded  map[string]time.Time
	workers []wire.Presence
	samples []history.Sample
	tallies []ledger.Tally
	// readings numbers those of the ledger as they begin, and storedReading is that of tallies.
	readings      atomic.Int64
	storedReading int64
}

func (st *stats) begin(instance, execution int64) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.instance, st.execution, st.began, st.folded = instance, execution, time.Now(), map[string]time.Time{}
	st.steps, st.samples = nil, nil // of this launch's earlier execution
}

func (st *stats) setStep(p history.StepProgress, folded time.Time) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.folded[p.Name] = folded
	if i := slices.IndexFunc(st.steps, func(s history.StepProgress) bool { return s.Name == p.Name }); i >= 0 {
		st.steps[i] = p
	} else {
		st.steps = append(st.steps, p)
	}
}

// showWaiting sets what a step is waiting for, until restore is called. A task step
// is listed only until then.
func (st *stats) showWaiting(step, waiting string) (restore func()) {
	named := func(p history.StepProgress) bool { return p.Name == step }
	st.mu.Lock()
	defer st.mu.Unlock()
	listed := slices.ContainsFunc(st.steps, named)
	if !listed {
		st.steps = append(st.steps, history.StepProgress{Name: step})
	}
	st.steps[slices.IndexFunc(st.steps, named)].Waiting = waiting
	return func() {
		st.mu.Lock()
		defer st.mu.Unlock()
		if listed {
			st.steps[slices.IndexFunc(st.steps, named)].Waiting = ""
		} else {
			st.steps = slices.DeleteFunc(st.steps, named)
		}
	}
}

func (st *stats) setWorkers(workers []wire.Presence) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.workers = workers
}

// refreshTallies stores what read returns, unless a reading that began later has been
// stored meanwhile, which may be some step's last.
func (st *stats) refreshTallies(read func() ([]ledger.Tally, error)) ([]ledger.Tally, error) {
	reading := st.readings.Add(1)
	tallies, err := read()
	st.mu.Lock()
	defer st.mu.Unlock()
	if err == nil && reading > st.storedReading {
		st.storedReading = reading
		st.storeTallies(tallies)
	}
	return tallies, err
}

// maxSamples bounds the throughput trace, which is thinned as it grows.
const maxSamples = 120

func (st *stats) storeTallies(tallies []ledger.Tally) {
	st.tallies = tallies
	sample := history.Sample{Seconds: time.Since(st.began).Round(10 * time.Millisecond).Seconds()}
	for _, t := range tallies {
		if t.Epoch == st.execution {
			sample.Records += t.Records()
		}
	}
	// The newest sample is replaced until it is far enough from the one before.
	if n := len(st.samples); n >= 2 && st.samples[n-1].Seconds-st.samples[n-2].Seconds < sample.Seconds/maxSamples {
		st.samples = st.samples[:n-1]
	}
	if st.samples = append(st.samples, sample); len(st.samples) > maxSamples {
		for i := range maxSamples/2 + 1 {
			st.samples[i] = st.samples[2*i]
		}
		st.samples = st.samples[:maxSamples/2+1]
	}
}

// counts returns the instance's counts for a step, or for all if step is "".
func (st *stats) counts(step string) tally.Counts {
	st.mu.Lock()
	defer st.mu.Unlock()
	return sumOf(st.tallies, step)
}

func sumOf(tallies []ledger.Tally, step string) (sum tally.Counts) {
	for _, t := range tallies {
		if step == "" || t.Step == step {
			sum = sum.Plus(t.Counts)
		}
	}
	return sum
}

func (st *stats) progress() history.Progress { return st.heartbeat().Progress }

func (st *stats) heartbeat() history.Heartbeat {
	st.mu.Lock()
	defer st.mu.Unlock()
	return history.Heartbeat{
		Progress: history.Progress{Steps: slices.Clone(st.steps), Workers: st.workers, Samples: slices.Clone(st.samples)},
		Tallies:  st.tallies,
	}
}
