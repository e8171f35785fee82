package manager

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/wait"
	"github.com/tranche/tranche/manager/internal/flow"
	"github.com/tranche/tranche/manager/internal/intake"
)

// driver does the I/O around a step's flow.Machine. Its loop owns its state and
// never blocks: whatever can wait runs as a background task.
type driver struct {
	*stepOpener
	machine   *flow.Machine
	intake    *intake.Intake
	publisher *broker.Publisher

	inFlight map[int64]*openChunk
	outbox   chan *broker.PendingPublish

	backgroundCtx       context.Context
	endReading, endWork context.CancelFunc
	backgroundGroup     sync.WaitGroup
	// results are the background tasks' callbacks, which the loop runs.
	results chan func(now time.Time)

	// folding keeps a checkpoint from meeting one that has timed out and is still running.
	folding sync.Mutex

	// senders are the writer's, once knowsSenders is set.
	senders      []jobctx.Sender
	knowsSenders bool

	// positions counts those of the input, once that is all read.
	inputRead bool
	positions int64
	// unsaved checkpoints wait while an earlier batch of them is being saved.
	unsaved     []flow.Checkpoint
	saving      bool
	diagnostics diagnostics
}

// openChunk is a chunk that has been sent and has no outcome yet.
type openChunk struct {
	cutter.Chunk
	pending *broker.PendingPublish
	// divided says that a worker has asked to commit it in parts, and reached how
	// far those are known to go.
	divided bool
	reached int64
}

func newDriver(s *stepRun) *driver {
	reading, endReading := context.WithCancel(s.signals.reading)
	s.scope.Parts = s.bus.LocalStore().Parts()
	opener := s.newPlanner(reading)
	config := s.tuning.flow(opener.input.Ranged())
	d := &driver{
		machine: flow.New(config, time.Now()), publisher: s.queues.publisher(s.step.Name),
		inFlight: map[int64]*openChunk{}, results: make(chan func(time.Time)),
		outbox: make(chan *broker.PendingPublish, 2*config.Window.Chunks),
	}
	d.stepOpener, d.endReading = opener, endReading
	d.backgroundCtx, d.endWork = context.WithCancel(s.signals.closing)
	records, bytes := s.tuning.chunkLimits(s.step.Chunked, s.bus.MaxMessage())
	d.intake = intake.New(intake.Config{
		Input: d.input, Rereads: s.step.Chunked.Rereads, Fields: d.fields, Committed: s.row.Checkpoint.V,
		Step: s.row.ID, Epoch: s.run.ID, MaxRecords: records, MaxBytes: bytes,
		OnEmpty: func() { d.writerLink.NoRecords.Store(true) },
	}, d.stepOpener)
	d.readerLink = jobctx.ReaderLink{Outlet: d.intake, Access: d.Access(), ChunkRecords: records, Kept: new(jobctx.Kept)}
	d.readerLink.RetryLimit = cmp.Or(s.tuning.RetryLimit, -1)
	return d
}

// drive runs until the machine says that it is over, and returns its cause.
func (d *driver) drive() error {
	defer d.stopBackground()
	d.background(d.read)
	d.backgroundGroup.Go(d.publish)
	d.backgroundGroup.Go(d.flushSlowInput)
	ticker := time.NewTicker(min(100*time.Millisecond, max(d.tuning.CheckpointInterval/2, time.Millisecond)))
	defer ticker.Stop()
	stop, abort := d.signals.reading.Done(), d.signals.working.Done()
	for !d.dispatch(time.Now()) {
		var chunks chan cutter.Chunk
		if d.hasRoom() {
			chunks = d.chunks
		}
		select {
		case c := <-chunks:
			d.add(c)
		case reply := <-d.publisher.Replies:
			d.handleReply(reply)
		case report := <-d.results:
			report(time.Now())
		case <-ticker.C:
			d.observe(time.Now())
		case <-stop:
			stop = nil
			d.announceDrain()
			d.interrupt()
		case <-abort:
			abort = nil
			d.interrupt()
		}
	}
	return d.cause()
}

func (d *driver) hasRoom() bool {
	return d.machine.HasRoom() && (!d.writerLink.Serial.Load() || d.machine.View().Open.Chunks == 0)
}

// announceDrain tells whoever asked for a stop what it is waiting for.
func (d *driver) announceDrain() {
	if open := d.machine.View().Open.Chunks; open > 0 && d.signals.working.Err() == nil {
		d.log.Info("stopping; waiting up to "+d.tuning.drainTimeout().String()+" for the chunks in flight", "chunks", open)
	}
}

func (d *driver) interrupt() {
	now, reason := time.Now(), d.signals.interruption()
	switch cause := context.Cause(d.signals.working); {
	case cause == nil || errors.Is(cause, errDrainOver): // the machine keeps the same deadline
		d.machine.Stop(now)
	case errors.Is(reason, ErrStopped):
		d.machine.Cancel(now, flow.ErrStopped)
	default:
		d.machine.Cancel(now, reason)
	}
}

func (d *driver) cause() error {
	cause := d.machine.Cause()
	failure, chunkFailed := errors.AsType[*ledger.Failure](cause)
	switch {
	case errors.Is(cause, flow.ErrStopped):
		return d.signals.interruption()
	case errors.Is(cause, flow.ErrStalled):
		return d.stalled()
	case chunkFailed && !failure.BadRecord:
		return d.diagnostics.blocker.explain(time.Now(), cause)
	default:
		return cause
	}
}

