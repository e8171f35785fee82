// Package attempt makes one try at committing chunks: it decodes and processes
// them outside any transaction, and then writes them together with their claim
// in the ledger.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/bisect"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Step is what all attempts at one step's chunks share.
type Step struct {
	Ref ledger.StepRef
	// RejectTotal names the count that SkipLimit bounds.
	RejectTotal string
	SkipLimit   int64
	Chunked     *chunkstep.Step
	// Timeout bounds an attempt's own work, but not its waits for a transaction.
	Timeout time.Duration
	// BulkLimiter, which may be nil, is passed to the writer with its transaction.
	BulkLimiter sqldb.BulkLimiter

	refusals   bisect.Estimator
	contention contention
	// quickestBegin is the least time that a transaction has taken to begin, or 0.
	quickestBegin atomic.Int64
	// deferred says that the target has refused a record only at COMMIT.
	deferred atomic.Bool
	// sifting is set once the writer is known to take a [sqldb.Sieve], to the screen of its last.
	sifting atomic.Pointer[sqldb.Screen]
	// scratchPool keeps buffers between attempts, as they are as large as the records.
	scratchPool sync.Pool
}

// Chunk is a chunk with its header.
type Chunk struct {
	wire.Chunk
	Header chunk.Header
	// Vacant is that of its records' places, and After that of its claim.
	Vacant int64
	After  []byte
}

func (c Chunk) placeOf(position, line int64) checkpoint.Place {
	return checkpoint.Place{Source: c.Header.Source, Line: line, Position: position, Vacant: c.Vacant}
}

// Where describes the chunk's place in the input.
func (c Chunk) Where() string {
	first, last := c.placeOf(c.Span.Start, 0), c.placeOf(c.Span.Start+max(c.Span.Records()-1, 0), 0)
	if c.Partition != nil {
		first.Vacant, first.Line = c.Span.Start-c.Partition.Preceding, c.Partition.FirstLine
		return "from " + first.String()
	}
	for position, record := range c.Records() {
		if last.Line = record.Line; position == first.Position {
			first.Line = record.Line
		}
	}
	return first.Through(last)
}

// Result is what an attempt committed.
type Result struct {
	Counts  tally.Counts
	Rejects []Reject
	// Processing and Writing are where its time went.
	Processing, Writing time.Duration
	// Spent is how much of that counted against the timeout.
	Spent time.Duration
}

// Reject is a record that was skipped.
type Reject struct {
	Place checkpoint.Place
	Phase tally.Phase
	Err   error

	chunk int
	bytes []byte
}

// RecordError is a failure at one record.
type RecordError struct {
	Place checkpoint.Place
	Err   error
	// Bad says that the record was rejected, and that the skip limit is used up.
	Bad bool
}

func (e *RecordError) Error() string {
	separator := ": "
	if strings.HasPrefix(e.Err.Error(), `column "`) {
		separator = ", "
	}
	return e.Place.String() + separator + e.Err.Error()
}

func (e *RecordError) Unwrap() error { return e.Err }

// Transient reports whether err says that trying again could help.
func Transient(err error) bool {
	_, asked := errors.AsType[*errs.Transient](err)
	return asked || sqldb.Classify(err).Transient()
}

func blamesRecord(err error) bool {
	_, rejected := errors.AsType[*errs.Rejection](err)
	return (rejected || sqldb.Classify(err) == sqldb.BadData) && !Transient(err)
}

// keptRecord is a record that has items to write.
type keptRecord struct {
	position, line int64
	bytes          []byte
	chunk          int32
	// from and to say that it yielded the output's items [from, to).
	from, to int32
}

// scratch is the buffers for the records of one attempt.
type scratch struct {
	output chunkstep.Output
	kept   []keptRecord
}

func (s *Step) getScratch() *scratch {
	if b, ok := s.scratchPool.Get().(*scratch); ok {
		return b
	}
	return &scratch{output: s.Chunked.NewOutput()}
}

func (s *Step) putScratch(b *scratch) {
	b.output.Reset()
	clear(b.kept)
	b.kept = b.kept[:0]
	s.scratchPool.Put(b)
}

type attempt struct {
	*Step
	*scratch
	chunks  []Chunk
	claims  []ledger.Claim
	rejects []Reject
	// timeLeft is what remains of the step's Timeout.
	timeLeft time.Duration
	sent     sent
}

// Progress is the work outside the database that a failed attempt has done, and that the
// next one at the same records need not repeat.
type Progress struct {
	span checkpoint.Span
	// scratch has a batch processor's verdicts, if the attempt failed before it wrote.
	scratch *scratch
	sent    sent
}

func (s *Step) newAttempt(chunks []Chunk, earlier Progress) *attempt {
	if was, is := earlier.span, chunks[0].Span; was.Start != is.Start || was.Count != is.Count || was.Digest != is.Digest {
		earlier = Progress{}
	}
	if earlier.scratch == nil {
		earlier.scratch = s.getScratch()
	}
	earlier.scratch.kept = earlier.scratch.kept[:0]
	return &attempt{Step: s, chunks: chunks, scratch: earlier.scratch, sent: earlier.sent}
}

