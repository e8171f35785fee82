package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	product "github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
)

// worker follows package worker, with one slot.
type worker struct {
	*world
	thread *thread
}

type delivery struct {
	*publication
	head wire.Head
	row  chunkRow
}

func (w *world) startWorker() {
	w.workers = append(w.workers, nil)
	w.replaceWorker(len(w.workers) - 1)
}

func (w *world) replaceWorker(i int) {
	w.workers[i] = &host{name: fmt.Sprintf("worker %d.%d", i, w.turn)}
	w.spawn(w.workers[i], func(t *thread) {
		for k := (worker{w, t}); ; {
			for _, group := range k.groups(w.broker.pull(t, pick(w, 0, 0, 2))) {
				k.handle(group)
			}
		}
	})
}

func countsOf(texts []string) (c tally.Counts) {
	for _, text := range texts {
		switch text[0] {
		case toFilter:
			c.Filtered++
		case toReject:
			c.Skip(tally.Process)
		default:
			c.Written++
		}
	}
	return c
}

func rowOf(c wire.Chunk) chunkRow {
	row := chunkRow{chunkID: chunkID{c.Epoch, c.Seq}, span: c.Span, completes: c.Seq}
	for _, r := range c.Records() {
		row.texts = append(row.texts, string(r.Bytes))
	}
	row.counts = countsOf(row.texts)
	return row
}

// groups decodes messages, and sorts them into those that share a transaction.
func (k worker) groups(batch []*publication) (groups [][]delivery) {
	var all []delivery
	for _, p := range batch {
		c, err := wire.Decode(p.message)
		k.require(err == nil, "a chunk cannot be decoded: %v", err)
		all = append(all, delivery{p, c.Head, rowOf(c)})
	}
	slices.SortStableFunc(all, func(a, b delivery) int {
		return cmp.Or(cmp.Compare(a.row.epoch, b.row.epoch), cmp.Compare(a.row.seq, b.row.seq))
	})
	for i, d := range all {
		if before := all[max(i-1, 0)]; d.row.epoch == before.row.epoch && d.row.seq > before.row.seq && d.delivered+before.delivered == 2 &&
			d.head.Partition == nil && before.head.Partition == nil {
			groups[len(groups)-1] = append(groups[len(groups)-1], d)
		} else {
			groups = append(groups, []delivery{d})
		}
	}
	return groups
}

var (
	errChunk       = errors.New("the chunk cannot be committed")
	errUndescribed = errors.New("the manager does not describe the part")
)

func (k worker) handle(group []delivery) {
	first := group[0]
	switch err := k.try(group); {
	case err == nil:
		k.confirm(group)
	case errors.Is(err, errFenced):
		k.note(k.thread.host, "chunk fenced out", first.row.chunkID)
		k.ack(group)
	case len(group) > 1:
		k.note(k.thread.host, "group split")
		for i := range group {
			k.handle(group[i : i+1])
		}
	case errors.Is(err, errCommitted):
		k.note(k.thread.host, "chunk repeated", first.row.chunkID)
		k.confirm(group)
	case errors.Is(err, errChunk):
		k.note(k.thread.host, "chunk failed", first.row.chunkID)
		k.db.failed = append(k.db.failed, first.row.chunkID)
		k.thread.sleep(k.latency())
		k.broker.reply(wire.Reply{Epoch: first.row.epoch, LookInLedger: true})
		k.ack(group)
	case errors.Is(err, errLockTimeout):
		k.db.evict(k.thread.host, first.row.epoch, chunkTimeout)
		k.broker.handBack(first.publication)
	case errors.Is(err, errUndescribed):
		k.broker.handBack(first.publication)
	default:
		k.handle(group)
	}
}

func (k worker) try(group []delivery) error {
	first := group[0].row
	if len(group) > 1 {
		var rows []chunkRow
		for _, d := range group {
			rows = append(rows, d.row)
		}
		return k.commit(rows...)
	}
	reached, unsure := first.span.Start, group[0].delivered > 1
	if group[0].head.Partition != nil {
		return k.tryPartition(group[0].head, unsure)
	}
	for reached < first.span.End() {
		if unsure {
			s, err := k.db.audit(k.thread, first.epoch, []int64{first.seq})
			if err != nil {
				return err
			}
			if reached = s.Reached(first.span); reached == first.span.End() {
				return errCommitted
			}
			if len(s.failed) > 0 {
				return errChunk
			}
		}
		part, err := k.part(first, reached)
		if err == nil {
			err = k.commit(part)
		}
		if unsure = errors.Is(err, errCommitted); err == nil {
			reached = part.span.End()
		} else if !unsure {
			return err
		}
	}
	return nil
}

// part returns the chunk's records from a position on, or as after a timeout, only
// some of them. Rivals for a chunk differ in how many.
func (k worker) part(whole chunkRow, from int64) (chunkRow, error) {
	count := whole.span.End() - from
	if k.IntN(4) == 0 {
		count = 1 + k.Int64N(count)
	}
	if count == whole.span.Count {
		return whole, nil
	}
	k.thread.sleep(k.latency())
	part := chunkRow{chunkID: whole.chunkID, later: from > whole.span.Start, span: k.managers[whole.epoch-1].describePart(whole.seq, from, count)}
	if part.span.Count == 0 {
		return part, errUndescribed
	}
	k.note(k.thread.host, "chunk divided", whole.chunkID, from, count)
	if part.seq = product.PartSeq(whole.seq, whole.span, from); k.sabotage == firstPartIsRenumbered {
		part.seq = -1 - from
	}
	part.texts = whole.texts[from-whole.span.Start:][:count]
	if part.counts = countsOf(part.texts); part.span.End() == whole.span.End() {
		part.completes = whole.seq
	}
	return part, nil
}

func (k worker) commit(rows ...chunkRow) error {
	k.thread.sleep(k.latency())
	for _, row := range rows {
		if slices.Contains(row.texts, poison) || k.unlucky() && k.IntN(20) == 0 {
			return errChunk
		}
	}
	return k.db.transact(k.thread, rows[0].epoch, func(x *tx) error { return x.claim(rows) })
}

func (k worker) confirm(group []delivery) {
	reply := wire.Reply{Epoch: group[0].row.epoch}
	for _, d := range group {
		reply.Committed = append(reply.Committed, wire.Commit{Seq: d.row.seq, Digest: d.row.span.Digest})
	}
	k.broker.reply(reply)
	k.ack(group)
}

func (k worker) ack(group []delivery) {
	k.thread.sleep(k.latency())
	for _, d := range group {
		k.broker.ack(d.publication)
	}
}
