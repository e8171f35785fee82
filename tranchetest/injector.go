package tranchetest

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/partition"
)

// An injector wraps one process's copy of a job, so that it reports each site that
// it reaches to the crashRun. The engine knows nothing of it.
type injector struct {
	crashRun *crashRun
	in       *process
	// partitioned says that the step in hand has read a partition.
	partitioned *atomic.Bool
}

func (inj injector) reach(step string, m moment, position int64) error {
	return inj.crashRun.reach(inj.in, site{step, m}, position)
}

// reachWith is reach for records that end at a position. Those of partitions are counted
// instead, as their positions leap and move.
func (inj injector) reachWith(at site, last int64, records int) error {
	if inj.partitioned.Load() {
		last = inj.crashRun.count(at, records)
	}
	return inj.crashRun.reach(inj.in, at, last)
}

func (inj injector) job(job tranche.Job) tranche.Job {
	if job.Steps == nil {
		return job // for the engine to refuse
	}
	wrapped := job
	wrapped.Hooks.After = whileAlive(inj.in, job.Hooks.After)
	wrapped.Steps = func(p tranche.Params) ([]tranche.Step, error) {
		root, err := graph.Build(job, param.Values(p))
		root.Edit(func(n *graph.Node) {
			if n.Step != nil {
				inj.step(n.Step)
			}
		})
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
	}
	if s.Chunked != nil {
		inj.partitioned, s.Chunked.Name = new(atomic.Bool), s.Name // which tells a ForEach's items apart
		inj.chunkHooks(s.Name, &s.ChunkHooks)
		inj.chunked(s.Chunked)
	}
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
		if err := inj.reachWith(site{step, beforeChunk}, last(c), c.Records); err != nil || before == nil {
			return err
		}
		return before(ctx, c)
	}
	hooks.After = func(ctx context.Context, c tranche.Chunk) {
		after(ctx, c)
		_ = inj.reachWith(site{step, afterCommit}, last(c), c.Records) // a dead process cannot reply
	}
}

func (inj injector) chunked(p *chunkstep.Step) {
	const leastChunks, maxRecords = 5, 250
	for _, reading := range []moment{whileReading, inPartition} {
		last, known := inj.crashRun.clean[site{p.Name, reading}]
		if size := int(min(max((last+1)/leastChunks, 1), maxRecords)); known && (p.ChunkSize == 0 || size < p.ChunkSize) {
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
	p.Input = injectedInput{p.Input, inj, p.Name, p.ChunkSize}
	if byPartitions := p.ByPartitions; byPartitions != nil {
		p.ByPartitions = func() chunkstep.Input { return injectedInput{byPartitions(), inj, p.Name, p.ChunkSize} }
	}
	p.NewOutput = func() chunkstep.Output { return injectedOutput{newOutput(), inj, written} }
}

type injectedInput struct {
	chunkstep.Input
	injector  injector
	step      string
	chunkSize int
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

func (in injectedInput) ReadPartition(ctx context.Context, fields []string, header chunk.Header, p partition.Partition, to chunkstep.Records) error {
	if p.Counted() { // whose positions are its records', and which is checked as a whole
		return in.Input.ReadPartition(ctx, fields, header, p, to)
	}
	in.injector.partitioned.Store(true)
	return in.Input.ReadPartition(ctx, fields, header, p, &injectedPartition{Records: to, input: in, header: header})
}

type injectedPartition struct {
	chunkstep.Records
	input  injectedInput
	header chunk.Header
	read   int
}

func (in *injectedPartition) Header(h chunk.Header) error {
	in.header = chunk.Header{Source: h.Source, Bytes: bytes.Clone(h.Bytes), Format: bytes.Clone(h.Format)}
	return in.Records.Header(h)
}

// Record repeats the header after each chunk's worth. That ends a part, where a quick
// worker would commit the whole partition at once.
func (in *injectedPartition) Record(r wire.Record, content, key []byte) error {
	err := in.Records.Record(r, content, key)
	if in.read++; err == nil && in.input.chunkSize > 0 && in.read%in.input.chunkSize == 0 {
		err = in.Records.Header(in.header)
	}
	return cmp.Or(err, in.input.injector.reach(in.input.step, inPartition, int64(in.read-1)))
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
	return o.injector.reachWith(o.written, info.Position(to-from-1), to-from)
}
