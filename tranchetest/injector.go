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

// An injector wraps one process's copy of a job, so that it reports each site that
// it reaches to the crashRun. The engine knows nothing of it.
type injector struct {
	crashRun *crashRun
	in       *process
}

func (inj injector) reach(step string, m moment, position int64) error {
	return inj.crashRun.reach(inj.in, site{step, m}, position)
}

func (inj injector) job(job tranche.Job) tranche.Job {
	if job.Steps == nil {
		return job // for the engine to refuse
	}
	wrapped := job
	wrapped.Hooks.After = whileAlive(inj.in, job.Hooks.After)
	wrapped.Steps = func(p tranche.Params) ([]tranche.Step, error) {
		root, err := graph.Build(job, param.Values(p))
		for _, step := range root.Steps() {
			inj.step(step)
		}
		return []tranche.Step{graph.Built{Root: root}}, err
	}
	return wrapped
}

// whileAlive returns a hook that a dead process does not run. It may be given nil.
func whileAlive[T any](p *process, hook func(context.Context, T)) func(context.Context, T) {
	return func(ctx context.Context, about T) {
		if hook != nil && !p.dead.Load() {
			hook(ctx, about)
		}
	}
}

func (inj injector) step(s *graph.Step) {
	s.Rules.StartLimit = 0
	after := whileAlive(inj.in, s.Hooks.After)
	s.Hooks.After = func(ctx context.Context, outcome tranche.Outcome) {
		if after(ctx, outcome); outcome.Err == nil {
			_ = inj.reach(s.Name, afterStep, 0) // the process finds out by itself
		}
	}
	if s.Task != nil {
		s.Task = thenReach(inj, s.Task, site{s.Name, afterTask})
		return
	}
	inj.chunkHooks(s.Name, &s.ChunkHooks)
	inj.chunked(s.Chunked)
}

// thenReach returns fn followed by a site.
func thenReach[T any](inj injector, fn func(context.Context, T) error, at site) func(context.Context, T) error {
	return func(ctx context.Context, argument T) error {
		if err := fn(ctx, argument); err != nil {
			return err
		}
		return inj.reach(at.step, at.moment, 0)
	}
}

func (inj injector) chunkHooks(step string, hooks *tranche.ChunkHooks) {
	last := func(c tranche.Chunk) int64 { return c.Position + int64(c.Records) - 1 }
	before, after := hooks.Before, whileAlive(inj.in, hooks.After)
	hooks.Before = func(ctx context.Context, c tranche.Chunk) error {
		if err := inj.reach(step, beforeChunk, last(c)); err != nil || before == nil {
			return err
		}
		return before(ctx, c)
	}
	hooks.After = func(ctx context.Context, c tranche.Chunk) {
		after(ctx, c)
		_ = inj.reach(step, afterCommit, last(c)) // a dead process cannot reply
	}
}

func (inj injector) chunked(p *chunkstep.Step) {
	const leastChunks, maxRecords = 5, 250
	if last, known := inj.crashRun.clean[site{p.Name, whileReading}]; known {
		if size := int(min(max((last+1)/leastChunks, 1), maxRecords)); p.ChunkSize == 0 || size < p.ChunkSize {
			p.ChunkSize = size
		}
	}
	for m, hook := range map[moment]*chunkstep.Hook{afterPrepare: &p.Prepare, afterCheckpoint: &p.Checkpoint, afterFinish: &p.Finish} {
		if *hook != nil {
			*hook = thenReach(inj, *hook, site{p.Name, m})
		}
	}
	written, newOutput := site{p.Name, afterWrite}, p.NewOutput
	if p.External {
		written.moment = afterExternalWrite
	}
	p.Input = injectedInput{p.Input, inj, p.Name}
	p.NewOutput = func() chunkstep.Output { return injectedOutput{newOutput(), inj, written} }
}

type injectedInput struct {
	chunkstep.Input
	injector injector
	step     string
}

func (in injectedInput) Read(ctx context.Context, fields []string, keys chunk.Range, to chunkstep.Intake) error {
	return in.Input.Read(ctx, fields, keys, &injectedIntake{Intake: to, input: in})
}

type injectedIntake struct {
	chunkstep.Intake
	input    injectedInput
	position int64
}

func (in *injectedIntake) Record(r wire.Record, content, key []byte) error {
	if err := in.Intake.Record(r, content, key); err != nil {
		return err
	}
	in.position++
	return in.input.injector.reach(in.input.step, whileReading, in.position-1)
}

type injectedOutput struct {
	chunkstep.Output
	injector injector
	written  site
}

func (o injectedOutput) Write(ctx context.Context, from, to int, info chunkstep.BatchInfo) error {
	if err := o.Output.Write(ctx, from, to, info); err != nil {
		return err
	}
	return o.injector.reach(o.written.step, o.written.moment, info.Position(to-from-1))
}
