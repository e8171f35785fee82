package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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

	rounds  []*round
	members []*member
	// ended are the last few members to end, for the report of a failure.
	ended      []*member
	lastOutage time.Time
	summary
}

func run(ctx context.Context, o options, out io.Writer) (_ summary, err error) {
	s := &storm{
		options: o, out: out, plan: rand.New(rand.NewPCG(o.seed, 1)), dice: rand.New(rand.NewPCG(o.seed, 2)),
		summary: newSummary(),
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
		if len(s.rounds) > 0 {
			s.describeBrokers(out, s.round().stream())
		}
		return s.summary, err
	}
	s.report()
	return s.summary, nil
}

func (s *storm) rage(ctx context.Context) error {
	if err := s.beginRound(ctx); err != nil {
		return err
	}
	var deck []fault
	for i := range s.faults {
		if s.mustMoveOn(s.faults - i) {
			if err := s.finishRound(ctx); err != nil {
				return err
			}
		}
		// Three faults in four strike a job that is moving, and the others its recovery.
		if i == 0 || s.plan.IntN(4) > 0 || s.round().complete {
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
		s.byKind[next.name]++
		s.byWorkload[s.round().workload.name]++
		if err := s.idle(ctx, between(s.dice, 0, 500*time.Millisecond)); err != nil {
			return err
		}
	}
	return s.calm(ctx)
}

// mustMoveOn reports whether the remaining faults are all needed for workloads
// that have had none.
func (s *storm) mustMoveOn(remaining int) bool {
	return s.byWorkload[s.round().workload.name] > 0 && remaining <= len(s.workloads)-len(s.byWorkload)
}

// calm lets the last round finish, and checks all of them when no process is left
// that could still write.
func (s *storm) calm(ctx context.Context) error {
	if err := s.finishRound(ctx); err != nil {
		return err
	}
	if err := s.dismiss(ctx); err != nil {
		return err
	}
	for _, r := range s.rounds {
		if err := r.check(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) round() *round { return s.rounds[len(s.rounds)-1] }

// beginRound gives the turn to the workload that has had the fewest faults.
func (s *storm) beginRound(ctx context.Context) error {
	next := slices.MinFunc(s.workloads, func(a, b workload) int { return cmp.Compare(s.byWorkload[a.name], s.byWorkload[b.name]) })
	r, err := newRound(ctx, s.db, s.dir, next, len(s.rounds)+1, s.records, s.seed)
	if err == nil {
		s.rounds = append(s.rounds, r)
	}
	return err
}

func (s *storm) finishRound(ctx context.Context) (err error) {
	for err == nil && !s.round().complete {
		err = s.awaitCommit(ctx)
	}
	return err
}

// awaitProgress returns when a round has just committed records, and is not over.
func (s *storm) awaitProgress(ctx context.Context) error {
	for {
		if err := s.awaitCommit(ctx); err != nil || !s.round().complete {
			return err
		}
		if err := s.round().check(ctx); err != nil {
			return err
		}
		s.say("%s is exact", s.round().name)
		if err := s.beginRound(ctx); err != nil {
			return err
		}
	}
}

// awaitCommit waits for the current round to complete, or to write more records
// under a manager that is at work: workers also go on with what a dead one has left.
func (s *storm) awaitCommit(ctx context.Context) error {
	r, began, before := s.round(), time.Now(), int64(math.MaxInt64)
	defer func() { s.longestStill = max(s.longestStill, time.Since(began)) }()
	return s.await(ctx, "more records in "+string(r.name), func() bool {
		if r.complete || !slices.ContainsFunc(s.active(asManager), (*member).began) {
			return r.complete
		}
		now, err := queryRow[int64](ctx, s.db, `SELECT coalesce(sum(written), 0) FROM (`+selectWritten+`) w`)
		if err != nil {
			return false
		}
		before = min(before, now)
		return now > before
	})
}

// await supervises the processes, and reads what the round shows, until done holds.
func (s *storm) await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(s.stallLimit); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err := errors.Join(ctx.Err(), s.supervise(ctx), s.round().checkVisible(ctx)); err != nil || done() {
			return err
		}
	}
	return fmt.Errorf("gave up waiting for %s after %s", what, s.stallLimit)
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
