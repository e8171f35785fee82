package tranchetest

import (
	"context"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/param"
)

// A tripwire wraps one process's copy of a job, so that it tells the trial of
// each site that it comes to. The engine knows nothing of it.
type tripwire struct {
	trial *trial
	in    *process
}

func (w tripwire) reach(step string, m moment, position int64) error {
	return w.trial.reach(w.in, site{step, m}, position)
}

func (w tripwire) job(job tranche.Job) tranche.Job {
	if job.Steps == nil {
		return job // for the engine to refuse
	}
	wired := job
	wired.Hooks.After = whileAlive(w.in, job.Hooks.After)
	wired.Steps = func(p tranche.Params) ([]tranche.Step, error) {
		root, err := graph.Build(job, param.Values(p))
		for _, step := range root.Steps() {
			w.step(step)
		}
		return []tranche.Step{graph.Built{Root: root}}, err
	}
	return wired
}

// whileAlive returns a hook that a dead process does not run. It may be given nil.
func whileAlive[T any](p *process, hook func(context.Context, T)) func(context.Context, T) {
	return func(ctx context.Context, about T) {
		if hook != nil && !p.dead.Load() {
			hook(ctx, about)
		}
	}
}

func (w tripwire) step(s *graph.Step) {
	s.Rules.StartLimit = 0
	after := whileAlive(w.in, s.Hooks.After)
	s.Hooks.After = func(ctx context.Context, outcome tranche.Outcome) {
		if after(ctx, outcome); outcome.Err == nil {
			_ = w.reach(s.Name, afterStep, 0) // the process finds out by itself
		}
	}
	if s.Task != nil {
		s.Task = then(w, s.Task, site{s.Name, afterTask})
		return
	}
	w.chunkHooks(s.Name, &s.ChunkHooks)
	w.pipeline(s.Pipeline)
}

// then returns fn followed by a site.
func then[T any](w tripwire, fn func(context.Context, T) error, at site) func(context.Context, T) error {
	return func(ctx context.Context, argument T) error {
		if err := fn(ctx, argument); err != nil {
			return err
		}
		return w.reach(at.step, at.moment, 0)
	}
}

func (w tripwire) chunkHooks(step string, hooks *tranche.ChunkHooks) {
	last := func(c tranche.Chunk) int64 { return c.Position + int64(c.Records) - 1 }
	before, after := hooks.Before, whileAlive(w.in, hooks.After)
	hooks.Before = func(ctx context.Context, c tranche.Chunk) error {
		if err := w.reach(step, beforeChunk, last(c)); err != nil || before == nil {
			return err
		}
		return before(ctx, c)
	}
	hooks.After = func(ctx context.Context, c tranche.Chunk) {
		after(ctx, c)
		_ = w.reach(step, afterCommit, last(c)) // a dead process cannot reply
	}
}

func (w tripwire) pipeline(p *chunkstep.Pipeline) {
	const leastChunks, mostRecords = 5, 250
	if last, known := w.trial.clean[site{p.Name, whileReading}]; known {
		if size := int(min(max((last+1)/leastChunks, 1), mostRecords)); p.ChunkSize == 0 || size < p.ChunkSize {
			p.ChunkSize = size
		}
	}
	for m, hook := range map[moment]*chunkstep.Hook{afterPrepare: &p.Prepare, afterCheckpoint: &p.Checkpoint, afterFinish: &p.Finish} {
		if *hook != nil {
			*hook = then(w, *hook, site{p.Name, m})
		}
	}
	written, newOutput := site{p.Name, afterWrite}, p.NewOutput
	if p.External {
		written.moment = afterExternalWrite
	}
	p.Input = wiredInput{p.Input, w, p.Name}
	p.NewOutput = func() chunkstep.Output { return wiredOutput{newOutput(), w, written} }
}

type wiredInput struct {
	chunkstep.Input
	wire tripwire
	step string
}

func (in wiredInput) Read(ctx context.Context, fields []string, keys chunk.Range, to chunkstep.Intake) error {
	return in.Input.Read(ctx, fields, keys, &wiredIntake{Intake: to, input: in})
}

type wiredIntake struct {
	chunkstep.Intake
	input    wiredInput
	position int64
}

func (in *wiredIntake) Record(r wire.Record, content, key []byte) error {
	if err := in.Intake.Record(r, content, key); err != nil {
		return err
	}
	in.position++
	return in.input.wire.reach(in.input.step, whileReading, in.position-1)
}

type wiredOutput struct {
	chunkstep.Output
	wire    tripwire
	written site
}

func (o wiredOutput) Write(ctx context.Context, from, to int, frame chunkstep.Frame) error {
	if err := o.Output.Write(ctx, from, to, frame); err != nil {
		return err
	}
	return o.wire.reach(o.written.step, o.written.moment, frame.Position(to-from-1))
}
