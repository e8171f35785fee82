package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	product "github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
)

var (
	errFenced      = errors.New("fenced")
	errCommitted   = errors.New("already committed")
	errLockTimeout = errors.New("lock timeout")
	errConnection  = errors.New("connection lost")
)

type state int

const (
	closed state = iota
	open
	done
)

type stepRow struct {
	epoch      int64
	state      state
	checkpoint checkpoint.Checkpoint
}

type chunkID struct{ epoch, seq int64 }

type chunkRow struct {
	chunkID
	span   checkpoint.Span
	counts tally.Counts
	// texts are what the chunk's transaction writes to the target.
	texts []string
	// completes is the number of the chunk that ends with this row, or 0.
	completes int64
	// later says that it is not its chunk's first part, and after is the key that it follows.
	later bool
	after []byte
}

// ledger holds what is committed. A statement sees that as it is when the
// statement starts, and no other transaction's pending changes.
type ledger struct {
	*world
	step    stepRow
	chunks  []chunkRow
	tallies []chunkRow
	failed  []chunkID
	active  []*tx
}

type tx struct {
	*ledger
	thread *thread
	epoch  int64
	began  time.Duration
	ended  bool

	shared, exclusive, rowLock bool

	inserted, deleted, joined, tallied []chunkRow
	updated                            *stepRow
	onCommit                           func()
}

// transact may commit and still return an error, as a real COMMIT may.
func (l *ledger) transact(t *thread, epoch int64, body func(*tx) error) error {
	x := &tx{ledger: l, thread: t, epoch: epoch, began: l.now}
	l.active = append(l.active, x)
	defer x.end()
	if err := body(x); err != nil {
		return err
	}
	if err := x.statement(); err != nil {
		return err
	}
	x.commit()
	if t.sleep(l.latency()); l.unlucky() {
		l.note(t.host, "answer to COMMIT lost")
		return errConnection
	}
	return nil
}

func (x *tx) commit() {
	x.end()
	x.chunks = append(slices.DeleteFunc(x.chunks, func(c chunkRow) bool { return has(x.deleted, c.chunkID) }), x.inserted...)
	slices.SortFunc(x.chunks, func(a, b chunkRow) int { return cmp.Compare(a.span.Start, b.span.Start) })
	for _, joined := range x.joined {
		x.note(x.thread.host, "parts joined", joined.chunkID)
		x.chunks[slices.IndexFunc(x.chunks, func(c chunkRow) bool { return c.chunkID == joined.chunkID })] = joined
	}
	x.tallies = append(x.tallies, x.tallied...)
	if x.updated != nil {
		x.step = *x.updated
	}
	for _, c := range x.inserted {
		x.note(x.thread.host, "chunk committed", c.chunkID, c.span.Start, c.texts)
		x.oracle.chunkCommitted(c)
	}
	if x.onCommit != nil {
		x.onCommit()
	}
	x.oracle.checkLedger()
}

func has(rows []chunkRow, id chunkID) bool {
	return slices.ContainsFunc(rows, func(c chunkRow) bool { return c.chunkID == id })
}

func (x *tx) end() {
	x.ended = true
	x.active = slices.DeleteFunc(x.active, func(other *tx) bool { return other == x })
}

// statement lets everything else run before the next one.
func (x *tx) statement() error {
	if x.thread.sleep(x.latency()); x.ended {
		return errConnection
	}
	return nil
}

// lock is a statement that waits until no other transaction conflicts.
func (x *tx) lock(timeout time.Duration, conflicts func(other *tx) bool) error {
	if err := x.statement(); err != nil {
		return err
	}
	free := x.thread.await(timeout, func() bool {
		return x.ended || !slices.ContainsFunc(x.active, func(other *tx) bool { return other != x && conflicts(other) })
	})
	switch {
	case x.ended:
		return errConnection
	case !free:
		return errLockTimeout
	}
	return nil
}

func (l *ledger) evict(h *host, epoch int64, age time.Duration) {
	for _, x := range slices.Clone(l.active) {
		if x.epoch <= epoch && l.now-x.began >= age {
			x.end()
			l.note(h, "transaction evicted", x.thread.host.name)
		}
	}
}

func (l *ledger) restart() {
	for len(l.active) > 0 {
		l.active[0].end()
	}
	l.note(&l.outside, "database restarted")
}