// Run calls before, and tries to commit the chunks, which must be in ascending
// order, in one transaction. rollbacks counts the attempts that came before.
//
// Code that ignores its context is left running, so after an error nothing of the
// attempt is read or reused, but for the progress of code that has returned.
func (s *Step) Run(ctx context.Context, chunks []Chunk, rollbacks int, progress *Progress, before func(context.Context) error) (Result, error) {
	a := s.newAttempt(chunks, *progress)
	began := time.Now()
	bounded, cancel := context.WithTimeoutCause(ctx, s.Timeout, ErrTimedOut)
	defer cancel()
	var result Result
	var err error
	*progress, err = errs.Await(bounded, func() (Progress, error) {
		left := Progress{span: chunks[0].Span}
		err := a.processAll(bounded, rollbacks, before)
		switch result.Processing = time.Since(began); {
		case err != nil && s.Chunked.Batches:
			left.scratch = a.scratch
		case err == nil && s.Chunked.External:
			err = a.writeExternal(bounded)
		}
		left.sent = a.sent
		return left, err
	})
	if err != nil {
		return Result{}, orTimeout(bounded, err)
	}
	if a.timeLeft = s.Timeout - time.Since(began); s.Chunked.External {
		err = a.recordExternalWrite(ctx)
	} else {
		err = a.commit(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	result.Writing, result.Rejects, result.Spent = time.Since(began)-result.Processing, a.rejects, s.Timeout-a.timeLeft
	for _, claim := range a.claims {
		result.Counts = result.Counts.Plus(claim.Counts)
	}
	*progress = Progress{}
	s.putScratch(a.scratch)
	return result, nil
}

func (a *attempt) processAll(ctx context.Context, rollbacks int, before func(context.Context) error) error {
	if err := before(ctx); err != nil {
		return err
	}
	for i, c := range a.chunks {
		a.claims = append(a.claims, ledger.Claim{Seq: c.Seq, Span: c.Span, After: c.After, Counts: tally.Counts{Commits: 1, Rollbacks: int64(rollbacks)}})
		if err := a.process(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) process(ctx context.Context, index int) error {
	c, counts := a.chunks[index], &a.claims[index].Counts
	if index == 0 || c.Section != a.chunks[index-1].Section {
		if err := a.output.SetHeader(ctx, c.Header); err != nil {
			return err
		}
	}
	if err := a.output.ProcessBatch(ctx, c.Chunk, Transient); err != nil {
		return err
	}
	place := c.placeOf(c.Span.Start, 0)
	err := errs.Recover(func() error {
		for position, record := range c.Records() {
			if place.Position, place.Line = position, record.Line; ctx.Err() != nil {
				return ctx.Err()
			}
			switch items, phase, err := a.output.Add(ctx, record); {
			case items > 0:
				counts.Written++
				from := a.itemCount()
				a.kept = append(a.kept, keptRecord{position, record.Line, record.Bytes, int32(index), from, from + int32(items)})
			case err == nil || errors.Is(err, errs.ErrFilter):
				counts.Filtered++
			case blamesRecord(err) && ctx.Err() == nil:
				if err := a.reject(Reject{place, phase, err, index, record.Bytes}); err != nil {
					return err
				}
			default:
				return err
			}
		}
		return nil
	})
	if _, placed := errors.AsType[*RecordError](err); err == nil || placed {
		return err
	}
	return &RecordError{Place: place, Err: err}
}

func (a *attempt) itemCount() int32 {
	if len(a.kept) == 0 {
		return 0
	}
	return a.kept[len(a.kept)-1].to
}

// reject skips a record, unless these chunks alone are over the limit.
func (a *attempt) reject(r Reject) error {
	a.claims[r.chunk].Counts.Skip(r.Phase)
	if a.rejects = append(a.rejects, r); int64(len(a.rejects)) > a.SkipLimit {
		return a.overLimit(r)
	}
	return nil
}

func (a *attempt) overLimit(r Reject) error {
	if a.SkipLimit > 0 {
		r.Err = fmt.Errorf("%w (the skip limit of %d is used up)", r.Err, a.SkipLimit)
	}
	return &RecordError{Place: r.Place, Err: r.Err, Bad: true}
}

// storeRejects adds the rejects to the ledger, and fails if they take the instance
// over its limit.
func (a *attempt) storeRejects(ctx context.Context, tx sqldb.Tx) error {
	if len(a.rejects) == 0 {
		return nil
	}
	rows := make([]ledger.Reject, len(a.rejects))
	for i, r := range a.rejects {
		rows[i] = ledger.Reject{
			Position: r.Place.Position, Section: a.chunks[r.chunk].Section, Line: r.Place.Number(),
			Phase: r.Phase, Reason: r.Err.Error(), Record: r.bytes,
		}
	}
	a.makeReadable(rows)
	total, err := a.Ref.AddRejects(ctx, tx, a.RejectTotal, rows)
	if over := total - a.SkipLimit; err == nil && over > 0 {
		return a.overLimit(a.rejects[max(0, int64(len(rows))-over)])
	}
	return err
}

// makeReadable rewrites the rejects that are typed items as JSON, as nobody could
// read or fix their CBOR.
func (a *attempt) makeReadable(rows []ledger.Reject) {
	rowAt := make(map[int64]*ledger.Reject, len(rows))
	for i := range rows {
		rowAt[rows[i].Position] = &rows[i]
	}
	for _, c := range a.chunks {
		for position, record := range c.Records() {
			if record.Form == wire.Item && rowAt[position] != nil {
				rowAt[position].Record = codec.Readable(record.Bytes)
			}
		}
	}
}
