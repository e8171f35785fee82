package manager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/flowchart"
	"github.com/tranche/tranche/internal/scope"
)

// trail is the steps that lead up to a point in the job, in order.
type trail []ended

type ended struct {
	name    string
	outcome tranche.Outcome
	shared  scope.Entries
}

func (t trail) entries() scope.Entries {
	entries := scope.Entries{}
	for _, step := range t {
		maps.Copy(entries, step.shared)
	}
	return entries
}

func (t trail) outcomes() map[string]tranche.Outcome {
	outcomes := map[string]tranche.Outcome{}
	for _, step := range t {
		outcomes[step.name] = step.outcome
	}
	return outcomes
}

// walk runs a node, and returns the trail with its steps added.
func (e *execution) walk(node flowchart.Node, before trail) (trail, error) {
	switch node.Kind {
	case flowchart.Leaf:
		step, err := e.runStep(node.Step, before)
		return append(slices.Clip(before), step), err
	case flowchart.Parallel:
		return e.walkTogether(node.Children, before)
	case flowchart.If:
		branch, err := e.choose(node, before)
		if err != nil {
			return before, err
		}
		return e.walk(branch, before)
	default:
		return e.walkInOrder(node.Children, before)
	}
}

func (e *execution) walkInOrder(nodes []flowchart.Node, so trail) (_ trail, cause error) {
	for _, node := range nodes {
		switch handler := node.Kind == flowchart.OnFailure; {
		case cause == nil && !handler:
			so, cause = e.walk(node, so)
		case cause != nil && handler && e.signals.interruption() == nil && !e.unfenced.Load():
			var err error
			if so, err = e.walk(node, so); err != nil {
				e.log.Error("an OnFailure step did not complete", "cause", err)
			}
		}
	}
	return so, cause
}

func (e *execution) walkTogether(nodes []flowchart.Node, before trail) (_ trail, cause error) {
	branches := make([]trail, len(nodes))
	var running sync.WaitGroup
	var mu sync.Mutex
	for i, node := range nodes {
		running.Go(func() {
			so, err := e.walk(node, before)
			mu.Lock()
			defer mu.Unlock()
			branches[i] = so[len(before):]
			if cause == nil || err != nil && errors.Is(cause, ErrStopped) {
				cause = err
			}
		})
	}
	running.Wait()
	return append(slices.Clip(before), slices.Concat(branches...)...), cause
}

// choose keeps to a branch that has begun: leaving it would strand its records.
func (e *execution) choose(node flowchart.Node, before trail) (flowchart.Node, error) {
	for _, branch := range node.Children {
		if slices.ContainsFunc(branch.Steps(), func(s *flowchart.Step) bool { return e.rows[s.Name].Prepared }) {
			return branch, nil
		}
	}
	holds, err := call(e.scoped(e.signals.working, e.log, before.values()), e, func(ctx context.Context) (bool, error) {
		return node.Cond(ctx, before.outcomes())
	})
	switch {
	case err != nil:
		return flowchart.Node{}, fmt.Errorf("a condition failed: %w", err)
	case holds:
		return node.Children[0], nil
	default:
		return node.Children[1], nil
	}
}
