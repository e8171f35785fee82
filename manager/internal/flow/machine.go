// Package flow makes a manager's decisions about one chunk step: what to
// publish, when to look in the ledger, when to checkpoint, and when it is over.
//
// It does no I/O and reads no clock. Its caller reports events, each with the
// time, and then does what [Machine.Ready] asks. A wrong decision here can cost
// time but not records: the ledger alone lets a chunk commit.
package flow

import (
	"errors"
	"time"
)

// Config holds the machine's bounds. All but Rate must be positive.
type Config struct {
	// Window bounds the chunks that are sent and not yet committed.
	Window Load
	// Distance bounds all the chunks past the watermark, and so the ledger's rows
	// and what a restart must search for.
	Distance Load
	// Rate is the most records a second, or 0. Workers enforce it; the machine only
	// keeps chunks that are not yet due out of the queue, which other steps share.
	Rate float64

	CheckpointInterval time.Duration
	// AuditInterval is how long a chunk may go without a reply before it is
	// looked up, and the pause after a look or a fold that failed.
	AuditInterval time.Duration
	StallTimeout  time.Duration
	// DrainTimeout is how long open chunks get after a stop or a failure.
	DrainTimeout time.Duration
}

// Errors that the machine itself ends a step with.
var (
	ErrStopped = errors.New("stopped")
	ErrStalled = errors.New("stalled")
	// ErrLedgerBehind means that the database lost a commit that it had confirmed.
	ErrLedgerBehind = errors.New("the ledger lacks a chunk that was reported as committed; run the job again to resend it")
)

// Ready is the work that the events so far call for.
type Ready struct {
	// Publish lists chunks to send, for the first time or again.
	Publish []int64
	// Release lists chunks that will not be sent again.
	Release []int64
	// Audit lists chunks to look up, in the broker first and then in the ledger,
	// so that one that commits in between is seen. Answer with Audited.
	Audit []int64
	// Fold asks for the watermark to be advanced. Answer with Folded or FoldFailed.
	Fold bool
	// Send, if set, is for the writer's senders. Answer with Sent.
	Send *Send
	// Checkpoints have ended, and are to be recorded.
	Checkpoints []Checkpoint
	// Over says to close the fence and then call Close. Nothing else follows it.
	Over bool
}

// Machine is the state of one step in one execution.
type Machine struct {
	config  Config
	window  window
	tracker tracker
	// backlog is nil unless the records are sent on.
	backlog *backlog
	ready   Ready

	inputEnded bool
	// cause is why the step will not complete, and failedChunk where, if a chunk
	// is the cause. Setting it starts the drain.
	cause       error
	failedChunk int64
	drainUntil  time.Time
	cancelled   bool
	over        bool

	auditing, auditSoon bool
	nextAudit           time.Time
	// foldTarget is where the fold under way must get to, or 0 if there is none.
	foldTarget int64
	foldDue    bool
	// parted says that an open chunk has had parts committed since the last fold.
	parted         bool
	nextFold       time.Time
	nextCheckpoint time.Time
	lastProgress   time.Time
	lastHeartbeat  time.Time

	// held is the bytes of output that wait in memory for a fold.
	held int64
	// growth is about how many bytes of that a byte of input makes, or 0.
	growth float64

	// nextDue is when the rate lets the next chunk start, and early says that it
	// is too soon to send it.
	nextDue time.Time
	early   bool
}

// rateLead is how long before it is due a chunk is sent, so that none is late.
const rateLead = 500 * time.Millisecond

// So much held output asks for a fold, and twice as much makes the reader wait for one that is under way.
const foldHeld = 8 << 20

// anywhere is the target of a fold that need not move the watermark.
const anywhere = -1

// New returns a machine with no chunks.
func New(config Config, now time.Time) *Machine {
	return &Machine{config: config, window: window{first: 1}, lastProgress: now, nextCheckpoint: now.Add(config.CheckpointInterval)}
}

// HasRoom reports whether Add may be called.
func (m *Machine) HasRoom() bool {
	if m.foldTarget != 0 && m.held >= 2*foldHeld || m.backlog.isFull() {
		return false
	}
	open := m.window.open
	open.Bytes = max(open.Bytes, int64(m.growth*float64(open.Bytes)))
	return m.cause == nil && !m.over && !m.early && open.below(m.config.Window) && m.window.unfolded.below(m.config.Distance)
}

