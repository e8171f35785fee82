package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/manager/internal/flow"
	"github.com/tranche/tranche/manager/internal/intake"
)

// manager follows package manager's driver, around the real machine and intake.
type manager struct {
	*world
	*host
	epoch  int64
	config flow.Config

	machine    *flow.Machine
	reading    *thread
	endReading context.CancelFunc
	records    []record
	tampered   bool
	access     partition.Access
	inFlight   map[int64]*publication
	chunks     map[int64]cutter.Chunk
	reached    map[int64]int64
	total      int64
	recorded   map[int64]bool

	over, ended bool
	cause       error
}

func (w *world) startManager() *manager {
	window := 1 + w.Int64N(8)
	m := &manager{world: w, epoch: int64(len(w.managers) + 1), inFlight: map[int64]*publication{}, chunks: map[int64]cutter.Chunk{}, reached: map[int64]int64{}, recorded: map[int64]bool{}, config: flow.Config{
		Window:             flow.Load{Chunks: window, Records: math.MaxInt64, Bytes: pick[int64](w, 300, 1<<20, 1<<20)},
		Distance:           flow.Load{Chunks: window + w.Int64N(12), Records: pick[int64](w, 12, 1000, 1000), Bytes: 1 << 20},
		CheckpointInterval: pick(w, 5*ms, 40*ms, never), AuditInterval: 40 * ms,
		StallTimeout: stallTimeout, DrainTimeout: pick(w, 10*ms, 150*ms), Rate: pick[float64](w, 0, 0, 0, 20),
	}}
	if w.input.partitioned && w.IntN(4) > 0 {
		m.access = partition.Granted
	}
	m.host = &host{name: fmt.Sprint("manager ", m.epoch)}
	w.managers = append(w.managers, m)
	w.spawn(m.host, func(t *thread) {
		m.cause = m.run(t)
		m.ended = true
		w.note(m.host, "execution ended", m.cause)
	})
	return m
}

func retry(fn func() (stepRow, error)) (stepRow, error) {
	for {
		if step, err := fn(); err == nil || errors.Is(err, errFenced) {
			return step, err
		}
	}
}

func (m *manager) fence(t *thread) (stepRow, error) {
	step, err := retry(func() (stepRow, error) { return m.db.fence(t, m.epoch) })
	if err != nil {
		m.note(m.host, "zombie fenced out")
	} else {
		m.note(m.host, "fence closed", step.checkpoint.Watermark(), len(step.checkpoint.Carried))
	}
	return step, err
}

func (m *manager) run(t *thread) error {
	step, err := m.fence(t)
	if err != nil || step.state == done {
		return err
	}
	m.openInput(step.checkpoint)
	m.machine = flow.New(m.config, m.clock())
	ctx, cancel := context.WithCancel(context.Background())
	m.endReading = cancel
	m.spawn(m.host, func(t *thread) { m.read(ctx, t, step.checkpoint) })
	for !t.await(15*ms, func() bool { return m.over }) {
		m.dispatch()
	}
	cause := m.machine.Cause()
	m.require(!errors.Is(cause, flow.ErrStalled) && !errors.Is(cause, flow.ErrLedgerBehind), "the machine gave up: %v", cause)
	if step, err = m.fence(t); err != nil {
		return err
	}
	m.record(m.machine.Close(m.clock(), step.checkpoint.Watermark()))
	if cause != nil {
		return cause
	}
	m.require(step.checkpoint.Watermark() == m.total && len(step.checkpoint.Carried) == 0, "the machine finished before the ledger covered the input")
	_, err = retry(func() (stepRow, error) {
		return m.db.fenced(t, m.epoch, stallTimeout, func(_ *tx, step *stepRow) error { step.state = done; return nil })
	})
	return err
}

