package tranchetest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// A moment is a kind of point at which to crash.
type moment int

// Those that are likeliest to show a job's fault come first, as suspects are
// tried in this order.
const (
	afterExternalWrite moment = iota
	afterWrite
	afterTask
	afterPrepare
	afterCheckpoint
	afterFinish
	beforeChunk
	afterCommit
	whileReading
	inPartition
	afterStep
)

func (m moment) String() string {
	return [...]string{
		afterExternalWrite: "after an external write, before it was recorded",
		afterWrite:         "after a chunk's write, before its commit",
		afterTask:          "after the task, before its commit",
		afterPrepare:       "after Prepare, before its commit",
		afterCheckpoint:    "after Checkpoint, before its commit",
		afterFinish:        "after Finish, before its commit",
		beforeChunk:        "before a chunk",
		afterCommit:        "after a chunk's commit, before its reply",
		whileReading:       "while reading",
		inPartition:        "while a partition was being read",
		afterStep:          "at the end",
	}[m]
}

func (m moment) onWorker() bool {
	return m == beforeChunk || m == afterWrite || m == afterExternalWrite || m == afterCommit || m == inPartition
}

func (m moment) advice() string {
	switch m {
	case afterExternalWrite:
		return "The writer is not idempotent, or else the processor is not: an external writer gets each item at least once. " +
			"Send Batch.Key, so that the receiver can drop repeats."
	case afterWrite, beforeChunk, afterCommit:
		return "The writer or the processor is not idempotent, or it keeps state in memory: only what goes through Batch.Tx happens exactly once."
	case afterTask:
		return "The task is not idempotent: what it does outside its transaction must be safe to repeat."
	case afterPrepare, afterCheckpoint, afterFinish:
		return "One of the writer's optional methods is not idempotent: what it does outside Control.Tx must be safe to repeat."
	default:
		return "The job does not survive a restart. Look for state that is kept in memory rather than in a chunk.Value, " +
			"a reader whose order is not stable, or a hook or RunAgain step that is not safe to repeat."
	}
}

// A site is a moment in one step.
type site struct {
	step   string
	moment moment
}

// coverage has the sites that a run reached, and the furthest record at each.
type coverage map[site]int64

// victims says who dies.
type victims int

const (
	theWorker victims = 1 << iota
	theManager
	both = theWorker | theManager
)

// A crash happens once, when its site is reached with this record or a later one.
type crash struct {
	site
	position int64
	victims  victims
}

func (c crash) String() string {
	who := [...]string{theWorker: "the worker", theManager: "the manager", both: "the manager and the worker"}[c.victims]
	text := fmt.Sprintf("in step %q, %s died %s", c.step, who, c.moment)
	if c.moment.onWorker() || c.moment == whileReading {
		text += fmt.Sprintf(", near record %d", c.position+1)
	}
	return text
}

// schedules returns the crashes of three runs. Each has one at every site, and
// together they try each choice of victims there.
func (c coverage) schedules(seed uint64) (runs [3][]crash) {
	random := rand.New(rand.NewPCG(seed, 0))
	sites := slices.SortedFunc(maps.Keys(c), func(a, b site) int { return cmp.Or(cmp.Compare(a.moment, b.moment), cmp.Compare(a.step, b.step)) })
	for _, at := range sites {
		choices := []victims{theManager, both, theManager}
		if at.moment.onWorker() {
			choices[0] = theWorker
		}
		for run, choice := range random.Perm(len(runs)) {
			runs[run] = append(runs[run], crash{at, random.Int64N(c[at] + 1), choices[choice]})
		}
	}
	return runs
}
