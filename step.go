package tranche

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/pipeline"
)

// A Step is a [ChunkStep] or a [TaskStep], or a [Sequence], [Parallel], [If] or
// [OnFailure] of other steps. A restart passes over the completed ones.
type Step interface {
	isStep()
}

// A ChunkStep reads records on the manager, and processes and writes them on
// the workers.
type ChunkStep[In, Out any] struct {
	// Name is unique in the job. Required.
	Name string

	// Reader runs on the manager. Required.
	Reader chunk.Reader[In]
	// Process turns a record into an item, on a worker, outside any transaction
	// and possibly more than once. It may return [chunk.ErrFilter] or another
	// verdict. It can be left out if In and Out are one type.
	Process func(context.Context, In) (Out, error)
	// Expand takes the place of Process where a record yields any number of
	// items. They are written or rejected together; none means filtered.
	Expand func(context.Context, In) ([]Out, error)
	// Writer runs on the workers. Required.
	Writer chunk.Writer[Out]

	// Open runs on each worker before its first chunk of an execution, to set
	// up clients that its chunks share. The function that it returns, if not
	// nil, runs when the worker stops or has no more use for the step.
	Open func(context.Context) (closer func(), err error)

	// ChunkSize is the most records in a chunk, unless the launch sets it. By
	// default chunks are cut at 512 KiB, or at 250 records if there is a
	// processor or an external writer.
	ChunkSize int
	// SkipLimit is how many records the instance may reject, as "10" or "0.5%",
	// unless the launch sets it. By default the first bad record fails the job.
	SkipLimit string

	// Rules say when the step may run again.
	Rules Rules
	// Hooks run on the manager, around the step.
	Hooks Hooks
	// ChunkHooks run on the workers.
	ChunkHooks ChunkHooks
}

// Compile is how Tranche's own packages get at a step whose types they cannot
// name. Programs have no use for it, and its results may change.
func (s ChunkStep[In, Out]) Compile() (*pipeline.Pipeline, Rules, Hooks, ChunkHooks, error) {
	p := &pipeline.Pipeline{Name: s.Name, ChunkSize: s.ChunkSize, SkipLimit: s.SkipLimit, Open: s.Open}
	err := pipeline.Typed[In, Out]{Reader: s.Reader, Process: s.Process, Expand: s.Expand, Writer: s.Writer}.Fill(p)
	return p, s.Rules, s.Hooks, s.ChunkHooks, err
}

// A TaskStep is a function that runs on the manager.
type TaskStep struct {
	// Name is unique in the job. Required.
	Name string
	// Run gets a transaction on the target database, which also marks the step
	// as done: what Run does through it happens once for the job instance.
	// Anything else that it does must be safe to repeat. Required.
	Run func(ctx context.Context, tx *sqlx.Tx) error

	// Rules say when the step may run again.
	Rules Rules
	// Hooks run on the manager, around the step.
	Hooks Hooks
}

// Rules say when a step may run again.
type Rules struct {
	// RunAgain runs the step in every execution, even after it has completed.
	RunAgain bool
	// StartLimit is how often one instance may start the step. 0 is no limit.
	StartLimit int
}

// A Sequence runs its steps in order, up to the first that fails. It makes one
// step of several, for a branch of [Parallel], [If] or [OnFailure].
type Sequence []Step

// Parallel runs its steps at once, each with its own checkpoints. If one fails,
// the others still run to their end.
type Parallel []Step

// If runs Then when Cond holds, and otherwise Else, which may be nil. Once a
// branch has begun, restarts keep to it without asking again.
type If struct {
	// Cond runs on the manager. It can read [chunk.Value] entries, and the
	// outcomes of the steps before it, by name.
	Cond func(ctx context.Context, earlier map[string]Outcome) (bool, error)
	Then Step
	Else Step
}

// OnFailure runs Do only when an earlier step of the same list has failed, in
// each execution where one does. The execution still ends as FAILED, and can be
// restarted.
type OnFailure struct {
	Do Step
}

func (ChunkStep[In, Out]) isStep() {}
func (TaskStep) isStep()           {}
func (Sequence) isStep()           {}
func (Parallel) isStep()           {}
func (If) isStep()                 {}
func (OnFailure) isStep()          {}
