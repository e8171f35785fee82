package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
)

// This file has the steps by which Tranche composes its own commands into one job.
// Each embeds a nil Step, which only gives it the interface.

// An Entry is what a user wrote as one step, though it may become several.
type Entry struct {
	tranche.Step
	// Origin is kept with the steps' progress. Of nested entries, the outermost counts.
	// The innermost gives its steps a skip limit of their own.
	Origin ledger.Origin
	// Tuning holds where the launch sets nothing.
	Tuning history.Tuning
	Of     tranche.Step
}

// A Command is the one chunk step of another job. The workers of that job run it, so
// they need know nothing of the job that it is part of.
type Command struct {
	tranche.Step
	Name   string
	Job    tranche.Job
	Params param.Values
	// Needless, if set, is asked before the step begins.
	Needless NeedlessFunc
}

// A NeedlessFunc says why a step is complete without any work, or returns "".
type NeedlessFunc func(context.Context) (string, error)

// Together is chunk steps that run side by side and finish in one transaction. It must
// be inside an [Entry].
type Together struct {
	tranche.Step
	// Find runs on the manager when the job gets there, unless the steps are done. Its
	// context ends when they do.
	Find func(context.Context) ([]tranche.Step, chunkstep.JointFinish, error)
}

// A Launcher is a step that runs other job instances, like Spring Batch's JobStep. They
// have their own ledgers, so Run must be safe to repeat.
type Launcher struct {
	tranche.Step
	Name string
	Run  LaunchFunc
}

// A LaunchFunc stops soon after ctx ends. Even with an error, it returns the counts of
// all that has been launched for the step with this id, by any execution.
type LaunchFunc func(ctx context.Context, stepID string) (tally.Counts, error)

// Served is a step as its workers know it.
type Served struct {
	Job, Version, Step string
	Params             param.Values
}

// placement is what steps get from the entries and the ForEach around them.
type placement struct {
	Origin ledger.Origin
	// SkipScope is shared by the steps that one skip limit covers.
	SkipScope string
	Tuning    history.Tuning
	// Within has the items that the step was made for, the outermost first.
	Within []ledger.Item
}

func (b builder) entry(e Entry) (Node, error) {
	b.placement = placement{cmp.Or(b.Origin, e.Origin), e.Origin.Name, e.Tuning.Or(b.Tuning), b.Within}
	return b.node(e.Of, false)
}

func (b builder) command(c Command) (Node, error) {
	root, err := Build(c.Job, c.Params)
	if err != nil {
		return Node{}, fmt.Errorf("step %q: %w", c.Name, err)
	}
	step := root.Steps()[0]
	if len(root.Steps()) > 1 || step.Chunked == nil {
		err = fmt.Errorf("job %s is not one chunk step", c.Job.Name)
	}
	step.Name, step.Served = c.Name, &Served{c.Job.Name, c.Job.Version, step.Name, c.Params}
	step.Needless = c.Needless
	return b.leaf(step, err)
}

func (b builder) together(t Together) (Node, error) {
	if b.Origin.Name == "" {
		return Node{}, errors.New("steps that finish together must be inside an entry")
	}
	return Node{Kind: Joint, Origin: b.Origin, Find: func(ctx context.Context) (Node, error) {
		steps, finish, err := t.Find(ctx)
		if err != nil {
			return Node{}, err
		}
		inner := b
		inner.names = maps.Clone(b.names)
		return inner.group(Node{Kind: Parallel, Finish: finish}, steps...)
	}}, nil
}

// Origins returns the digests of the entries under the node, by name.
func (n Node) Origins() map[string]string {
	origins := map[string]string{}
	var visit func(Node)
	visit = func(n Node) {
		if n.Origin.Name != "" {
			origins[n.Origin.Name] = n.Origin.Digest
		}
		for _, child := range n.Children {
			visit(child)
		}
	}
	visit(n)
	return origins
}