// claim follows ledger.StepRef.Claim.
func (x *tx) claim(rows []chunkRow) (err error) {
	if err := x.lock(claimWait, func(other *tx) bool { return other.exclusive }); err != nil {
		return err
	}
	x.shared = true
	var watermark int64
	if x.sabotage == gateBeforeInsert {
		if watermark, err = x.gate(x.thread, x.epoch); err != nil {
			return err
		}
	}
	for _, c := range rows {
		if err := x.lock(claimWait, func(other *tx) bool { return has(other.inserted, c.chunkID) || has(other.deleted, c.chunkID) }); err != nil {
			return err
		}
		if !has(x.chunks, c.chunkID) {
			x.inserted = append(x.inserted, c)
		}
	}
	if x.sabotage != gateBeforeInsert {
		if watermark, err = x.gate(x.thread, x.epoch); err != nil {
			return err
		}
	}
	switch {
	case len(x.inserted) < len(rows):
		return errCommitted
	case rows[0].span.Start < watermark:
		x.note(x.thread.host, "claim stopped by the watermark alone")
		return errCommitted
	case rows[0].later && x.sabotage != partNeedNotFollow:
		return x.checkFollows(rows[0])
	}
	return nil
}

func (l *ledger) gate(t *thread, epoch int64) (watermark int64, err error) {
	if t.sleep(l.latency()); l.step.state != open || l.step.epoch != epoch && l.sabotage != gateIgnoresEpoch {
		return 0, errFenced
	}
	return l.step.checkpoint.Watermark(), nil
}

type audit struct {
	product.Audit
	failed []int64
}

// audit follows ledger.StepRef.Audit.
func (l *ledger) audit(t *thread, epoch int64, seqs []int64) (s audit, err error) {
	if t.sleep(l.latency()); l.unlucky() {
		return s, errConnection
	}
	for _, c := range l.chunks {
		if c.epoch == epoch && (c.seq < 0 || slices.Contains(seqs, c.seq)) {
			s.Spans = append(s.Spans, c.span)
		}
	}
	t.sleep(l.latency())
	s.failed = slices.DeleteFunc(slices.Clone(seqs), func(seq int64) bool { return !slices.Contains(l.failed, chunkID{epoch, seq}) })
	s.Watermark, err = l.gate(t, epoch)
	return s, err
}

// fenced follows ledger.Owner's transactions.
func (l *ledger) fenced(t *thread, epoch int64, lockWait time.Duration, change func(*tx, *stepRow) error) (step stepRow, err error) {
	err = l.transact(t, epoch, func(x *tx) error {
		if err := x.lock(lockWait, func(other *tx) bool { return other.rowLock }); err != nil {
			return err
		}
		if x.rowLock, step = true, l.step; step.epoch > epoch {
			return errFenced
		}
		x.updated = &step
		return change(x, &step)
	})
	return step, err
}

// fence follows ledger.Owner.Fence.
func (l *ledger) fence(t *thread, epoch int64) (stepRow, error) {
	step, err := l.fenced(t, epoch, fenceGrace, func(x *tx, step *stepRow) error {
		if l.sabotage != fenceTakesNoLock {
			if err := x.lock(fenceGrace, func(other *tx) bool { return other.shared || other.exclusive }); err != nil {
				return err
			}
			x.exclusive = true
		}
		if step.epoch = epoch; step.state == done {
			return nil
		}
		rows, err := x.chunkRows()
		if err != nil {
			return err
		}
		step.state, step.checkpoint = closed, step.checkpoint.FoldAll(spansOf(rows))
		return x.foldRows(rows)
	})
	if errors.Is(err, errLockTimeout) {
		l.evict(t.host, epoch, 0)
	}
	return step, err
}

// fold follows ledger.Fold.
func fold(x *tx, step *stepRow) error {
	rows, err := x.chunkRows()
	if err != nil {
		return err
	}
	step.checkpoint = step.checkpoint.Fold(spansOf(rows))
	if n := len(rows); x.sabotage == foldJumpsGaps && n > 0 {
		step.checkpoint.Prefix.Count = max(step.checkpoint.Watermark(), rows[n-1].span.End())
		step.checkpoint.Prefix.LastKey = rows[n-1].span.LastKey
	}
	passed := slices.IndexFunc(rows, func(c chunkRow) bool { return c.span.Start >= step.checkpoint.Watermark() })
	if passed < 0 || x.sabotage == foldDeletesAllRows {
		return x.foldRows(rows)
	}
	return cmp.Or(x.foldRows(rows[:passed]), x.joinParts(rows[passed:]))
}

func (x *tx) chunkRows() ([]chunkRow, error) {
	err := x.statement()
	return slices.Clone(x.chunks), err
}

// foldRows tallies the rows that it was given, but like the real one it deletes
// by position, and so whatever has been committed there since.
func (x *tx) foldRows(rows []chunkRow) error {
	if len(rows) == 0 {
		return nil
	}
	err := x.statement()
	x.tallied = rows
	x.deleted = slices.DeleteFunc(slices.Clone(x.chunks), func(c chunkRow) bool { return c.span.Start > rows[len(rows)-1].span.Start })
	return err
}

func spansOf(rows []chunkRow) (spans []checkpoint.Span) {
	for _, c := range rows {
		spans = append(spans, c.span)
	}
	return spans
}