// Add takes the next chunk of the input. Chunks are numbered from 1.
func (m *Machine) Add(now time.Time, c Chunk) {
	m.ReaderAdvanced(now)
	m.ready.Publish = append(m.ready.Publish, m.window.add(c, now))
	if m.config.Rate > 0 {
		const longest = 100 * 365 * 24 * time.Hour // so that a tiny rate cannot overflow
		stretch := min(float64(c.records())/m.config.Rate*float64(time.Second), float64(longest))
		m.nextDue = later(m.nextDue, now).Add(time.Duration(stretch))
		m.pace(now)
	}
}

// pace holds the reader back for the rate. That time does not count as idle.
func (m *Machine) pace(now time.Time) {
	if m.early {
		m.ReaderAdvanced(now)
	}
	m.early = m.nextDue.After(now.Add(rateLead))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Heartbeat reports that a worker is busy with a chunk, within a timeout. It
// postpones a stall, but is not progress.
func (m *Machine) Heartbeat(now time.Time) { m.lastHeartbeat = now }

// ReaderAdvanced reports that the reader is active. That is progress only
// while no chunk is waiting.
func (m *Machine) ReaderAdvanced(now time.Time) {
	if m.window.open.Chunks == 0 {
		m.lastProgress = now
	}
}

// Holding reports how many bytes of output only a fold can take out of memory.
func (m *Machine) Holding(bytes int64) {
	m.held = bytes
	// Some of it belongs to open chunks, so a small sample would overstate it.
	open := m.window.open.Bytes
	if input := m.window.unfolded.Bytes - open; bytes >= foldHeld && input > open/8 {
		m.growth = float64(bytes) / float64(input)
	}
}

// InputEnded reports that every chunk has been added.
func (m *Machine) InputEnded() { m.inputEnded = true }

// Committed reports a worker's reply. It returns false for a late, repeated or
// unknown one, which changes nothing.
func (m *Machine) Committed(now time.Time, seq int64) bool {
	if m.over || !m.window.settle(seq, committed) {
		return false
	}
	m.lastProgress = now
	m.ready.Release = append(m.ready.Release, seq)
	return true
}

// LookInLedger asks for an audit of every open chunk.
func (m *Machine) LookInLedger() { m.auditSoon = true }

// Findings are the result of an audit. Its zero value is an audit that failed.
type Findings struct {
	// Missing chunks are those that the broker no longer holds.
	Missing []int64
	// The rest is from the ledger, and was read after the broker.
	Committed []int64
	// Advanced says that a chunk which is still open has had another part committed.
	Advanced  bool
	Watermark int64
	Failed    []Failure
}

// Failure is a chunk that can never commit.
type Failure struct {
	Seq int64
	Err error
}

// Audited reports an audit's findings.
func (m *Machine) Audited(now time.Time, f Findings) {
	m.auditing, m.nextAudit = false, now.Add(m.config.AuditInterval)
	for _, seq := range f.Committed {
		m.Committed(now, seq)
	}
	if f.Advanced {
		m.lastProgress, m.parted = now, true
	}
	m.committedBefore(now, f.Watermark)
	for _, failure := range f.Failed {
		m.chunkFailed(now, failure)
	}
	for _, seq := range f.Missing {
		if m.window.resend(seq, now) {
			m.ready.Publish = append(m.ready.Publish, seq)
		}
	}
}

func (m *Machine) committedBefore(now time.Time, watermark int64) {
	for seq, c := range m.window.openChunks() {
		if c.End > watermark {
			break
		}
		m.Committed(now, seq)
	}
}

func (m *Machine) chunkFailed(now time.Time, f Failure) {
	if !m.window.settle(f.Seq, failed) {
		return
	}
	m.ready.Release = append(m.ready.Release, f.Seq)
	m.record(m.tracker.abortBeyond(now, m.window.at(f.Seq).Start))
	// Of several failed chunks, the one to report is the first in the input.
	if m.cause == nil || errors.Is(m.cause, ErrStopped) || f.Seq < m.failedChunk {
		m.Fail(now, f.Err)
		m.cause, m.failedChunk = f.Err, f.Seq
	}
}

// Folded reports the watermark that a fold reached.
func (m *Machine) Folded(now time.Time, watermark int64) {
	if watermark < m.foldTarget {
		m.Cancel(now, ErrLedgerBehind)
	}
	m.foldTarget = 0
	m.committedBefore(now, watermark)
	unfolded := m.window.unfolded.Bytes
	m.window.fold(watermark)
	m.backlog.add(watermark, unfolded-m.window.unfolded.Bytes)
	m.record(m.tracker.complete(now, watermark))
}

// FoldFailed reports a fold that may be tried again.
func (m *Machine) FoldFailed(now time.Time) {
	m.foldTarget, m.foldDue, m.nextFold = 0, true, now.Add(m.config.AuditInterval)
}

// Stop begins a savepoint: no more chunks are taken, and the open ones drain.
func (m *Machine) Stop(now time.Time) {
	if m.cause == nil {
		m.Fail(now, ErrStopped)
		m.tracker.trigger(now, Savepoint, m.window.end)
	}
}

// Fail is Stop with a cause. The first cause is kept, but any replaces a stop.
func (m *Machine) Fail(now time.Time, cause error) {
	if m.cause == nil {
		m.drainUntil = now.Add(m.config.DrainTimeout)
	}
	if m.cause == nil || errors.Is(m.cause, ErrStopped) {
		m.cause = cause
	}
}

// Cancel is Fail without the drain.
func (m *Machine) Cancel(now time.Time, cause error) {
	m.Fail(now, cause)
	m.cancelled = true
}

// Ready returns what is to be done now. Call it after each event, and several
// times in each of the configured intervals.
func (m *Machine) Ready(now time.Time) Ready {
	m.pace(now)
	if m.backlog.isSending() { // which has a timeout of its own
		m.Heartbeat(now)
	}
	if !m.over && now.Sub(later(m.lastProgress, m.lastHeartbeat)) >= m.config.StallTimeout {
		m.Cancel(now, ErrStalled)
	}
	if m.over = m.over || m.finished(now); !m.over {
		m.considerAudit(now)
		m.considerFold(now)
		m.considerSend(now)
	}
	ready := m.ready
	m.ready, ready.Over = Ready{}, m.over
	return ready
}

func (m *Machine) finished(now time.Time) bool {
	if m.cancelled || m.cause != nil && !now.Before(m.drainUntil) {
		return true
	}
	return (m.inputEnded || m.cause != nil) && m.window.open.Chunks == 0 && m.foldTarget == 0 && !m.backlog.isSending()
}

func (m *Machine) considerAudit(now time.Time) {
	if m.auditing || !m.auditSoon && now.Before(m.nextAudit) {
		return
	}
	for seq, c := range m.window.openChunks() {
		if m.auditSoon || now.Sub(c.sent) >= m.config.AuditInterval {
			m.ready.Audit = append(m.ready.Audit, seq)
		}
	}
	m.auditing, m.auditSoon = len(m.ready.Audit) > 0, false
	m.nextAudit = now.Add(m.config.AuditInterval / 4)
}

func (m *Machine) considerFold(now time.Time) {
	if m.cause == nil && !now.Before(m.nextCheckpoint) {
		// With nothing sent, as while a restart reads past its records, it stays due.
		if m.foldDue = true; m.window.unfolded.Chunks > 0 {
			m.nextCheckpoint = now.Add(m.config.CheckpointInterval)
			m.tracker.trigger(now, Periodic, m.window.end)
		}
	}
	frontier, foldable := m.window.frontier()
	if !foldable && m.foldDue && m.parted { // or the rows of long partitions would pile up
		frontier, foldable = anywhere, true
	}
	if m.foldTarget != 0 || !foldable || now.Before(m.nextFold) {
		return
	}
	if m.foldDue || m.crowded() || m.held >= foldHeld || m.tracker.covered(frontier) {
		m.foldTarget, m.foldDue, m.parted, m.ready.Fold = frontier, false, false, true
	}
}

// crowded asks for a fold at half the distance, so that this bound does not pause the reader.
// A fold reads the rows of all the chunks, so until then it waits for a fair share to pass.
func (m *Machine) crowded() bool {
	const share = 8
	w := &m.window
	return !w.unfolded.below(m.config.Distance) || !w.unfolded.below(m.config.Distance.half()) && share*w.contiguous >= len(w.chunks)
}

// Cause is why the step cannot complete, or nil.
func (m *Machine) Cause() error { return m.cause }

// Close takes the watermark at the closed fence, and returns the last
// checkpoints.
func (m *Machine) Close(now time.Time, watermark int64) []Checkpoint {
	switch {
	case m.cause == nil:
		m.tracker.trigger(now, Final, watermark)
	case errors.Is(m.cause, ErrStopped) && !m.cancelled:
		m.tracker.settleSavepoint(watermark)
	}
	return append(m.tracker.complete(now, watermark), m.tracker.abortBeyond(now, watermark)...)
}

func (m *Machine) record(ended []Checkpoint) {
	m.ready.Checkpoints = append(m.ready.Checkpoints, ended...)
}

// Idle is how long nothing has moved.
func (m *Machine) Idle(now time.Time) time.Duration { return now.Sub(m.lastProgress) }
