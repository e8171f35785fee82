package sim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/cutter"
	product "github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// Rows have even keys, so an odd one is a bound between them.
func keyOf(n uint64) []byte    { return binary.BigEndian.AppendUint64(nil, n) }
func numberOf(k []byte) uint64 { return binary.BigEndian.Uint64(k) }

// churn adds and deletes the rows of a live table, whatever the job is doing.
func (in *input) churn(t *thread) {
	for pace := pick(in.world, 4*ms, 30*ms); !in.calm(); t.sleep(in.upTo(pace)) {
		if in.IntN(2) == 0 && len(in.records) > 0 {
			in.records[in.IntN(len(in.records))].gone = true
			continue
		}
		key := 2 + in.Uint64N(72<<48)&^1
		if at, found := slices.BinarySearchFunc(in.records, key, func(r record, key uint64) int { return cmp.Compare(r.key, key) }); !found {
			in.records = slices.Insert(in.records, at, record{text: in.fresh(), key: key, late: true})
		}
	}
}

// emitRanges divides the keys, by rows that may no longer be there.
func (r *reader) emitRanges(keys chunk.Range, to partition.Outlet) error {
	p := partition.Partition{After: keys.After}
	if keys.After != nil {
		p.FirstKey = keyOf(numberOf(keys.After) | 1)
	}
	for _, one := range r.records {
		if !one.within(keys) {
			continue
		}
		if p.Records++; r.IntN(r.partitionSize) > 0 {
			continue
		}
		bound := keyOf(one.key + 1)
		p.Before, p.LastKey = bound, bound
		if err := to.Partition(p); err != nil {
			return err
		}
		p = partition.Partition{After: bound, FirstKey: bound}
	}
	if p.Before = keys.Before; p.Before != nil {
		p.LastKey = keyOf(numberOf(p.Before) - 1 | 1)
	}
	return to.Partition(p)
}

func counted(records []record) partition.Partition {
	var digest checkpoint.Digest
	for _, r := range records {
		digest = digest.Append(cutter.Hasher(0).Hash([]byte(r.text)))
	}
	return partition.Partition{Reference: []byte("file"), Records: int64(len(records)), Digest: uint64(digest)}
}

// pieces is a reading of a partition.
type pieces []cutter.Piece

func (*pieces) Section(chunk.Header, int64) (int64, error) { return 0, nil }

func (p *pieces) Send(c cutter.Chunk) error {
	*p = append(*p, cutter.Piece{Chunk: c})
	return nil
}

// read follows the stream of worker/internal/reading.
func (k worker) read(whole wire.Head, from int64, after []byte) (read pieces) {
	k.thread.sleep(k.latency())
	records, size := k.input.records, 1+k.IntN(6)
	if whole.Partition.Counted() {
		from, size = whole.Span.Start, int(whole.Span.Count)
		records = k.managers[whole.Epoch-1].records[from:whole.Span.End()]
	}
	cut := cutter.New(cutter.Config{Step: whole.Step, MaxRecords: size, MaxBytes: 1 << 20}, 0, &read)
	for _, r := range records {
		e := cutter.Entry{Record: wire.Record{Bytes: []byte(r.text)}, Position: from, Hash: cutter.Hasher(0).Hash([]byte(r.text))}
		if !whole.Partition.Counted() {
			if e.Key = keyOf(r.key); !r.within(chunk.Range{After: after, Before: whole.Partition.Before}) {
				continue
			}
		}
		_ = cut.Add(&e) // pieces takes all
		from++
	}
	if _ = cut.Flush(); len(read) == 0 {
		k.note(k.thread.host, "nothing left in a range")
		read = pieces{{}}
	}
	read[len(read)-1].Final = true
	return read
}

