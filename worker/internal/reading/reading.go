// Package reading reads a partition on a worker, and gives it out in parts that can be
// committed one after another.
package reading

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// ErrFailed marks an error that came of reading, and not of writing.
var ErrFailed = errors.New("the partition could not be read")

// Step is what the partitions of one step are read with.
type Step struct {
	Ref   ledger.StepRef
	Input chunkstep.Input
	// Fields are those of a typed item that its digest covers.
	Fields []string
	// Timeout is how long the reader may go without a record.
	Timeout time.Duration
	Kept    *jobctx.Kept
}

// A Reader reads one partition. It starts wherever it is first asked to, and runs a little
// ahead of the parts that are taken.
type Reader struct {
	step   Step
	ctx    context.Context
	whole  wire.Head
	header chunk.Header

	stream *stream
	// piece is the last that the stream gave.
	piece piece
}

// New returns a reader of the partition in whole. The step's code is called under ctx.
func (s Step) New(ctx context.Context, whole attempt.Chunk) *Reader {
	return &Reader{step: s, ctx: ctx, whole: whole.Head, header: whole.Header}
}

// Reset stops the reading, and drops what has been read. It must be called when another
// worker may have committed a part, as that one may have found other rows.
func (r *Reader) Reset() {
	if r.stream != nil {
		r.stream.stop()
	}
	r.stream, r.piece = nil, piece{}
}

// Part returns at most limit records, from the end of what is committed. The partition's
// last part takes all the positions that are left.
func (r *Reader) Part(ctx context.Context, from ledger.Mark, limit int64) (part attempt.Chunk, err error) {
	if r.stream == nil {
		r.stream = r.start(from)
	}
	if r.piece.UsedUp(from.Position) {
		if r.piece, err = r.stream.next(ctx, r.step.Timeout); err != nil {
			if r.Reset(); ctx.Err() != nil {
				return part, err
			}
			return part, errs.Mark(ErrFailed, fmt.Errorf("cannot read it: %w", err))
		}
	}
	part = attempt.Chunk{Header: r.piece.header, Vacant: r.whole.Span.Start - r.whole.Partition.Preceding}
	part.Chunk = r.piece.PartOf(r.whole, from.Position, r.after(from), limit)
	if part.Seq = ledger.PartSeq(r.whole.Seq, r.whole.Span, from.Position); part.Seq < 0 {
		part.After = from.Key
	}
	return part, nil
}

// after returns the key that the uncommitted records follow.
func (r *Reader) after(from ledger.Mark) []byte {
	if from.Position == r.whole.Span.Start {
		return r.whole.Partition.After
	}
	return from.Key
}
