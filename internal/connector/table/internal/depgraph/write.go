// Package depgraph writes records that refer to each other, when the database has
// refused them as a whole, and rejects only those that no order could save.
//
// Records go parents first, in pieces that are halved until a bad one is alone.
// Those that form a cycle are one unit, and go together.
package depgraph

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

type writer struct {
	*Graph
	target Target
	// ordered says that a record can free a unique value for a later one.
	ordered bool
	// reordered says that records have left the input's order.
	reordered bool
	states    []state
}

// Write writes or rejects every record. ordered says that a record can free a
// unique value for a later one, even if it is then replaced.
func Write(ctx context.Context, g *Graph, target Target, ordered bool) error {
	w := &writer{Graph: g, target: target, ordered: ordered, states: make([]state, len(g.records))}
	slices.SortStableFunc(g.orphans, func(a, b rejection) int { return a.record - b.record })
	if err := w.reject(ctx, g.orphans...); err != nil {
		return err
	}
	// Of two rounds at least one writes or rejects a record, so this ends.
	for before := -1; ; {
		left := w.stillWaiting()
		if done, err := w.writeTogether(ctx, left); done || err != nil {
			return err
		}
		round := w.round
		if len(left) == before {
			round = w.lastRound
		}
		if err := round(ctx, w.units(left)); err != nil {
			return err
		}
		before = len(left)
	}
}

func (w *writer) stillWaiting() (records []int) {
	for record, state := range w.states {
		if state == waiting {
			records = append(records, record)
		}
	}
	return records
}

// writeTogether tries the input's own order, in which no refusal is due to the order.
func (w *writer) writeTogether(ctx context.Context, records []int) (done bool, err error) {
	refusal, err := w.write(ctx, slices.Collect(slices.Chunk(records, 1)))
	return refusal == nil, err
}

// units sorts records parents first.
func (w *writer) units(records []int) [][]int {
	return Components(len(w.states), records, func(record int) []int {
		parents := w.awaited(record)
		w.reordered = w.reordered || slices.ContainsFunc(parents, func(parent int) bool { return parent > record })
		return parents
	})
}

// awaited returns, for each need that is not met, the first record that still could meet it.
func (w *writer) awaited(record int) (parents []int) {
	for _, need := range w.records[record].needs {
		if need.present == 0 && len(need.records) > 0 {
			parents = append(parents, need.records[0])
		}
	}
	return parents
}

// round writes the units that it can, and rejects those that are bad in any order.
func (w *writer) round(ctx context.Context, units [][]int) error {
	var last *Refusal
	return bisect.Write(len(units), pieceSize, func(from, to int) (_ *bisect.Refusal, err error) {
		if last, err = w.write(ctx, w.ready(units[from:to])); last == nil {
			return nil, err
		}
		return &bisect.Refusal{Err: last.Err}, err
	}, func(i int, _ error) error {
		switch unit := w.waitingOf(units[i]); {
		case len(unit) > 1:
			w.reordered = true
			return w.rejectBadMembers(ctx, unit)
		case w.mayBeDueToOrder(last):
			w.reordered = true
			return nil
		default:
			return w.reject(ctx, rejection{unit[0], last.Err})
		}
	})
}

func (w *writer) mayBeDueToOrder(r *Refusal) bool {
	return r.ForeignKey && (!w.exact || w.ordered) || r.Unique && w.ordered && w.reordered
}

func (w *writer) waitingOf(unit []int) []int {
	return slices.DeleteFunc(slices.Clone(unit), func(record int) bool { return w.states[record] != waiting })
}

// ready returns the units whose parents are written, or come with or before them.
func (w *writer) ready(units [][]int) (ready [][]int) {
	blocked := func(record int) bool {
		return slices.ContainsFunc(w.records[record].needs, func(need *Parents) bool { return need.present == 0 })
	}
	for _, unit := range units {
		unit = w.waitingOf(unit)
		if w.mark(unit, writing); slices.ContainsFunc(unit, blocked) {
			w.mark(unit, waiting)
			w.reordered = true
		} else if len(unit) > 0 {
			ready = append(ready, unit)
		}
	}
	return ready
}

func (w *writer) mark(records []int, as state) {
	for _, record := range records {
		for _, parents := range w.records[record].among {
			parents.present += as.presence() - w.states[record].presence()
		}
		w.states[record] = as
	}
}

