// Package settle writes records that refer to each other, when the database has
// refused them as a whole, and rejects only those that no order could save.
//
// Records go parents first, in pieces that are halved until a bad one is alone.
// Those that form a cycle are one unit, and go together.
package settle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tranche/tranche/internal/engine/bisect"
)

// Target is the table, in one transaction.
type Target interface {
	// Write writes each list of records in one statement, in ascending order. It
	// leaves nothing behind if any is refused, or unless keep is set.
	Write(ctx context.Context, statements [][]int, keep bool) (*Refusal, error)
	Reject(ctx context.Context, record int, reason error) error
}

// Refusal is the database's complaint about bad data.
type Refusal struct {
	Err error
	// ForeignKey and Unique say which kind of constraint it comes from, if either.
	ForeignKey, Unique bool
}

// Merge joins statements into one.
func Merge(statements [][]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(statements...))))
}

type state uint8

const (
	waiting state = iota
	writing
	written
	rejected
)

// presence is what a record in this state adds to Parents.present.
func (s state) presence() int {
	if s == writing || s == written {
		return 1
	}
	return 0
}

const pieceSize = 512

type settler struct {
	*Graph
	target Target
	// ordered says that a record can free a unique value for a later one.
	ordered bool
	// reordered says that records have left the input's order.
	reordered bool
	states    []state
}

// Settle writes or rejects every record. ordered says that a record can free a
// unique value for a later one, even if it is then replaced.
func Settle(ctx context.Context, g *Graph, target Target, ordered bool) error {
	s := &settler{Graph: g, target: target, ordered: ordered, states: make([]state, len(g.records))}
	slices.SortStableFunc(g.orphans, func(a, b verdict) int { return a.record - b.record })
	if err := s.reject(ctx, g.orphans...); err != nil {
		return err
	}
	// Of two turns at least one settles a record, so this ends.
	for before := -1; ; {
		left := s.stillWaiting()
		if done, err := s.writeTogether(ctx, left); done || err != nil {
			return err
		}
		turn := s.round
		if len(left) == before {
			turn = s.judge
		}
		if err := turn(ctx, s.units(left)); err != nil {
			return err
		}
		before = len(left)
	}
}

func (s *settler) stillWaiting() (records []int) {
	for record, state := range s.states {
		if state == waiting {
			records = append(records, record)
		}
	}
	return records
}

// writeTogether tries the input's own order, in which nothing is an accident.
func (s *settler) writeTogether(ctx context.Context, records []int) (done bool, err error) {
	refusal, err := s.write(ctx, slices.Collect(slices.Chunk(records, 1)))
	return refusal == nil, err
}

// units sorts records parents first.
func (s *settler) units(records []int) [][]int {
	return components(len(s.states), records, func(record int) []int {
		parents := s.awaited(record)
		s.reordered = s.reordered || slices.ContainsFunc(parents, func(parent int) bool { return parent > record })
		return parents
	})
}

// awaited returns, for each need that is not met, the first record that still could meet it.
func (s *settler) awaited(record int) (parents []int) {
	for _, need := range s.records[record].needs {
		if need.present == 0 && len(need.records) > 0 {
			parents = append(parents, need.records[0])
		}
	}
	return parents
}

// round writes the units that it can, and rejects those that are bad in any order.
func (s *settler) round(ctx context.Context, units [][]int) error {
	var last *Refusal
	return bisect.Write(len(units), pieceSize, func(from, to int) (_ *bisect.Refusal, err error) {
		if last, err = s.write(ctx, s.ready(units[from:to])); last == nil {
			return nil, err
		}
		return &bisect.Refusal{Err: last.Err, Suspect: bisect.NoSuspect}, err
	}, func(i int, _ error) error {
		switch unit := s.waitingOf(units[i]); {
		case len(unit) > 1:
			s.reordered = true
			return s.rejectCulprits(ctx, unit)
		case s.mayBeAccident(last):
			s.reordered = true
			return nil
		default:
			return s.reject(ctx, verdict{unit[0], last.Err})
		}
	})
}

func (s *settler) mayBeAccident(r *Refusal) bool {
	return r.ForeignKey && (!s.exact || s.ordered) || r.Unique && s.ordered && s.reordered
}

func (s *settler) waitingOf(unit []int) []int {
	return slices.DeleteFunc(slices.Clone(unit), func(record int) bool { return s.states[record] != waiting })
}

// ready returns the units whose parents are written, or come with or before them.
func (s *settler) ready(units [][]int) (ready [][]int) {
	blocked := func(record int) bool {
		return slices.ContainsFunc(s.records[record].needs, func(need *Parents) bool { return need.present == 0 })
	}
	for _, unit := range units {
		unit = s.waitingOf(unit)
		if s.mark(unit, writing); slices.ContainsFunc(unit, blocked) {
			s.mark(unit, waiting)
			s.reordered = true
		} else if len(unit) > 0 {
			ready = append(ready, unit)
		}
	}
	return ready
}

