// Package graph checks a job's declaration, and turns its steps into a tree
// that the engine can walk.
package graph

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
)

// Kind is the kind of a node.
type Kind int

// The kinds. An If has two children, then and else, and an OnFailure has one. A ForEach has
// the step that lists its items.
const (
	Sequence Kind = iota
	Parallel
	If
	OnFailure
	ForEach
	// Joint has no children until its Find is called.
	Joint
	Leaf
)

// Node is a step or a group of steps. Its zero value does nothing.
type Node struct {
	Kind     Kind
	Children []Node
	Cond     func(context.Context, map[string]tranche.Outcome) (bool, error)
	Step     *Step
	// Origin is the entry that a Leaf or Joint was made from, if any.
	Origin ledger.Origin
	// Find returns a Joint's steps, in a node with their Finish.
	Find   func(context.Context) (Node, error)
	Finish chunkstep.JointFinish
	// Each builds the steps of one of a ForEach's items, of which Limit run at once.
	Each  func(item string) (Node, error)
	Limit int
}

// Step is a task step, a chunk step, a launcher or the listing of a ForEach.
type Step struct {
	// Name is unique in the instance. Within a ForEach it differs from Declared, the user's.
	Name, Declared string
	Rules          tranche.Rules
	Hooks          tranche.Hooks

	placement

	Task   func(context.Context, *sqlx.Tx) error
	Launch LaunchFunc
	List   func(context.Context) ([]string, error)

	Chunked    *chunkstep.Step
	ChunkHooks tranche.ChunkHooks
	// Served is set if the step is another job's.
	Served *Served
	// Needless is a [Command]'s.
	Needless NeedlessFunc
}

// Steps returns the steps under the node, in order.
func (n Node) Steps() []*Step {
	if n.Kind == Leaf {
		return []*Step{n.Step}
	}
	var steps []*Step
	for _, child := range n.Children {
		steps = append(steps, child.Steps()...)
	}
	return steps
}

// ValidName reports whether a job or step may have the name. It avoids a regular
// expression, which would take 4 MB to compile at every start.
func ValidName(name string) bool {
	const longest = 100
	return name != "" && utf8.RuneCountInString(name) <= longest && !strings.ContainsFunc(name, isUnprintable)
}

func isUnprintable(r rune) bool { return r == utf8.RuneError || unicode.Is(unicode.C, r) }

// Specs returns a job's parameter declarations.
func Specs(job tranche.Job) []param.Spec {
	specs := make([]param.Spec, len(job.Params))
	for i, p := range job.Params {
		specs[i] = param.Spec{Name: p.Name, Help: p.Help, Type: param.Type(p.Type), Required: p.Required, Default: p.Default, Role: param.Role(p.Role)}
	}
	return specs
}

// Check checks what can be checked of jobs without their parameters.
func Check(jobs ...tranche.Job) error {
	seen := map[string]bool{}
	for _, job := range jobs {
		err := param.Validate(Specs(job))
		switch {
		case !ValidName(job.Name):
			err = errors.New("its Name must be 1 to 100 printable characters")
		case seen[job.Name]:
			err = errors.New("it is given twice")
		case job.Steps == nil:
			err = errors.New("its Steps function is required")
		}
		if err != nil {
			return errs.Usage(fmt.Errorf("job %q: %w", job.Name, err))
		}
		seen[job.Name] = true
	}
	return nil
}

// Build calls the job's Steps function and checks what it returns.
func Build(job tranche.Job, values param.Values) (root Node, err error) {
	err = errs.Recover(func() error {
		steps, err := job.Steps(tranche.Params(values))
		if err != nil {
			return err
		}
		if root, err = (builder{names: map[string]bool{}}).node(tranche.Sequence(steps), false); err != nil {
			return fmt.Errorf("job %q: %w", job.Name, err)
		}
		if len(root.Steps())+len(root.Origins()) == 0 {
			return fmt.Errorf("job %q has no steps", job.Name)
		}
		return nil
	})
	if hidden := secretsOf(values); len(hidden) > 0 {
		root.Edit(hidden.maskNode)
		err = hidden.mask(err)
	}
	return root, errs.Usage(err)
}