func (m *manager) openInput(committed checkpoint.Checkpoint) {
	in := &m.input
	if m.db.step.epoch != m.epoch { // it was frozen, and its view no longer matters
		m.records, m.tampered = slices.Clone(in.records), true
		return
	}
	in.edit(committed)
	m.records = slices.Clone(in.records)
	if !in.keyed && in.variety == 0 && committed.Records() > 0 && !m.calm() && m.IntN(8) == 0 {
		victim := pick(m.world, append([]checkpoint.Span{committed.Prefix}, in.moved...)...)
		if m.tampered = victim.Count > 0; m.tampered {
			m.records[victim.Start+m.Int64N(victim.Count)].text = "w altered"
		}
	}
}

func (m *manager) read(ctx context.Context, t *thread, committed checkpoint.Checkpoint) {
	m.reading = t
	source := &reader{Rand: m.Rand, partitionSize: pick(m.world, 3, 15), keyed: m.input.keyed, records: m.records}
	in := intake.New(intake.Config{
		Input: source, Committed: committed, Step: strings.Repeat("0", 32), Epoch: m.epoch,
		MaxRecords: 1 + m.IntN(5), MaxBytes: pick(m.world, wire.HeaderSize+50, 1<<20),
	}, m)
	source.between = func() {
		if m.unlucky() {
			in.FlushStale()
			t.sleep(m.latency())
		}
	}
	total, err := in.Run(ctx)
	if _, lost := errors.AsType[*checkpoint.LostError](err); lost {
		m.require(m.tampered, "an input that was only edited between committed spans is refused: %v", err)
		m.note(m.host, "altered input refused")
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		m.machine.Fail(m.clock(), err)
	default:
		m.total = total
		m.machine.InputEnded()
	}
	m.dispatch()
}

func (m *manager) Access() partition.Access                 { return m.access }
func (*manager) Check(chunk.Header) (bool, error)           { return false, nil }
func (*manager) Section(chunk.Header, int64) (int64, error) { return 0, nil }

func (m *manager) Open(located checkpoint.Checkpoint, moves []chunk.Move) error {
	if len(moves) > 0 {
		m.note(m.host, "carried spans moved", moves)
	}
	_, err := retry(func() (stepRow, error) {
		return m.db.fenced(m.reading, m.epoch, stallTimeout, func(x *tx, step *stepRow) error {
			if m.over || m.machine.Cause() != nil { // the real transaction has lost its context
				return errFenced
			}
			if step.state != open {
				step.state, step.checkpoint = open, located
				x.onCommit = func() { m.input.moved = nil; m.oracle.opened(m, located) }
			}
			return nil
		})
	})
	return err
}

func (m *manager) Send(c cutter.Chunk) error {
	m.reading.await(never, func() bool { return m.machine.HasRoom() || m.machine.Cause() != nil })
	if !m.machine.HasRoom() {
		return context.Canceled
	}
	m.inFlight[c.Seq], m.chunks[c.Seq] = &publication{message: c.Message, leftAt: unsent}, c
	load := flow.Chunk{Start: c.Span.Start, End: c.Span.End(), Bytes: int64(len(c.Message))}
	if p := c.Partition; p != nil {
		load.Vacant = p.Positions() - max(p.Records, 1)
	}
	m.machine.Add(m.clock(), load)
	m.dispatch()
	return nil
}

const unsent = -1

func (m *manager) dispatch() {
	if m.over {
		return
	}
	ready := m.machine.Ready(m.clock())
	m.record(ready.Checkpoints)
	if m.over = ready.Over; m.machine.Cause() != nil {
		m.endReading()
	}
	if m.over {
		return
	}
	for _, seq := range ready.Publish {
		if old := m.inFlight[seq]; old.leftAt != unsent {
			m.note(m.host, "chunk sent again", seq)
			m.oracle.checkResend(chunkID{m.epoch, seq}, old)
		}
		m.inFlight[seq] = m.broker.publish(m.inFlight[seq].message)
	}
	for _, seq := range ready.Release {
		delete(m.inFlight, seq)
	}
	m.require(int64(len(m.inFlight)) <= m.config.Window.Chunks, "%d chunks in flight is over the window", len(m.inFlight))
	if len(ready.Audit) > 0 {
		m.audit(ready.Audit)
	}
	if ready.Fold {
		m.spawn(m.host, m.fold)
	}
}