// tryPartition follows worker/partition.go, around the real cutting of parts.
func (k worker) tryPartition(whole wire.Head, unsure bool) error {
	var read pieces
	for mark := (product.Mark{Position: whole.Span.Start}); mark.Position < whole.Span.End(); {
		if unsure {
			now, err := k.db.reached(k.thread, whole.Epoch, whole.Span)
			if err != nil || now.Position == whole.Span.End() {
				return cmp.Or(err, errCommitted)
			}
			if read != nil && (now.Position != mark.Position || !bytes.Equal(now.Key, mark.Key)) && k.sabotage != readingOutlivesRival {
				k.note(k.thread.host, "reading dropped for a rival's commit")
				read = nil
			}
			mark = now
		}
		after, later := whole.Partition.After, mark.Position > whole.Span.Start
		if later {
			after = mark.Key
		}
		if read == nil {
			read = k.read(whole, mark.Position, after)
		}
		for read[0].UsedUp(mark.Position) {
			read = read[1:]
		}
		part := read[0].PartOf(whole, mark.Position, after, 1+k.Int64N(4))
		row := rowOf(part)
		if row.seq, row.later, row.after = product.PartSeq(whole.Seq, whole.Span, mark.Position), later, mark.Key; part.Span.End() < whole.Span.End() {
			row.completes = 0
		}
		if k.unlucky() { // long enough to get a rival
			k.thread.sleep(k.upTo(3 * ackWait))
		}
		err := k.commit(row)
		if unsure = errors.Is(err, errCommitted); err == nil {
			k.note(k.thread.host, map[bool]string{true: "part of a counted partition", false: "part of a range"}[whole.Partition.Counted()])
			mark = product.Mark{Position: part.Span.End(), Key: part.Span.LastKey}
		} else if !unsure {
			return err
		}
	}
	return nil
}

// lastMark follows the ledger's.
func (l *ledger) lastMark(t *thread, epoch, position int64) (mark product.Mark, err error) {
	t.sleep(l.latency())
	for _, c := range l.chunks {
		if c.span.Start < position {
			mark = product.Mark{Position: c.span.End(), Key: c.span.LastKey}
		}
	}
	if mark.Position == position {
		return mark, nil
	}
	watermark, err := l.gate(t, epoch)
	if watermark > mark.Position {
		mark = product.Mark{Position: watermark, Key: l.step.checkpoint.Prefix.LastKey}
	}
	return mark, err
}

// reached follows ledger.StepRef.Reached.
func (l *ledger) reached(t *thread, epoch int64, whole checkpoint.Span) (product.Mark, error) {
	mark, err := l.lastMark(t, epoch, whole.End())
	if mark.Position <= whole.Start {
		return product.Mark{Position: whole.Start}, err
	}
	if l.step.checkpoint.Watermark() == mark.Position && mark.Position < whole.End() {
		l.note(t.host, "partition resumed from the watermark")
	}
	return product.Mark{Position: min(mark.Position, whole.End()), Key: mark.Key}, err
}

// checkFollows follows the ledger's.
func (x *tx) checkFollows(part chunkRow) error {
	mark, err := x.lastMark(x.thread, x.epoch, part.span.Start)
	if err == nil && (mark.Position != part.span.Start || part.after != nil && !bytes.Equal(mark.Key, part.after)) {
		x.note(x.thread.host, "claim stopped by the mark alone")
		return errCommitted
	}
	return err
}

// joinParts follows the ledger's, but for chunks of as few as two parts.
func (x *tx) joinParts(rows []chunkRow) error {
	err := x.statement()
	for i := 1; i < len(rows); i++ {
		if first, next := &rows[i-1], rows[i]; next.seq < 0 && next.span.Start == first.span.End() {
			first.span, first.counts = first.span.Join(next.span), first.counts.Plus(next.counts)
			x.deleted, x.joined, rows[i] = append(x.deleted, next), append(x.joined, *first), *first
		}
	}
	return err
}

// rowsCommitted is chunkCommitted for a live table, whose rows are known by their keys.
func (o *oracle) rowsCommitted(texts []string) {
	for _, text := range texts {
		r := &o.input.records[slices.IndexFunc(o.input.records, func(r record) bool { return r.text == text })]
		o.require(!r.committed, "row %s is committed twice", text)
		r.committed = true
	}
}

// checkRows requires the rows up to a key that were in the table all along.
func (o *oracle) checkRows(last []byte) {
	for _, r := range o.input.records {
		o.require(r.committed || r.late || r.gone || bytes.Compare(keyOf(r.key), last) > 0, "the watermark has passed a gap at row %s", r.text)
	}
}