type builder struct {
	names map[string]bool
	// onFailure says that the steps belong to an OnFailure.
	onFailure bool
	placement
}

// Built is a step made of a tree that Build returned, perhaps with its functions
// wrapped. Its Step is nil, and only gives it the interface.
type Built struct {
	tranche.Step
	Root Node
}

type compiler interface {
	Compile(tranche.Step) (*chunkstep.Step, tranche.Rules, tranche.Hooks, tranche.ChunkHooks, error)
}

// compilerOf recognises a ChunkStep of any types by its first field.
func compilerOf(step tranche.Step) (compiler, bool) {
	t := reflect.TypeOf(step)
	if t == nil || t.Kind() != reflect.Struct || t.NumField() == 0 {
		return nil, false
	}
	return reflect.TypeAssert[compiler](reflect.Zero(t.Field(0).Type))
}

func (b builder) chunkStep(c compiler, step tranche.Step) (Node, error) {
	p, rules, hooks, chunkHooks, err := c.Compile(step)
	if err == nil {
		_, err = tally.ParseLimit(p.SkipLimit)
	}
	if p.ChunkSize < 0 {
		err = errors.New("its ChunkSize is negative")
	}
	if (history.Tuning{Rate: p.Rate}).Validate() != nil {
		err = errors.New("its Rate must be 0, or from 0.001 to 1e12 records a second")
	}
	return b.leaf(&Step{Name: p.Name, Rules: rules, Hooks: hooks, Chunked: p, ChunkHooks: chunkHooks}, err)
}

func (b builder) node(step tranche.Step, follows bool) (Node, error) {
	if c, ok := compilerOf(step); ok {
		return b.chunkStep(c, step)
	}
	switch s := step.(type) {
	case Built:
		return s.Root, nil
	case Entry:
		return b.entry(s)
	case Command:
		return b.command(s)
	case Together:
		return b.together(s)
	case Launcher:
		return b.leaf(&Step{Name: s.Name, Launch: s.Run}, nil)
	case tranche.TaskStep:
		var err error
		if s.Run == nil {
			err = errors.New("its Run function is required")
		}
		return b.leaf(&Step{Name: s.Name, Rules: s.Rules, Hooks: s.Hooks, Task: s.Run}, err)
	case tranche.Sequence:
		return b.group(Node{Kind: Sequence}, s...)
	case tranche.Parallel:
		return b.group(Node{Kind: Parallel}, s...)
	case tranche.If:
		if s.Cond == nil {
			return Node{}, errors.New("an If needs its Cond function")
		}
		if s.Else == nil {
			s.Else = tranche.Sequence{}
		}
		return b.group(Node{Kind: If, Cond: s.Cond}, s.Then, s.Else)
	case tranche.ForEach:
		return b.forEach(s)
	case tranche.OnFailure:
		if !follows {
			return Node{}, errors.New("an OnFailure must follow other steps in a list or Sequence")
		}
		b.onFailure = true
		return b.group(Node{Kind: OnFailure}, s.Do)
	case nil:
		return Node{}, errors.New("a step is nil")
	default:
		return Node{}, fmt.Errorf("a step is a %T; use the step itself, not a pointer or wrapper", step)
	}
}

func (b builder) group(group Node, steps ...tranche.Step) (Node, error) {
	for i, step := range steps {
		child, err := b.node(step, group.Kind == Sequence && i > 0)
		if err != nil {
			return Node{}, err
		}
		group.Children = append(group.Children, child)
	}
	return group, nil
}

func (b builder) leaf(step *Step, problem error) (Node, error) {
	step.Declared, step.Name = step.Name, nameWithin(b.Within, step.Name)
	switch {
	case !ValidName(step.Declared):
		problem = errors.New("its Name must be 1 to 100 printable characters")
	case b.names[step.Name]:
		problem = errors.New("another step has the same Name")
	}
	if problem != nil {
		return Node{}, fmt.Errorf("step %q: %w", step.Declared, problem)
	}
	b.names[step.Name] = true
	step.Rules.RunAgain, step.placement = step.Rules.RunAgain || b.onFailure, b.placement
	return Node{Kind: Leaf, Step: step, Origin: b.Origin}, nil
}
