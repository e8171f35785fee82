package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// storm is one run. Everything in it happens on one goroutine.
type storm struct {
	options
	*site
	out   io.Writer
	began time.Time
	// plan draws the faults, and dice all that depends on timing, so that timing
	// cannot change the plan.
	plan, dice *rand.Rand

	loads   []*load
	members []*member
	// ended are the last few members to end, for the report of a failure.
	ended      []*member
	lastOutage time.Time
	summary
}

type summary struct {
	caused, endings map[string]int
	longestStill    time.Duration
}

func run(ctx context.Context, o options, out io.Writer) (_ summary, err error) {
	s := &storm{
		options: o, out: out, plan: rand.New(rand.NewPCG(o.seed, 1)), dice: rand.New(rand.NewPCG(o.seed, 2)),
		summary: summary{caused: map[string]int{}, endings: map[string]int{}},
	}
	if len(s.repertoire()) == 0 {
		return s.summary, fmt.Errorf("no fault's name contains %q", o.only)
	}
	if s.site, err = openSite(ctx, o.cluster); err != nil {
		return s.summary, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.began = time.Now()
	err = s.rage(ctx)
	for _, m := range s.members {
		m.Kill()
	}
	if err != nil {
		for _, m := range slices.Concat(s.ended, s.members) {
			fmt.Fprintln(out, m.Transcript())
		}
		s.describeBrokers(out)
		return s.summary, err
	}
	s.report()
	return s.summary, nil
}

func (s *storm) rage(ctx context.Context) error {
	if err := s.beginLoad(ctx); err != nil {
		return err
	}
	var deck []fault
	for i := range s.faults {
		// Three faults in four strike a load that is moving, and the others its recovery.
		if i == 0 || s.plan.IntN(4) > 0 || s.load().complete {
			if err := s.awaitProgress(ctx); err != nil {
				return err
			}
		}
		if len(deck) == 0 { // dealt like cards, so that a short run has every kind
			deck = s.repertoire()
			s.plan.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		next := deck[0]
		deck = deck[1:]
		s.say("fault %d: %s", i+1, next.name)
		if err := next.cause(s, ctx); err != nil {
			return fmt.Errorf("%s: %w", next.name, err)
		}
		s.caused[next.name]++
		if err := s.idle(ctx, between(s.dice, 0, 500*time.Millisecond)); err != nil {
			return err
		}
	}
	return s.calm(ctx)
}

// calm lets the last load finish, and checks all of them when no process is left
// that could still write.
func (s *storm) calm(ctx context.Context) error {
	for !s.load().complete {
		if err := s.awaitRows(ctx); err != nil {
			return err
		}
	}
	if err := s.dismiss(ctx); err != nil {
		return err
	}
	for _, l := range s.loads {
		if err := l.check(ctx, s.db); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) load() *load { return s.loads[len(s.loads)-1] }

func (s *storm) beginLoad(ctx context.Context) error {
	l, err := newLoad(ctx, s.site, len(s.loads)+1, s.records, s.seed)
	s.loads = append(s.loads, l)
	return err
}

// awaitProgress returns when a load has just committed rows, and is not over.
func (s *storm) awaitProgress(ctx context.Context) error {
	for {
		if err := s.awaitRows(ctx); err != nil || !s.load().complete {
			return err
		}
		if err := s.load().check(ctx, s.db); err != nil {
			return err
		}
		s.say("%s is exact", s.load().table)
		if err := s.beginLoad(ctx); err != nil {
			return err
		}
	}
}

// awaitRows waits for the current load to complete, or to write more rows under
// a manager that is at work: workers also go on with what a dead one has left.
func (s *storm) awaitRows(ctx context.Context) error {
	l, began, before := s.load(), time.Now(), int64(math.MaxInt64)
	defer func() { s.longestStill = max(s.longestStill, time.Since(began)) }()
	return s.await(ctx, "more rows in "+l.table, func() bool {
		now, err := l.rows(ctx, s.db)
		if err != nil || !slices.ContainsFunc(s.active(asManager), (*member).began) {
			return l.complete
		}
		before = min(before, now)
		return l.complete || now > before
	})
}

// await supervises the processes until done holds.
func (s *storm) await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(s.patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err := errors.Join(ctx.Err(), s.supervise(ctx)); err != nil || done() {
			return err
		}
	}
	return fmt.Errorf("gave up waiting for %s after %s", what, s.patience)
}

func (s *storm) idle(ctx context.Context, length time.Duration) error {
	until := time.Now().Add(length)
	return s.await(ctx, "time to pass", func() bool { return time.Now().After(until) })
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}

func (s *storm) say(format string, args ...any) {
	fmt.Fprintf(s.out, "%6.1fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

func (s *storm) report() {
	list := func(title string, counts map[string]int) {
		fmt.Fprintf(s.out, "\n%s\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(s.out, "%6d  %s\n", counts[name], name)
		}
	}
	list("Faults", s.caused)
	list("How the processes ended", s.endings)
	fmt.Fprintf(s.out, "\nSeed %d: %d faults in %s. All %d loads are exact: %d records, of which %d were rejected. The longest wait for progress was %s.\n",
		s.seed, s.faults, time.Since(s.began).Round(time.Second), len(s.loads), len(s.loads)*s.records, len(s.loads)*badRecords, s.longestStill.Round(100*time.Millisecond))
}
