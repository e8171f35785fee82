package manager

import (
	"container/heap"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/manager/internal/flow"
)

// A fleet is 1,000 workers around the real machine and its real bounds, in simulated time.
// The broker and the database take as much as they are given, so it shows where the
// protocol itself stops.
type fleet struct {
	partition partition.Partition
	window    int
	// A partition takes about work, and one in lateOneIn waits for a dead worker as well.
	work      time.Duration
	lateOneIn int
	length    time.Duration

	machine *flow.Machine
	config  flow.Config
	random  *rand.Rand
	now     time.Duration
	events  events
	// ends holds each partition's end, by its number.
	ends                   []int64
	taken, watermark, idle int
	done                   map[int]bool
	fleetReport
}

type fleetReport struct {
	// busy, byWindow and byDistance share out the workers' time.
	busy, byWindow, byDistance      time.Duration
	partitions, folds, audits       int
	rowsRead, mostRows, mostAudited int
}

const (
	fleetWorkers = 1000
	roundTrip    = time.Millisecond
	// A checkpoint or an audit takes three round trips, and this for each row.
	rowTime    = 5 * time.Microsecond
	redelivery = 5 * time.Second
)

type event struct {
	at time.Duration
	do func()
}

type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) } //nolint:forcetypeassert // only after calls it

func (e *events) Pop() (last any) {
	last, *e = (*e)[len(*e)-1], (*e)[:len(*e)-1]
	return last
}

func (f *fleet) clock() time.Time                     { return time.Unix(1, 0).Add(f.now) }
func (f *fleet) after(delay time.Duration, do func()) { heap.Push(&f.events, event{f.now + delay, do}) }

func (f *fleet) run(t *testing.T) {
	f.config = Tuning{Window: f.window}.withDefaults().flow(!f.partition.Counted())
	f.machine, f.random = flow.New(f.config, f.clock()), rand.New(rand.NewPCG(1, 0))
	f.ends, f.idle, f.done = []int64{0}, fleetWorkers, map[int]bool{}
	for at := time.Duration(0); at <= f.length; at += 100 * time.Millisecond {
		f.after(at, func() {})
	}
	for f.now < f.length {
		next, _ := heap.Pop(&f.events).(event)
		f.account(next.at - f.now)
		f.now = next.at
		next.do()
		f.dispatch()
	}
	require.NoError(t, f.machine.Cause())
}

func (f *fleet) account(passed time.Duration) {
	f.busy += passed * time.Duration(fleetWorkers-f.idle)
	cause := &f.byDistance
	if open := int64(len(f.ends) - 1 - f.partitions); open >= f.config.Window.Chunks || open*f.partition.Bytes >= f.config.Window.Bytes {
		cause = &f.byWindow
	}
	*cause += passed * time.Duration(f.idle)
}

func (f *fleet) dispatch() {
	for f.machine.HasRoom() {
		start := f.ends[len(f.ends)-1]
		f.ends = append(f.ends, start+f.partition.Positions())
		f.machine.Add(f.clock(), loadOf(start, &f.partition))
	}
	for ; f.idle > 0 && f.taken < len(f.ends)-1; f.idle-- {
		f.taken++
		f.start(f.taken)
	}
	ready := f.machine.Ready(f.clock())
	if n := len(ready.Audit); n > 0 {
		f.audits, f.mostAudited = f.audits+1, max(f.mostAudited, n)
		f.after(3*roundTrip+time.Duration(n)*rowTime, func() { f.machine.Audited(f.clock(), flow.Findings{Advanced: f.work > time.Second}) })
	}
	if ready.Fold {
		f.fold()
	}
}

func (f *fleet) start(seq int) {
	took := 2*roundTrip + f.work/2 + time.Duration(f.random.Int64N(int64(f.work)))
	if f.lateOneIn > 0 && seq%f.lateOneIn == f.lateOneIn/10 {
		took += redelivery
	}
	f.after(took, func() {
		f.done[seq], f.idle, f.partitions = true, f.idle+1, f.partitions+1
		f.machine.Committed(f.clock(), int64(seq))
	})
}

func (f *fleet) fold() {
	rows := len(f.done)
	for ; f.done[f.watermark+1]; f.watermark++ {
		delete(f.done, f.watermark+1)
	}
	f.folds, f.rowsRead, f.mostRows = f.folds+1, f.rowsRead+rows, max(f.mostRows, rows)
	f.after(3*roundTrip+time.Duration(rows)*rowTime, func() { f.machine.Folded(f.clock(), f.ends[f.watermark]) })
}

// Run with -v for the figures.
func TestWhatLimitsAThousandWorkers(t *testing.T) {
	t.Parallel()
	const quick, short = 100 * time.Millisecond, 2 * time.Second
	keys := partition.Partition{Records: 10_000, Bytes: 1 << 20}
	file := keys
	file.Reference = []byte("bytes")
	for _, c := range []struct {
		name string
		fleet
		// busy is how many workers are, on average, and limit what holds the others back.
		busy  float64
		limit string
	}{
		{"file", fleet{partition: file, work: quick, length: short}, 16, "window"},
		{"file, window 2000", fleet{partition: file, window: 2000, work: quick, length: short}, 1000, ""},
		{"table", fleet{partition: keys, work: quick, length: short}, 16, "window"},
		{"table, window 2000", fleet{partition: keys, window: 2000, work: quick, length: short}, 1000, ""},
		{"table, window 2000, deaths", fleet{partition: keys, window: 2000, work: quick, lateOneIn: 100_000, length: 5 * short}, 534, "distance"},
		{"table, window 16384, deaths", fleet{partition: keys, window: 16384, work: quick, lateOneIn: 100_000, length: 5 * short}, 813, "distance"},
		{"names", fleet{work: time.Minute, length: 10 * time.Minute}, 512, "window"},
		{"names, window 2000, deaths", fleet{window: 2000, work: time.Minute, lateOneIn: 100, length: 10 * time.Minute}, 1000, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := &c.fleet
			f.run(t)
			workers := func(sum time.Duration) float64 { return float64(sum) / float64(f.length) }
			perSecond := func(n int) float64 { return float64(n) / f.length.Seconds() }
			t.Logf("%.0f workers busy, %.0f held by the window, %.0f by the distance. A second: %.0f partitions, %.1f checkpoints of up to %d rows, %.1f audits of up to %d. Each row is read %.1f times",
				workers(f.busy), workers(f.byWindow), workers(f.byDistance), perSecond(f.partitions), perSecond(f.folds), f.mostRows, perSecond(f.audits), f.mostAudited,
				float64(f.rowsRead)/float64(f.partitions))
			assert.InEpsilon(t, c.busy, workers(f.busy), 0.02)
			assert.Equal(t, c.limit == "window", workers(f.byWindow) > 20)
			assert.Equal(t, c.limit == "distance", workers(f.byDistance) > 20)
			assert.LessOrEqual(t, int64(f.mostRows), f.config.Distance.Chunks)
			assert.Less(t, f.rowsRead, 8*f.partitions, "checkpoints read the same rows again and again")
			assert.LessOrEqual(t, perSecond(f.audits), 1.0)
			assert.GreaterOrEqual(t, f.folds, int(f.length/f.config.CheckpointInterval)-1, "long partitions, too, are checkpointed")
		})
	}
}
