package sim

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/wire"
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
	// gone marks a committed row that has left a keyed input.
	gone bool
}

// input is the file or table as the user has it.
type input struct {
	*world
	keyed bool
	// variety is how many different records there are, or 0 if none repeats.
	variety, made int
	records       []record
	// moved is where edits have put the carried spans, until the ledger knows.
	moved []checkpoint.Span
}

func newInput(w *world) input {
	in := input{world: w, keyed: w.IntN(4) == 0}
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
	keyed   bool
	records []record
	// between runs before each record.
	between func()
}

func (r *reader) Ranged() bool   { return r.keyed }
func (*reader) Fields() []string { return nil }

func (r *reader) Read(ctx context.Context, _ []string, keys chunk.Range, to chunkstep.Intake) error {
	for i, one := range r.records {
		var key []byte
		if r.keyed {
			key = binary.BigEndian.AppendUint64(nil, one.key)
			if one.gone || bytes.Compare(key, keys.After) <= 0 || keys.Before != nil && bytes.Compare(key, keys.Before) >= 0 {
				continue
			}
		}
		if r.between(); ctx.Err() != nil {
			return ctx.Err()
		}
		text := []byte(one.text)
		if err := to.Record(wire.Record{Line: int64(i + 1), Bytes: text}, text, key); err != nil {
			return err
		}
	}
	return nil
}