// dispatch does what the machine asks, and reports whether it is over.
func (d *driver) dispatch(now time.Time) bool {
	d.machine.Holding(d.scope.Parts.Size(d.owner.Step))
	d.startSending(now)
	ready := d.machine.Ready(now)
	d.queueCheckpoints(ready.Checkpoints)
	if ready.Over {
		return true
	}
	if d.machine.Cause() != nil {
		d.endReading()
	}
	for _, seq := range ready.Publish {
		d.enqueue(d.inFlight[seq])
	}
	for _, seq := range ready.Release {
		d.release(seq)
	}
	if len(ready.Audit) > 0 {
		d.audit(ready.Audit)
	}
	if ready.Fold {
		d.background(d.fold)
	}
	if ready.Send != nil {
		d.sendInBackground(*ready.Send)
	}
	d.saveLater()
	return false
}

func (d *driver) add(c cutter.Chunk) {
	if local := d.bus.LocalStore(); c.ByReference && local != nil {
		local.Put(wire.Unseal(c.Message, c.Head))
	}
	d.inFlight[c.Seq] = &openChunk{Chunk: c, reached: c.Span.Start, pending: &broker.PendingPublish{Message: message(c)}}
	load := flow.Chunk{Start: c.Span.Start, End: c.Span.End(), Bytes: int64(len(c.Message))}
	if p := c.Partition; p != nil {
		load = loadOf(c.Span.Start, p)
	}
	d.machine.Add(time.Now(), load)
}

// loadOf weighs a partition by the records that it stands for.
func loadOf(start int64, p *partition.Partition) flow.Chunk {
	return flow.Chunk{Start: start, End: start + p.Positions(), Vacant: p.Positions() - max(p.Records, 1), Bytes: p.Bytes}
}

func (d *driver) release(seq int64) {
	d.bus.LocalStore().Remove(wire.ID{Step: d.owner.Step, Epoch: d.owner.Epoch, Seq: seq})
	delete(d.inFlight, seq)
}

func (d *driver) enqueue(open *openChunk) {
	open.pending = &broker.PendingPublish{Message: open.pending.Message}
	select {
	case d.outbox <- open.pending:
	default: // the broker is frozen; an audit will bring the chunk back here
		open.pending.GiveUp()
	}
}

func (d *driver) publish() {
	for {
		select {
		case pending := <-d.outbox:
			d.publisher.Publish(pending)
		case <-d.backgroundCtx.Done():
			return
		}
	}
}

func (d *driver) handleReply(message *nats.Msg) {
	reply, err := wire.DecodeReply(message.Data)
	if err != nil || reply.Step != d.owner.Step || reply.Epoch != d.owner.Epoch {
		d.diagnostics.ignored++
		return
	}
	now := time.Now()
	for _, commit := range reply.Committed {
		switch open := d.inFlight[commit.Seq]; {
		case open != nil && open.divided: // an older release's worker takes the first part for the whole
			d.machine.LookInLedger()
		case open == nil || open.Span.Digest != commit.Digest || !d.machine.Committed(now, commit.Seq):
			d.diagnostics.ignored++
		}
	}
	if reply.Describe != nil {
		d.describePart(message, *reply.Describe)
	}
	if reply.StopJob {
		d.stopOnRequest()
		d.interrupt()                                             // before the reply of the caller's chunk, which may be the last
		d.backgroundGroup.Go(func() { _ = message.Respond(nil) }) // without an answer, the worker asks again
	}
	if reply.Activity != "" {
		d.noteActivity(now, reply)
	}
	if reply.LookInLedger {
		d.machine.LookInLedger()
	}
	if reply.HandedBack != "" {
		d.noteHandBack(now, reply)
	}
}

// describePart answers a worker that has to commit a chunk in parts. The answer
// is an empty span if the chunk is no longer open.
func (d *driver) describePart(request *nats.Msg, part wire.Part) {
	var whole cutter.Chunk
	if open := d.inFlight[part.Seq]; open != nil && open.Partition == nil {
		whole, open.divided = open.Chunk, true
	}
	d.backgroundGroup.Go(func() { broker.AnswerPart(request, whole.Part(part.Start, part.Count)) })
}

// background runs task on its own goroutine, and the callback that it returns in the
// loop.
func (d *driver) background(task func(context.Context) (report func(now time.Time))) {
	d.backgroundGroup.Go(func() {
		report := task(d.backgroundCtx)
		select {
		case d.results <- report:
		case <-d.backgroundCtx.Done():
		}
	})
}

func (d *driver) read(context.Context) func(time.Time) {
	positions, err := errs.Await(d.ctx, func() (int64, error) { return d.intake.Run(d.ctx) })
	interrupted := d.ctx.Err() != nil
	err = d.explain(err)
	_, panicked := errors.AsType[*errs.Panic](err)
	return func(now time.Time) {
		switch {
		case interrupted && !panicked: // the machine has the cause, or is about to
		case err != nil:
			d.machine.Fail(now, d.diagnostics.blocker.explain(now, err))
		default:
			d.inputRead, d.positions = true, positions
			d.machine.InputEnded()
		}
	}
}

// flushSlowInput sends the partial chunks of a slow reader. It uses no ticker, which
// after a call that a full window held up would fire at once, and cut a chunk short.
func (d *driver) flushSlowInput() {
	for wait.Sleep(d.ctx, 500*time.Millisecond) {
		d.intake.FlushStale()
	}
}

// stopBackground ends the background tasks. One that is stuck on a frozen broker is
// left running.
func (d *driver) stopBackground() {
	d.endReading()
	d.endWork()
	for seq := range d.inFlight {
		d.release(seq)
	}
	_ = errs.Call(d.backgroundCtx, func() error { d.backgroundGroup.Wait(); return nil })
}
