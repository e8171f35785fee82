package tranche

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
)

// A Step is a [ChunkStep] or a [TaskStep], or a [Sequence], [Parallel], [If], [ForEach]
// or [OnFailure] of other steps. A restart skips the completed ones.
type Step interface {
	isStep()
}

// A ChunkStep reads records on the manager, and processes and writes them on
// the workers. Chunks run at once, and commit in any order.
type ChunkStep[In, Out any] struct {
	_ compiler[In, Out]

	// Name is unique in the job. Required.
	Name string

	// Reader runs on the manager. Required.
	Reader chunk.Reader[In]
	// Process turns a record into an item, on a worker, outside any transaction
	// and possibly more than once. It may return [chunk.ErrFilter] or another
	// verdict. It can be left out if In and Out are one type. See also [Chain].
	Process func(context.Context, In) (Out, error)
	// Expand takes the place of Process where a record yields any number of
	// items. They are written or rejected together; none means filtered.
	Expand func(context.Context, In) ([]Out, error)
	// ProcessBatch takes the place of Process where one call should serve a
	// whole chunk, as with a bulk API. It gets the records that could be read,
	// at most ChunkSize, and returns a result for each, in the order in which
	// they came. If some results ask for a retry, it is called again with only
	// those records. Its own error retries or fails the chunk, and rejects nothing.
	ProcessBatch func(context.Context, []In) ([]chunk.Result[Out], error)
	// Writer runs on the workers. Required.
	Writer chunk.Writer[Out]

	// Open runs on each worker before its first chunk of an execution, to set
	// up clients that its chunks share. The function that it returns, if not
	// nil, runs when the worker stops or has no more use for the step. Keep the
	// clients in variables of the job's Steps function, which a worker calls
	// afresh before each Open.
	Open func(context.Context) (closer func(), err error)

	// ChunkSize is the most records in a chunk, unless the launch sets it. By
	// default chunks are cut at 1 MiB or 10,000 records, and at 250 records if
	// there is a processor or an external writer.
	ChunkSize int
	// SkipLimit is how many records may be rejected, unless the launch sets it:
	// a count such as "10", which covers all of the instance's steps and
	// executions, or a share of this step's input, such as "0.5%". By default the
	// first bad record fails the job.
	SkipLimit string
	// Rate is the most records a second, over all workers and attempts. If the
	// launch has a rate too, the lower one holds. A chunk starts all at once, so
	// the default ChunkSize is then at most a tenth of it. 0 is no limit.
	Rate float64

	// Rules say when the step may run again.
	Rules Rules
	// Hooks run on the manager, around the step.
	Hooks Hooks
	// ChunkHooks run on the workers.
	ChunkHooks ChunkHooks
}

// compiler lets the engine get at a step whose types it cannot name, without
// that being part of the API: the engine finds it as the step's first field.
type compiler[In, Out any] struct{}

func (compiler[In, Out]) Compile(step Step) (*chunkstep.Step, Rules, Hooks, ChunkHooks, error) {
	s, _ := step.(ChunkStep[In, Out])
	p := &chunkstep.Step{Name: s.Name, ChunkSize: s.ChunkSize, SkipLimit: s.SkipLimit, Rate: s.Rate, Open: s.Open}
	err := chunkstep.Typed[In, Out]{Reader: s.Reader, Process: s.Process, Expand: s.Expand, ProcessBatch: s.ProcessBatch, Writer: s.Writer}.Fill(p)
	return p, s.Rules, s.Hooks, s.ChunkHooks, err
}

// Chain makes one processor of two. An error from the first, such as
// [chunk.ErrFilter], is the result, and the second is not called. If the second
// returns a slice, the chain can be a step's Expand.
func Chain[A, B, C any](first func(context.Context, A) (B, error), second func(context.Context, B) (C, error)) func(context.Context, A) (C, error) {
	return func(ctx context.Context, record A) (item C, err error) {
		between, err := first(ctx, record)
		if err != nil {
			return item, err
		}
		return second(ctx, between)
	}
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
// branch or a later step has committed anything, restarts keep to the choice
// without calling Cond, unless a branch holds a step with [Rules.RunAgain].
type If struct {
	// Cond runs on the manager. It can read [chunk.Value] entries, and the
	// outcomes of the steps before it, by name.
	Cond func(ctx context.Context, earlier map[string]Outcome) (bool, error)
	Then Step
	Else Step
}

// ForEach runs steps that are found only when the job gets there, such as one for
// each file or tenant. A restart goes on with the same items, and passes over the
// steps that have completed.
//
// If an item fails, the others still run, unless five in a row have failed. To
// later steps, the [Outcome] under Name sums up those of all the items.
type ForEach struct {
	// Name is unique in the job. The repository calls an item's steps
	// Name[item].step. Required.
	Name string
	// List returns up to 1,000 distinct items. It runs on the manager, until it has
	// once succeeded for the instance. It can use [Lookup] and [chunk.Value]. Required.
	List func(context.Context) ([]string, error)
	// Do builds an item's step, which may be a [Sequence]. Like [Job.Steps], it is
	// called by the manager and every worker, and must touch nothing. Required.
	Do func(item string) Step
	// Limit is how many items run at once, in the order of the list. The default is 4.
	Limit int
}

// OnFailure runs Do only when an earlier step of the same list has failed, in
// each execution where one does. The execution still ends as FAILED, and can be
// restarted. [Current] gives Do the cause.
type OnFailure struct {
	Do Step
}

func (ChunkStep[In, Out]) isStep() {}
func (TaskStep) isStep()           {}
func (Sequence) isStep()           {}
func (Parallel) isStep()           {}
func (If) isStep()                 {}
func (ForEach) isStep()            {}
func (OnFailure) isStep()          {}
