package manager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// stepResults are those of the steps that lead up to a point in the job, in order.
type stepResults []stepResult

type stepResult struct {
	name    string
	outcome tranche.Outcome
	counts  tally.Counts
	shared  jobctx.Entries
}

func (r stepResults) entries() jobctx.Entries {
	entries := jobctx.Entries{}
	for _, step := range r {
		maps.Copy(entries, step.shared)
	}
	return entries
}

// values is the execution context after the steps, for reading.
func (r stepResults) values() *jobctx.Values {
	return jobctx.NewValues(jobctx.Stored{Inherited: r.entries()}).Seal()
}

func (r stepResults) outcomes() map[string]tranche.Outcome {
	outcomes := map[string]tranche.Outcome{}
	for _, step := range r {
		outcomes[step.name] = step.outcome
	}
	return outcomes
}

// walkState is what a node inherits from the lists around it.
type walkState struct {
	// failure is the cause that an enclosing OnFailure handles.
	failure error
	// passed says that an earlier execution got beyond the node.
	passed bool
	// rows are those of its steps in the ledger, by name.
	rows map[string]ledger.Step
}

// scopeAt is the scope of the job's code at a point of the walk, without values.
func (e *execution) scopeAt(before stepResults, at walkState) jobctx.Scope {
	scope := e.scope()
	scope.Execution.Earlier, scope.Execution.Failure = map[string]jobctx.Outcome{}, e.store.Worded(at.failure)
	for _, step := range before {
		scope.Execution.Earlier[step.name] = jobctx.Outcome(step.outcome)
	}
	return scope
}

// walk runs a node, and returns before with the results of its steps added.
func (e *execution) walk(node graph.Node, before stepResults, at walkState) (stepResults, error) {
	switch node.Kind {
	case graph.Leaf:
		step, err := e.runStep(node.Step, before, at)
		return append(slices.Clip(before), step), err
	case graph.Parallel:
		return e.walkParallel(node.Children, before, at)
	case graph.Joint:
		return e.walkJoint(node, before, at)
	case graph.ForEach:
		return e.walkForEach(node, before, at)
	case graph.If:
		branch, err := e.choose(node, before, at)
		if err != nil {
			return before, err
		}
		return e.walk(branch, before, at)
	default:
		return e.walkSequence(node.Children, before, at)
	}
}

func (e *execution) walkSequence(nodes []graph.Node, done stepResults, at walkState) (_ stepResults, cause error) {
	reached := 0
	for i, node := range nodes {
		if node.Kind != graph.OnFailure && e.reached(node, at) {
			reached = i
		}
	}
	for i, node := range nodes {
		switch handler := node.Kind == graph.OnFailure; {
		case cause == nil && !handler:
			done, cause = e.walk(node, done, walkState{at.failure, at.passed || i < reached, at.rows})
		case cause != nil && handler && e.signals.interruption() == nil && !e.unfenced.Load():
			var err error
			if done, err = e.walk(node, done, walkState{failure: cause, rows: at.rows}); err != nil {
				e.log.Error("an OnFailure step did not complete", "cause", err)
			}
		}
	}
	return done, cause
}

func (e *execution) walkParallel(nodes []graph.Node, before stepResults, at walkState) (_ stepResults, cause error) {
	branches := make([]stepResults, len(nodes))
	var running sync.WaitGroup
	var mu sync.Mutex
	for i, node := range nodes {
		running.Go(func() {
			done, err := e.walk(node, before, at)
			mu.Lock()
			defer mu.Unlock()
			branches[i] = done[len(before):]
			cause = graver(cause, err)
		})
	}
	running.Wait()
	return append(slices.Clip(before), slices.Concat(branches...)...), cause
}

// graver keeps the first cause, unless that is only a stop. A lost stage gives way to any
// other, as it has the job run again unasked.
func graver(first, next error) error {
	switch {
	case first == nil, next != nil && errors.Is(first, errs.ErrStageLost):
		return next
	case next != nil && errors.Is(first, ErrStopped) && !errors.Is(next, errs.ErrStageLost):
		return next
	}
	return first
}

// reached reports whether an earlier execution committed anything under the node.
func (e *execution) reached(node graph.Node, at walkState) bool {
	return at.begun(node) || slices.ContainsFunc(node.Steps(), func(s *graph.Step) bool { return slices.Contains(e.completed, s.Name) })
}

// begun is like reached, but ignores completed runs of steps that have RunAgain.
func (at walkState) begun(node graph.Node) bool {
	return slices.ContainsFunc(node.Steps(), func(s *graph.Step) bool { return at.rows[s.Name].Prepared })
}

// runsAgain reports whether a step under the node runs in every execution. The
// steps of an OnFailure may run again, but only after a failure.
func runsAgain(node graph.Node) bool {
	if node.Kind == graph.Leaf {
		return node.Step.Rules.RunAgain
	}
	return node.Kind != graph.OnFailure && slices.ContainsFunc(node.Children, runsAgain)
}

// choose picks an If's branch, and keeps to an earlier choice. Leaving a branch that
// has begun would strand its records, and entering one that was passed would run it
// out of order.
func (e *execution) choose(node graph.Node, before stepResults, at walkState) (graph.Node, error) {
	if i := slices.IndexFunc(node.Children, at.begun); i >= 0 {
		return node.Children[i], nil
	}
	if at.passed && !runsAgain(node) {
		return graph.Node{}, nil
	}
	ctx := jobctx.WithValues(jobctx.With(e.signals.working, e.scopeAt(before, at)), before.values())
	holds, err := call(ctx, e.caller, func(ctx context.Context) (bool, error) { return node.Cond(ctx, before.outcomes()) })
	switch {
	case err != nil:
		return graph.Node{}, fmt.Errorf("a condition failed: %w", err)
	case holds:
		return node.Children[0], nil
	default:
		return node.Children[1], nil
	}
}