func (s *settler) mark(records []int, as state) {
	for _, record := range records {
		for _, parents := range s.records[record].among {
			parents.present += as.presence() - s.states[record].presence()
		}
		s.states[record] = as
	}
}

func (s *settler) write(ctx context.Context, units [][]int) (*Refusal, error) {
	if len(units) == 0 {
		return nil, nil
	}
	refusal, err := s.target.Write(ctx, s.statements(units), true)
	outcome := written
	if refusal != nil {
		outcome = waiting
	}
	for _, unit := range units {
		s.mark(unit, outcome)
	}
	return refusal, err
}

// statements groups units. Of two records with one key a statement applies only
// the later, so where the earlier matters they go into separate ones.
func (s *settler) statements(units [][]int) [][]int {
	var statements [][]int
	current, seen := map[int]bool{}, map[int]bool{}
	flush := func() {
		statements = append(statements, slices.Sorted(maps.Keys(current)))
		clear(current)
		clear(seen)
	}
	repeats := func(record int) bool {
		return slices.ContainsFunc(s.replaces[record], func(earlier int) bool { return current[earlier] })
	}
	for _, unit := range units {
		if s.ordered && slices.ContainsFunc(unit, repeats) {
			flush()
		}
		for _, record := range unit {
			current[record] = true
			for _, later := range s.writtenSuccessors(record, seen) {
				current[later] = true
			}
		}
	}
	flush()
	return statements
}

// writtenSuccessors returns the records that replace this one and have overtaken it.
// They are written again with it, so that the last of a key still wins. It passes
// over those that the statement has seen.
func (s *settler) writtenSuccessors(record int, seen map[int]bool) (successors []int) {
	if !s.reordered {
		return nil
	}
	for queue := slices.Clone(s.replacedBy[record]); len(queue) > 0; queue = queue[1:] {
		if later := queue[0]; !seen[later] {
			if seen[later] = true; s.states[later] == written {
				successors = append(successors, later)
			}
			queue = append(queue, s.replacedBy[later]...)
		}
	}
	return successors
}

// rejectCulprits rejects the members of a cycle that are bad in themselves. Without
// the others none has its parent, but foreign keys are checked last.
func (s *settler) rejectCulprits(ctx context.Context, cycle []int) error {
	var culprits []verdict
	err := bisect.Write(len(cycle), pieceSize, func(from, to int) (*bisect.Refusal, error) {
		refusal, err := s.target.Write(ctx, [][]int{cycle[from:to]}, false)
		if refusal == nil || refusal.ForeignKey || s.mayBeAccident(refusal) {
			return nil, err
		}
		return &bisect.Refusal{Err: refusal.Err, Suspect: bisect.NoSuspect}, err
	}, func(i int, reason error) error {
		culprits = append(culprits, verdict{cycle[i], reason})
		return nil
	})
	if err != nil {
		return err
	}
	return s.reject(ctx, culprits...)
}

// judge gives the units that no round could write a last try, and rejects them.
// It passes over one whose parent it has rejected, if another could take its place.
func (s *settler) judge(ctx context.Context, units [][]int) error {
	for _, unit := range units {
		if unit = s.waitingOf(unit); len(unit) == 0 || s.awaitsOthers(unit) {
			continue
		}
		refusal, err := s.write(ctx, [][]int{unit})
		if err == nil && refusal != nil {
			err = s.rejectUnit(ctx, unit, refusal.Err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *settler) awaitsOthers(unit []int) bool {
	outside := func(record int) bool {
		_, inside := slices.BinarySearch(unit, record)
		return !inside
	}
	return slices.ContainsFunc(unit, func(record int) bool { return slices.ContainsFunc(s.awaited(record), outside) })
}

func (s *settler) rejectUnit(ctx context.Context, unit []int, reason error) error {
	if len(unit) > 1 {
		reason = fmt.Errorf("it is one of %d records that refer to each other and are refused together: %w", len(unit), reason)
	}
	verdicts := make([]verdict, len(unit))
	for i, record := range unit {
		verdicts[i] = verdict{record, reason}
	}
	return s.reject(ctx, verdicts...)
}

// reject rejects records, and after them whatever is known to hang on them.
func (s *settler) reject(ctx context.Context, queue ...verdict) error {
	for ; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if s.states[v.record] != waiting {
			continue
		}
		s.states[v.record] = rejected
		if err := s.target.Reject(ctx, v.record, v.reason); err != nil {
			return err
		}
		for _, parents := range s.records[v.record].among {
			for len(parents.records) > 0 && s.states[parents.records[0]] == rejected {
				parents.records = parents.records[1:]
			}
			if len(parents.records) == 0 && s.exact {
				queue = append(queue, parents.children...)
			}
		}
	}
	return nil
}
