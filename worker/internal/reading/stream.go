package reading

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/sqldb"
)

// A piece of a range is large enough for the usual range to be one.
const pieceRecords, pieceBytes = 20_000, 2 << 20

type piece struct {
	cutter.Piece
	header chunk.Header
}

// A stream runs the step's reader on a goroutine of its own, and cuts what it emits.
type stream struct {
	ref   ledger.StepRef
	whole wire.Head
	ctx   context.Context
	stop  context.CancelFunc

	pieces chan piece
	// err is set before pieces is closed.
	err  error
	link jobctx.ReaderLink
	// wanted says that whoever takes the pieces has waited for a while.
	wanted atomic.Bool

	// The rest belongs to the reader's goroutine.
	cutter   *cutter.Cutter
	position int64
	// section is the last header that was given, and cutSection that of the open chunk.
	section    *chunk.Header
	cutSection chunk.Header
	hasher     cutter.Hasher
	// held waits until the next record shows that it is not the last.
	held *piece
}

func (r *Reader) start(from ledger.Mark) *stream {
	s := &stream{ref: r.step.Ref, whole: r.whole, pieces: make(chan piece), position: from.Position}
	scope := jobctx.From(r.ctx)
	scope.Reader = &s.link
	s.ctx, s.stop = context.WithCancel(jobctx.With(r.ctx, scope))
	p, limits := *r.whole.Partition, cutter.Config{Step: r.whole.Step, MaxRecords: pieceRecords, MaxBytes: pieceBytes}
	switch {
	case p.HasDigest():
		s.position, limits.MaxRecords, limits.MaxBytes = r.whole.Span.Start, math.MaxInt, math.MaxInt
	case p.Pinned:
		p.Committed = from.Position - r.whole.Span.Start
	default:
		p.After = r.after(from)
	}
	s.link.Kept = r.step.Kept
	s.cutter = cutter.New(limits, int(min(p.Bytes, pieceBytes)), s)
	_ = s.Header(r.header) // it cannot fail
	go func() {
		defer close(s.pieces)
		s.err = errs.Recover(func() error {
			if err := r.step.Input.ReadPartition(s.ctx, r.step.Fields, r.header, p, s); err != nil {
				return err
			}
			return s.end()
		})
	}()
	return s
}

// next waits for a piece, for as long as the reader shows a sign of life in each timeout.
func (s *stream) next(ctx context.Context, timeout time.Duration) (piece, error) {
	patience := time.NewTicker(min(timeout/2, 500*time.Millisecond))
	defer patience.Stop()
	for alive := time.Now(); ; {
		select {
		case p, ok := <-s.pieces:
			if !ok {
				return p, s.err
			}
			return p, nil
		case <-ctx.Done():
			return piece{}, context.Cause(ctx)
		case now := <-patience.C:
			if s.wanted.Store(!s.whole.Partition.HasDigest()); s.link.Advanced() {
				alive = now
			} else if now.Sub(alive) >= timeout {
				return piece{}, errs.Retry(errs.Errorf("the reader gave no record within %s; raise %s, or remove what holds it up", timeout, errs.ChunkTimeout), 0)
			}
		}
	}
}

// Header implements chunkstep.Records. It ends the piece, which the cutter would otherwise
// hold back until cutSection is no longer its own.
func (s *stream) Header(h chunk.Header) error {
	h.Bytes, h.Format = bytes.Clone(h.Bytes), bytes.Clone(h.Format)
	s.section, s.hasher = &h, cutter.HasherFor(h)
	return s.cutter.Flush()
}

// Progress implements chunkstep.Records.
func (s *stream) Progress(_, _ int64) { s.link.Advance() }

// Record implements chunkstep.Records.
func (s *stream) Record(r wire.Record, content, key []byte) error {
	if s.link.Advance(); s.wanted.Load() {
		s.wanted.Store(false)
		_ = s.cutter.Flush() // Add returns its error too
	}
	if err := s.passHeld(); err != nil {
		return err
	}
	if s.position == s.whole.Span.End() {
		return s.mismatch()
	}
	s.position++
	return s.cutter.Add(&cutter.Entry{Record: r, Position: s.position - 1, Hash: s.hasher.Hash(content), Key: key, Section: s.section})
}

// Section implements cutter.Receiver. It stores a header that the partition has of its own.
func (s *stream) Section(h chunk.Header, _ int64) (int64, error) {
	if s.cutSection = h; s.whole.Section == ledger.NoSection && h.Source == "" && h.Bytes == nil && h.Format == nil {
		return ledger.NoSection, nil
	}
	id := ledger.SectionID(h)
	if id == s.whole.Section {
		return id, nil
	}
	return id, s.ref.DB.ShortTx(s.ctx, func(ctx context.Context, tx sqldb.Tx) error { return ledger.AddSection(ctx, tx, s.ref.Step, h) })
}

// Send implements cutter.Receiver.
func (s *stream) Send(c cutter.Chunk) error {
	err := s.passHeld()
	s.held = &piece{Piece: cutter.Piece{Chunk: c}, header: s.cutSection}
	return err
}

func (s *stream) passHeld() error {
	if s.held == nil {
		return nil
	}
	select {
	case s.pieces <- *s.held:
		s.held = nil
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (s *stream) end() error {
	// An input that ends after a stop may have been cut short by it.
	if err := errors.Join(s.cutter.Flush(), s.ctx.Err()); err != nil {
		return err
	}
	if s.held == nil {
		s.held = &piece{header: *s.section}
	}
	if p, want := s.whole.Partition, s.whole.Span; p.Counted() && s.position != want.End() || p.HasDigest() && s.held.Span.Digest != want.Digest {
		return s.mismatch()
	}
	s.held.Final = true
	return s.passHeld()
}

func (s *stream) mismatch() error {
	if s.whole.Partition.Counted() {
		return errs.Mark(partition.ErrUnreachable, errors.New("this worker finds other records there than the manager was told of"))
	}
	return fmt.Errorf("it has more than %d records; make the partitions smaller", s.whole.Span.Count)
}