func (m *manager) record(checkpoints []flow.Checkpoint) {
	for _, c := range checkpoints {
		m.note(m.host, fmt.Sprintf("%s checkpoint %s", c.Kind, c.Status), c.Watermark)
		m.require(!m.recorded[c.ID], "checkpoint %d has ended twice", c.ID)
		m.require(c.Status == flow.Aborted || c.Watermark <= m.db.step.checkpoint.Watermark(), "checkpoint %d is complete beyond the watermark", c.ID)
		m.recorded[c.ID] = true
	}
}

func (m *manager) handleReply(r wire.Reply) {
	if m.over {
		return
	}
	for _, commit := range r.Committed {
		if !m.machine.Committed(m.clock(), commit.Seq) {
			m.note(m.host, "reply ignored", commit.Seq)
		}
	}
	if r.LookInLedger {
		m.machine.LookInLedger()
	}
	m.dispatch()
}

func (m *manager) describePart(seq, start, count int64) checkpoint.Span {
	if m.over || m.inFlight[seq] == nil || m.unlucky() {
		return checkpoint.Span{}
	}
	return m.chunks[seq].Part(start, count)
}

func (m *manager) audit(seqs []int64) {
	publications := make([]*publication, len(seqs))
	for i, seq := range seqs {
		publications[i] = m.inFlight[seq]
	}
	m.spawn(m.host, func(t *thread) {
		var f flow.Findings
		askBroker := func() {
			t.sleep(m.latency())
			for i, p := range publications {
				if p.leftAt != 0 && m.sabotage != nothingIsSentAgain {
					f.Missing = append(f.Missing, seqs[i])
				}
			}
		}
		if m.sabotage != auditAsksBrokerLast {
			askBroker()
		}
		s, err := m.db.audit(t, m.epoch, seqs)
		if m.sabotage == auditAsksBrokerLast {
			askBroker()
		}
		f.Watermark = s.Watermark
		for _, seq := range seqs {
			if c := m.chunks[seq].Span; s.Reached(c) == c.End() {
				f.Committed = append(f.Committed, seq)
			} else if s.Reached(c) > max(c.Start, m.reached[seq]) {
				m.reached[seq], f.Advanced = s.Reached(c), true
			}
		}
		for _, seq := range s.failed {
			f.Failed = append(f.Failed, flow.Failure{Seq: seq, Err: errChunk})
		}
		if err != nil {
			f = flow.Findings{}
		}
		m.answered(err, func() { m.machine.Audited(m.clock(), f) })
	})
}

func (m *manager) fold(t *thread) {
	step, err := m.db.fenced(t, m.epoch, stallTimeout, func(x *tx, step *stepRow) error {
		if m.over { // the real transaction has lost its context
			return errConnection
		}
		return fold(x, step)
	})
	m.answered(err, func() {
		if err != nil {
			m.machine.FoldFailed(m.clock())
		} else {
			m.machine.Folded(m.clock(), step.checkpoint.Watermark())
		}
	})
}

func (m *manager) answered(err error, report func()) {
	if m.over {
		return
	}
	if errors.Is(err, errFenced) {
		m.machine.Cancel(m.clock(), err)
	}
	report()
	m.dispatch()
}

func (m *manager) stop() {
	if m.machine != nil {
		m.answered(nil, func() { m.machine.Stop(m.clock()) })
	}
}

func (m *manager) cancel() {
	if m.machine != nil {
		m.answered(nil, func() { m.machine.Cancel(m.clock(), flow.ErrStopped) })
	}
}