func (w *writer) write(ctx context.Context, units [][]int) (*Refusal, error) {
	if len(units) == 0 {
		return nil, nil
	}
	refusal, err := w.target.Write(ctx, w.statements(units), true)
	outcome := written
	if refusal != nil {
		outcome = waiting
	}
	for _, unit := range units {
		w.mark(unit, outcome)
	}
	return refusal, err
}

// statements groups units. Of two records with one key a statement applies only
// the later, so where the earlier matters they go into separate ones.
func (w *writer) statements(units [][]int) [][]int {
	var statements [][]int
	current, seen := map[int]bool{}, map[int]bool{}
	flush := func() {
		statements = append(statements, slices.Sorted(maps.Keys(current)))
		clear(current)
		clear(seen)
	}
	repeats := func(record int) bool {
		return slices.ContainsFunc(w.replaces[record], func(earlier int) bool { return current[earlier] })
	}
	for _, unit := range units {
		if w.ordered && slices.ContainsFunc(unit, repeats) {
			flush()
		}
		for _, record := range unit {
			current[record] = true
			for _, later := range w.writtenSuccessors(record, seen) {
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
func (w *writer) writtenSuccessors(record int, seen map[int]bool) (successors []int) {
	if !w.reordered {
		return nil
	}
	for queue := slices.Clone(w.replacedBy[record]); len(queue) > 0; queue = queue[1:] {
		if later := queue[0]; !seen[later] {
			if seen[later] = true; w.states[later] == written {
				successors = append(successors, later)
			}
			queue = append(queue, w.replacedBy[later]...)
		}
	}
	return successors
}

// rejectBadMembers rejects the members of a cycle that are bad in themselves. Without
// the others none has its parent, but foreign keys are checked last.
func (w *writer) rejectBadMembers(ctx context.Context, cycle []int) error {
	var bad []rejection
	err := bisect.Write(len(cycle), pieceSize, func(from, to int) (*bisect.Refusal, error) {
		refusal, err := w.target.Write(ctx, [][]int{cycle[from:to]}, false)
		if refusal == nil || refusal.ForeignKey || w.mayBeDueToOrder(refusal) {
			return nil, err
		}
		return &bisect.Refusal{Err: refusal.Err}, err
	}, func(i int, reason error) error {
		bad = append(bad, rejection{cycle[i], reason})
		return nil
	})
	if err != nil {
		return err
	}
	return w.reject(ctx, bad...)
}

// lastRound gives the units that no round could write a last try, and rejects them.
// It passes over one whose parent it has rejected, if another could take its place.
func (w *writer) lastRound(ctx context.Context, units [][]int) error {
	for _, unit := range units {
		if unit = w.waitingOf(unit); len(unit) == 0 || w.awaitsOthers(unit) {
			continue
		}
		refusal, err := w.write(ctx, [][]int{unit})
		if err == nil && refusal != nil {
			err = w.rejectUnit(ctx, unit, refusal.Err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) awaitsOthers(unit []int) bool {
	outside := func(record int) bool {
		_, inside := slices.BinarySearch(unit, record)
		return !inside
	}
	return slices.ContainsFunc(unit, func(record int) bool { return slices.ContainsFunc(w.awaited(record), outside) })
}

func (w *writer) rejectUnit(ctx context.Context, unit []int, reason error) error {
	if len(unit) > 1 {
		reason = fmt.Errorf("it is one of %d records that refer to each other and are refused together: %w", len(unit), reason)
	}
	rejections := make([]rejection, len(unit))
	for i, record := range unit {
		rejections[i] = rejection{record, reason}
	}
	return w.reject(ctx, rejections...)
}

// reject rejects records, and after them whatever is known to hang on them.
func (w *writer) reject(ctx context.Context, queue ...rejection) error {
	for ; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if w.states[v.record] != waiting {
			continue
		}
		w.states[v.record] = rejected
		if err := w.target.Reject(ctx, v.record, v.reason); err != nil {
			return err
		}
		for _, parents := range w.records[v.record].among {
			for len(parents.records) > 0 && w.states[parents.records[0]] == rejected {
				parents.records = parents.records[1:]
			}
			if len(parents.records) == 0 && w.exact {
				queue = append(queue, parents.children...)
			}
		}
	}
	return nil
}
