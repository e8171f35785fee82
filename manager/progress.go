package manager

import (
	"slices"
	"sync"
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
	// Workers counts those that answered the last roll call.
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
	b := &m.stats
	b.mu.Lock()
	defer b.mu.Unlock()
	p := Progress{Instance: b.instance, Execution: b.execution, Workers: len(b.workers)}
	for _, s := range b.steps {
		c := sumOf(b.tallies, s.Name)
		p.Steps = append(p.Steps, StepProgress{
			Name: s.Name, Done: s.Committed, Total: s.Total, Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected(),
			InFlight: s.InFlight, Resent: s.Resent, IgnoredReplies: s.IgnoredReplies, Checkpointed: b.folded[s.Name],
		})
	}
	return p
}

// stats is where an execution's goroutines post what they know.
type stats struct {
	mu                  sync.Mutex
	instance, execution int64
	began               time.Time

	steps   []history.StepProgress
	folded  map[string]time.Time
	workers []wire.Presence
	samples []history.Sample
	tallies []ledger.Tally
	// talliesSet counts the readings of the ledger that steps have posted.
	talliesSet int
}

func (b *stats) begin(instance, execution int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.instance, b.execution, b.began, b.folded = instance, execution, time.Now(), map[string]time.Time{}
}

func (b *stats) setStep(p history.StepProgress, folded time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.folded[p.Name] = folded
	if i := slices.IndexFunc(b.steps, func(s history.StepProgress) bool { return s.Name == p.Name }); i >= 0 {
		b.steps[i] = p
	} else {
		b.steps = append(b.steps, p)
	}
}

func (b *stats) setWorkers(workers []wire.Presence) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.workers = workers
}

func (b *stats) setTallies(tallies []ledger.Tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.talliesSet++
	b.storeTallies(tallies)
}

// refreshTallies posts what read returns, unless a step has posted a reading
// meanwhile, which may be newer and may be its last.
func (b *stats) refreshTallies(read func() ([]ledger.Tally, error)) {
	b.mu.Lock()
	before := b.talliesSet
	b.mu.Unlock()
	tallies, err := read()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil && b.talliesSet == before {
		b.storeTallies(tallies)
	}
}

// mostSamples bounds the throughput trace, which is thinned as it grows.
const maxSamples = 120

func (b *stats) storeTallies(tallies []ledger.Tally) {
	b.tallies = tallies
	sample := history.Sample{Seconds: time.Since(b.began).Round(10 * time.Millisecond).Seconds()}
	for _, t := range tallies {
		if t.Epoch == b.execution {
			sample.Records += t.Records()
		}
	}
	// The newest sample is replaced until it is far enough from the one before.
	if n := len(b.samples); n >= 2 && b.samples[n-1].Seconds-b.samples[n-2].Seconds < sample.Seconds/maxSamples {
		b.samples = b.samples[:n-1]
	}
	if b.samples = append(b.samples, sample); len(b.samples) > maxSamples {
		for i := range maxSamples/2 + 1 {
			b.samples[i] = b.samples[2*i]
		}
		b.samples = b.samples[:maxSamples/2+1]
	}
}

// counts returns the instance's counts for a step, or for all if step is "".
func (b *stats) counts(step string) tally.Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return sumOf(b.tallies, step)
}

func sumOf(tallies []ledger.Tally, step string) (sum tally.Counts) {
	for _, t := range tallies {
		if step == "" || t.Step == step {
			sum = sum.Plus(t.Counts)
		}
	}
	return sum
}

func (b *stats) progress() history.Progress { return b.heartbeat().Progress }

func (b *stats) heartbeat() history.Pulse {
	b.mu.Lock()
	defer b.mu.Unlock()
	return history.Pulse{
		Progress: history.Progress{Steps: slices.Clone(b.steps), Workers: b.workers, Samples: slices.Clone(b.samples)},
		Tallies:  b.tallies,
	}
}
