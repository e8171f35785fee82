package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/tally"
	"github.com/tranche/tranche/internal/wire"
)

// worker follows package worker, with one slot.
type worker struct {
	*world
	thread *thread
}

type delivery struct {
	*posting
	row chunkRow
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

// groups decodes messages, and sorts them into those that share a transaction.
func (k worker) groups(batch []*posting) (groups [][]delivery) {
	var all []delivery
	for _, p := range batch {
		c, err := wire.Decode(p.message)
		k.require(err == nil, "a chunk cannot be decoded: %v", err)
		row := chunkRow{chunkID: chunkID{c.Epoch, c.Seq}, span: c.Span}
		for _, r := range c.Records() {
			row.texts = append(row.texts, string(r.Bytes))
		}
		row.counts = countsOf(row.texts)
		all = append(all, delivery{p, row})
	}
	slices.SortStableFunc(all, func(a, b delivery) int {
		return cmp.Or(cmp.Compare(a.row.epoch, b.row.epoch), cmp.Compare(a.row.seq, b.row.seq))
	})
	for i, d := range all {
		if before := all[max(i-1, 0)]; d.row.epoch == before.row.epoch && d.row.seq > before.row.seq && d.delivered+before.delivered == 2 {
			groups[len(groups)-1] = append(groups[len(groups)-1], d)
		} else {
			groups = append(groups, []delivery{d})
		}
	}
	return groups
}

var errChunk = errors.New("the chunk cannot be committed")

func (k worker) handle(group []delivery) {
	first := group[0]
	switch err := k.try(group); {
	case err == nil:
		k.confirm(group)
	case errors.Is(err, errFenced):
		k.note(k.thread.host, "chunk fenced out", first.row.chunkID)
		k.dispose(group)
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
		k.dispose(group)
	case errors.Is(err, errLockTimeout):
		k.db.evict(k.thread.host, first.row.epoch, chunkTimeout)
		k.broker.handBack(first.posting)
	default:
		k.handle(group)
	}
}

func (k worker) try(group []delivery) error {
	first := group[0].row
	if group[0].delivered > 1 {
		switch s, err := k.db.survey(k.thread, first.epoch, []int64{first.seq}); {
		case err != nil:
			return err
		case len(s.committed) > 0 || first.span.Start < s.watermark:
			return errCommitted
		case len(s.failed) > 0:
			return errChunk
		}
	}
	k.thread.sleep(k.latency())
	var rows []chunkRow
	for _, d := range group {
		if slices.Contains(d.row.texts, poison) || k.unlucky() && k.IntN(20) == 0 {
			return errChunk
		}
		rows = append(rows, d.row)
	}
	return k.db.transact(k.thread, first.epoch, func(x *tx) error { return x.claim(rows) })
}

func (k worker) confirm(group []delivery) {
	reply := wire.Reply{Epoch: group[0].row.epoch}
	for _, d := range group {
		reply.Committed = append(reply.Committed, wire.Commit{Seq: d.row.seq, Digest: d.row.span.Digest})
	}
	k.broker.reply(reply)
	k.dispose(group)
}

func (k worker) dispose(group []delivery) {
	k.thread.sleep(k.latency())
	for _, d := range group {
		k.broker.ack(d.posting)
	}
}
