package sim

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// A record's first letter says what a worker makes of it.
const (
	toWrite  = 'w'
	toFilter = 'f'
	toReject = 'r'
	poison   = "!"
)

type record struct {
	text string
	key  uint64
	// gone marks a row that has left a keyed input. The others are of a live table: a row
	// that was not there from the start, and one that the oracle has seen committed.
	gone, late, committed bool
}

func (r record) within(keys chunk.Range) bool {
	key := keyOf(r.key)
	return !r.gone && bytes.Compare(key, keys.After) > 0 && (keys.Before == nil || bytes.Compare(key, keys.Before) < 0)
}

// input is the file or table as the user has it.
type input struct {
	*world
	keyed bool
	// partitioned says that workers may read it, and live that it is also keyed, and
	// changes as they do.
	partitioned, live bool
	// variety is how many different records there are, or 0 if none repeats.
	variety, made int
	records       []record
	// moved is where edits have put the carried spans, until the ledger knows.
	moved []checkpoint.Span
}

func newInput(w *world) input {
	in := input{world: w, keyed: w.IntN(3) == 0}
	in.partitioned = w.IntN(3) == 0 || in.keyed && w.IntN(2) == 0
	in.live = in.keyed && in.partitioned
	if !in.keyed {
		in.variety = pick(w, 0, 0, 1, 2, 3)
	}
	for i := range w.IntN(pick(w, 4, 40, 70)) {
		in.records = append(in.records, record{text: in.fresh(), key: uint64(i+1) << 48})
	}
	for n := pick(w, 0, 0, 1, 3); n > 0 && len(in.records) > 0; n-- {
		in.records[w.IntN(len(in.records))].text = poison
	}
	return in
}

func (in *input) fresh() string {
	n := in.made
	if in.made++; in.variety > 0 {
		n = in.IntN(in.variety)
	}
	return fmt.Sprintf("%c%d", []byte{toWrite, toWrite, toFilter, toWrite, toReject}[n%5], n)
}

// edit changes what a user may change: the records between committed spans. It
// follows the fence, because until then nobody knows which those are.
func (in *input) edit(committed checkpoint.Checkpoint) {
	if in.live {
		for i, r := range in.records {
			if r.text == poison && (in.calm() || in.IntN(3) == 0) {
				in.records[i].text = in.fresh()
			}
		}
		return
	}
	if in.moved == nil {
		in.moved = slices.Clone(committed.Carried)
	}
	modify, at := !in.calm() && in.IntN(2) == 0, committed.Watermark()
	edited := slices.Clone(in.records[:at])
	for i, s := range in.moved {
		edited = in.editGap(edited, in.records[at:s.Start], in.records[s.Start].key, modify)
		in.moved[i].Start, at = int64(len(edited)), s.End()
		edited = append(edited, in.records[s.Start:at]...)
	}
	in.records = in.editGap(edited, in.records[at:], 1<<63, modify)
	if modify && in.keyed && committed.Watermark() > 0 {
		in.records[in.Int64N(committed.Watermark())].gone = true
	}
}

func (in *input) editGap(edited, gap []record, nextKey uint64, modify bool) []record {
	insertBefore := func(key uint64) {
		var previous uint64
		if len(edited) > 0 {
			previous = edited[len(edited)-1].key
		}
		if modify && key-previous > 1 && in.IntN(6) == 0 {
			edited = append(edited, record{text: in.fresh(), key: previous + (key-previous)/2})
		}
	}
	for _, r := range gap {
		insertBefore(r.key)
		if r.text == poison && (in.calm() || in.IntN(3) == 0) || modify && in.IntN(4) == 0 {
			if in.IntN(2) == 0 {
				continue
			}
			r.text = in.fresh()
		}
		edited = append(edited, r)
	}
	insertBefore(nextKey)
	return edited
}

// reader is one execution's view of the input.
type reader struct {
	chunkstep.Input
	*rand.Rand
	partitionSize int
	keyed         bool
	records       []record
	// between runs before each record.
	between func()
}

func (r *reader) Ranged() bool   { return r.keyed }
func (*reader) Fields() []string { return nil }

func (r *reader) Read(ctx context.Context, _ []string, keys chunk.Range, to chunkstep.Intake) error {
	outlet, _ := to.(partition.Outlet)
	for i := 0; i < len(r.records) || i == 0; i++ {
		if r.between(); ctx.Err() != nil {
			return ctx.Err()
		}
		divides, err := outlet.TakesPartitions()
		switch {
		case err != nil:
		case divides && r.keyed:
			return r.emitRanges(keys, outlet)
		case i == len(r.records) || r.keyed && !r.records[i].within(keys):
		case divides && r.IntN(4) > 0:
			some := r.records[i:min(i+1+r.IntN(r.partitionSize), len(r.records))]
			i, err = i+len(some)-1, outlet.Partition(counted(some))
		default:
			var key []byte
			if r.keyed {
				key = keyOf(r.records[i].key)
			}
			text := []byte(r.records[i].text)
			err = to.Record(wire.Record{Line: int64(i + 1), Bytes: text}, text, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
