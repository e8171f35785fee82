package nights

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) chance(percent int) bool   { return d.IntN(100) < percent }
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }
func pick[T any](d dice, from []T) T     { return from[d.IntN(len(from))] }

// A scenario is all that a seed decides.
type scenario struct {
	seed   uint64
	table  table
	nights []night
}

// A night is one delivery, and what befalls its load.
type night struct {
	// seed is for choices that depend on what the folder holds by then.
	seed uint64
	// first and second are new records for the delivery, and extra for a file to grow by.
	first, second, extra []record
	// request lacks the files, which the delivery names.
	request request

	prelude  *event // before the delivery
	delivery *delivery
	mishap   *mishap // during the first command
	moment   moment
	setback  *event // after the first failure
	reaction reaction
}

// A moment is a delay after some share of the input is committed, or after the
// start of the process if the share is negative.
type moment struct {
	percent int
	delay   time.Duration
}

// A reaction is what the operator does about a load that has failed.
type reaction string

const (
	fixInPlace      reaction = "fix in place"
	fixUnderNewName reaction = "fix under a new name"
	allowRejects    reaction = "raise the skip limit"
	restartByID     reaction = "restart at once"
	restartLater    reaction = "restart after the next load"
	abandon         reaction = "abandon"
)

var (
	dialects  = []dialect{postgres, sqlite}
	modes     = []mode{appendMode, truncateMode, upsertMode, syncMode}
	reactions = []reaction{fixInPlace, fixUnderNewName, allowRejects, restartByID, restartLater, abandon}
)

func newScenario(seed uint64) scenario {
	d := newDice(seed)
	s := scenario{seed: seed, table: randomTable(d, dialects[seed%2])}
	records := &supplier{dice: d, table: s.table}
	usual := s.randomMode(d)
	for i := range d.between(3, 4) {
		m := usual
		if d.chance(25) {
			m = s.randomMode(d)
		}
		s.nights = append(s.nights, s.randomNight(d, records, m, i == 0))
	}
	return s
}

func (s scenario) randomMode(d dice) mode {
	m := pick(d, modes)
	// The model does not follow a replaced record that escapes the second key, nor a
	// rejected one whose old row keeps a sync from deleting its parent.
	unmodelled := s.table.has(selfReference) && (s.table.has(secondKey) || m == syncMode)
	if !m.upserts() || s.table.has(primaryKey) && !unmodelled {
		return m
	}
	return appendMode
}

func (s scenario) randomNight(d dice, records *supplier, m mode, isFirst bool) night {
	flawed := pick(d, []int{0, 0, 1, 1, 3})
	n := night{
		seed:     d.Uint64(),
		first:    records.batch(m, d.between(10, 60), flawed),
		second:   records.batch(m, d.between(10, 30), pick(d, []int{0, 0, 0, 1})),
		extra:    records.batch(m, d.between(2, 8), 0),
		delivery: pickWhere(d, deliveries, func(e *delivery) bool { return e.isNew || !isFirst }),
		reaction: pick(d, reactions),
		request: request{
			mode: m, atomic: d.chance(30), again: !isFirst && d.chance(8),
			skipLimit:   pick(d, []string{"0", "0", "0", "2", "10%", generousLimit}),
			chunkSize:   pick(d, []int{1, 3, 7, 16, 1000}),
			window:      pick(d, []int{0, 0, 1, 3}),
			concurrency: pick(d, []int{1, 2, 4, 8}),
		},
	}
	if !isFirst && d.chance(15) {
		n.prelude = pickWhere(d, preludes, func(e *event) bool { return e.suits(s.table) })
	}
	if d.chance(50) {
		n.mishap = pickWhere(d, mishaps, func(e *mishap) bool { return e.suits(s.table) })
		n.moment = moment{d.between(0, 80), 0}
		if n.mishap.atAnyMoment {
			n.moment = pick(d, []moment{n.moment, n.moment, {-1, d.upTo(100 * time.Millisecond)}, {100, d.upTo(10 * time.Millisecond)}})
		}
	}
	if d.chance(40) {
		n.setback = pickWhere(d, setbacks, func(e *event) bool { return e.suits(s.table) })
	}
	return n
}

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

