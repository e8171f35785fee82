package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/worker/internal/attempt"
	"github.com/tranche/tranche/worker/internal/reading"
)

// parts is how far a task has got with a chunk that may be too slow for one
// transaction. It commits parts in order, each from where the last one ends; see
// ledger.PartSeq for why that keeps other copies of the chunk out.
type parts struct {
	// reached is the position before which the chunk is committed.
	reached int64
	// reader is set if the chunk is a partition, and lastKey is then the key at reached.
	reader  *reading.Reader
	lastKey []byte
	// size is the most records in a part, or 0 to go by the step's. It does not grow
	// before slowUntil, as what last timed out may hold one record that never ends.
	size, slowUntil int64
}

// done reports that the task's only chunk is committed.
func (t *task) done() bool { return t.reached == t.chunks[0].Span.End() }

// chooseRecords sets the records of the next attempt: the whole chunk or a part.
func (t *task) chooseRecords(ctx context.Context) error {
	if t.shared() {
		return nil
	}
	whole := t.chunks[0]
	count := whole.Span.End() - t.reached
	count = min(count, cmp.Or(t.sizeLimit(), count))
	if last := t.current[0].Span; last.Start == t.reached && last.Count == count {
		return nil
	}
	span, err := t.bus.DescribePart(ctx, whole.ID, t.reached, count)
	if err != nil {
		return err
	}
	part := attempt.Chunk{Chunk: whole.Slice(span), Header: whole.Header, Vacant: whole.Vacant}
	part.Seq = ledger.PartSeq(whole.Seq, whole.Span, span.Start)
	t.current = []attempt.Chunk{part}
	return nil
}

// sizeLimit is the most records that timeouts allow in a part, or 0.
func (t *task) sizeLimit() int64 { return cmp.Or(t.size, t.step.partSize.Load()) }

// shrink makes parts smaller after a timeout, for the step's other chunks too.
func (t *task) shrink() {
	slow := t.current[0].Span
	t.size, t.slowUntil = max(1, slow.Records()/4), slow.Start+slow.Records()
	t.step.partSize.Store(t.size)
	if t.logLimit.allow("shrink") {
		t.step.log.Warn("a chunk timed out; committing in smaller parts", "chunk", t.group[0].Seq, "records", t.size)
	}
}

// partCommitted notes a commit, and reports whether the chunk is done. Parts grow
// again while twice as many records would easily fit in the timeout.
func (t *task) partCommitted(spent time.Duration) (done bool) {
	part := t.current[0].Span
	t.reached, t.lastKey = part.End(), part.LastKey
	limit := t.sizeLimit()
	if limit == 0 || t.reached < t.slowUntil || spent > t.step.Timeout/4 {
		return t.done()
	}
	if t.size = max(limit, 2*part.Records()); part.Count == t.chunks[0].Span.Count && t.size > limit {
		t.size = 0
	}
	t.step.partSize.Store(t.size)
	return t.done()
}

// catchUp asks the ledger how far the chunk is committed, and reports whether
// that is further than the task knew.
func (t *task) catchUp(ctx context.Context) (moved bool, err error) {
	whole := t.chunks[0]
	if t.reader != nil {
		return t.catchUpWithPartition(ctx)
	}
	audit, err := t.step.Ref.Audit(ctx, []int64{whole.Seq})
	if err != nil {
		return false, err
	}
	before := t.reached
	t.reached = audit.Reached(whole.Span)
	return t.reached > before, nil
}