func pickWhere[T any](d dice, from []T, suitable func(T) bool) T {
	return pick(d, slices.DeleteFunc(slices.Clone(from), func(e T) bool { return !suitable(e) }))
}

// crashesServer reports whether the scenario needs a server of its own.
func (s scenario) crashesServer() bool {
	return slices.ContainsFunc(s.nights, func(n night) bool {
		return n.prelude != nil && n.prelude.crashes || n.mishap != nil && n.mishap.crashes || n.setback != nil && n.setback.crashes
	})
}

// traits lists what the scenario is set up to try. The tally says what came of it.
func (s scenario) traits() []string {
	traits := s.table.traits()
	for i, n := range s.nights {
		traits = append(traits, modeTrait(s.table.dialect, n.request.mode, n.request.atomic), n.delivery.name)
		if n.prelude != nil {
			traits = append(traits, n.prelude.name)
		}
		if n.mishap != nil && n.delivery.isNew {
			traits = append(traits, n.mishap.name)
		}
		if !n.isSetToFail(s.table) {
			continue
		}
		if n.setback != nil {
			traits = append(traits, n.setback.name)
		}
		if i+1 < len(s.nights) {
			traits = append(traits, string(n.reaction))
		}
	}
	return traits
}

// isSetToFail reports whether the night's setback and reaction should get their turn.
func (n night) isSetToFail(t table) bool {
	hasBadRecord := n.request.skipLimit == "0" && slices.ContainsFunc(n.first, t.malformed)
	isKilledEarly := n.mishap == kill && n.moment.percent >= 0 && n.moment.percent <= 50 && n.request.chunkSize < len(n.first)/2
	return n.delivery.isNew && (hasBadRecord || isKilledEarly)
}

func (t table) traits() (traits []string) {
	if !t.has(primaryKey) {
		traits = append(traits, fmt.Sprintf("%s: no key", t.dialect))
	}
	for _, f := range t.features {
		traits = append(traits, fmt.Sprintf("%s: %s", t.dialect, f))
	}
	return traits
}

func modeTrait(dialect dialect, m mode, atomic bool) string {
	return fmt.Sprintf("%s: %s, atomic %t", dialect, m, atomic)
}

// allTraits lists what there is to try.
func allTraits() (traits []string) {
	for _, dialect := range dialects {
		traits = append(traits, table{dialect: dialect}.traits()...)
		keyed := table{dialect, []feature{primaryKey}}
		traits = append(traits, table{dialect, slices.DeleteFunc(slices.Clone(features), func(f feature) bool { return !keyed.admits(f) })}.traits()...)
		for _, m := range modes {
			traits = append(traits, modeTrait(dialect, m, false), modeTrait(dialect, m, true))
		}
	}
	for _, e := range slices.Concat(preludes, setbacks) {
		traits = append(traits, e.name)
	}
	for _, e := range deliveries {
		traits = append(traits, e.name)
	}
	for _, e := range mishaps {
		traits = append(traits, e.name)
	}
	for _, r := range reactions {
		traits = append(traits, string(r))
	}
	return traits
}

// coveringSeeds returns a few seeds that have every trait between them, and any
// traits that no seed has. Each is the one that adds the most.
func coveringSeeds() (seeds []uint64, missing []string) {
	const candidates = 1000
	traits := make([][]string, candidates+1)
	for seed := 1; seed <= candidates; seed++ {
		traits[seed] = newScenario(uint64(seed)).traits()
	}
	for missing = allTraits(); ; {
		best, fewest := 0, missing
		for seed, has := range traits {
			if left := slices.DeleteFunc(slices.Clone(missing), func(t string) bool { return slices.Contains(has, t) }); len(left) < len(fewest) {
				best, fewest = seed, left
			}
		}
		if best == 0 {
			return seeds, missing
		}
		seeds, missing = append(seeds, uint64(best)), fewest
	}
}
