// Package intake stands between a step's reader and its manager. It finds the
// committed records again, and cuts all the others into chunks.
//
// The input is read once, unless its reader asks for a retry. What lies between the
// watermark and the last carried span is spooled, because none of it may be sent before
// all are found.
package intake

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// Manager is what the intake needs of its manager. The methods are called in
// this order, except that Access may precede Open.
type Manager interface {
	// Check is called when the first header is known. It may report that the
	// step has started over, so that nothing is committed.
	Check(first chunk.Header) (startedOver bool, err error)
	// Open stores where the committed records now are, and opens the step.
	Open(located checkpoint.Checkpoint, moves []chunk.Move) error
	// Access says which workers may read for themselves.
	Access() partition.Access
	cutter.Receiver
}

// Surveying is a Manager whose workers can survey the file of a section.
type Surveying interface {
	Surveyor(section int64) *partition.Surveyor
}

// Config says what to read and how to cut it.
type Config struct {
	Input chunkstep.Input
	// Rereads says that the input is read again if it asks for a retry.
	Rereads bool
	// Fields are those of a typed item that its digest covers.
	Fields    []string
	Committed checkpoint.Checkpoint

	Step                 string
	Epoch                int64
	MaxRecords, MaxBytes int

	// OnEmpty, if set, is called before Open if the input has no records.
	OnEmpty func()
}

// Intake reads one step's input for one execution.
type Intake struct {
	config  Config
	manager Manager

	// mu is for FlushStale; all else happens on the reader's goroutine.
	mu      sync.Mutex
	checked bool
	// locator knows where the carried spans are. It is nil once the step is open.
	locator  locator
	spool    spool
	cutter   *cutter.Cutter
	position int64
	// vacant estimates how many of the positions so far hold no record.
	vacant int64

	first, section *chunk.Header
	hasher         cutter.Hasher

	seen, estimate atomic.Int64
	// unsized says that a partition of unknown size has been seen, and hasRanges that any range has.
	unsized, hasRanges atomic.Bool
}

// New returns an intake that has not begun to read.
func New(config Config, manager Manager) *Intake {
	if config.Committed.Records() == 0 { // empty partitions bind a restart to nothing
		config.Committed = checkpoint.Checkpoint{}
	}
	limits := cutter.Config{Step: config.Step, Epoch: config.Epoch, MaxRecords: config.MaxRecords, MaxBytes: config.MaxBytes}
	return &Intake{config: config, manager: manager, cutter: cutter.New(limits, 0, manager)}
}

var errReadAgain = errors.New("the step has started over")

// Run reads to the end, and returns the number of positions in the whole input.
func (in *Intake) Run(ctx context.Context) (total int64, err error) {
	defer in.spool.close()
	if !in.config.Input.Ranged() {
		in.locator = checkpoint.NewLocator(in.config.Committed)
		err = in.read(ctx, chunk.Range{})
	} else if err = in.readGaps(ctx); errors.Is(err, errReadAgain) {
		err = in.readGaps(ctx)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil {
		err = ctx.Err() // an input that ends after a stop may have been cut short by it
	}
	if err == nil {
		err = in.end()
	}
	// What was read before a failure is still sent: any fix to the input comes after it.
	if flushed := in.cutter.Flush(); err == nil {
		err = flushed
	}
	in.seen.Store(in.position - in.vacant)
	return in.position, err
}

func (in *Intake) read(ctx context.Context, keys chunk.Range) error {
	if in.config.Rereads {
		return in.readWithRetries(ctx, keys)
	}
	return in.config.Input.Read(ctx, in.config.Fields, keys, in)
}

// locator is checkpoint.Locator, or for a keyed input, gaps.
type locator interface {
	Next(hash uint64) error
	End() error
	Located() (carried []checkpoint.Span, ok bool)
}

// Header implements chunkstep.Intake.
func (in *Intake) Header(h chunk.Header) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	h.Bytes, h.Format = bytes.Clone(h.Bytes), bytes.Clone(h.Format)
	in.section, in.hasher = &h, cutter.HasherFor(h)
	if in.first == nil {
		in.first = in.section
	}
	return nil
}

// Record implements chunkstep.Intake.
func (in *Intake) Record(r wire.Record, content, key []byte) error {
	return in.take(r, in.hasher.Hash(content), key)
}

func (in *Intake) take(r wire.Record, hash uint64, key []byte) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := in.openIfLocated(); err != nil {
		return err
	}
	e := cutter.Entry{Record: r, Position: in.position, Hash: hash, Key: key, Section: in.section, Vacant: in.vacant}
	in.position++
	return in.add(&e)
}

// TakesPartitions implements partition.Outlet. Only keys say where committed records are without
// their being read, so any other input has no partitions until they are found.
func (in *Intake) TakesPartitions() (bool, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := in.openIfLocated(); err != nil || in.locator != nil && !in.config.Input.Ranged() {
		return false, err
	}
	return in.manager.Access() != partition.None, nil
}

// Surveyor implements partition.FileOutlet. A section is stored only once the step is open.
func (in *Intake) Surveyor() *partition.Surveyor {
	in.mu.Lock()
	defer in.mu.Unlock()
	manager, surveys := in.manager.(Surveying)
	section, stored := in.cutter.SectionID(in.section)
	if !surveys || !stored || in.manager.Access() != partition.Granted {
		return nil
	}
	return manager.Surveyor(section)
}

// Partition implements partition.Outlet.
func (in *Intake) Partition(p partition.Partition) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := in.openIfLocated(); err != nil {
		return err
	}
	if p.Records > 0 {
		p.Preceding = in.position - in.vacant
	} else {
		in.unsized.Store(true)
	}
	if !p.Counted() {
		in.hasRanges.Store(true)
	}
	e := cutter.Entry{Partition: &p, Position: in.position, Section: in.section, Vacant: in.position - p.Preceding}
	in.position, in.vacant = in.position+p.Positions(), in.vacant+p.Positions()-p.Records
	return in.add(&e)
}

func (in *Intake) add(e *cutter.Entry) error {
	in.seen.Store(in.position - in.vacant)
	if in.locator == nil {
		return in.cutter.Add(e)
	}
	if e.Position >= in.config.Committed.Watermark() {
		if err := in.spool.add(e); err != nil {
			return err
		}
	}
	return in.locator.Next(e.Hash)
}

func (in *Intake) check() error {
	if in.checked {
		return nil
	}
	in.checked = true
	var first chunk.Header
	if in.first != nil {
		first = *in.first
	}
	startedOver, err := in.manager.Check(first)
	if err != nil || !startedOver || in.config.Committed.Records() == 0 {
		return err
	}
	in.config.Committed = checkpoint.Checkpoint{}
	if in.config.Input.Ranged() {
		return errReadAgain
	}
	in.locator = checkpoint.NewLocator(in.config.Committed)
	return nil
}

func (in *Intake) openIfLocated() error {
	if in.locator == nil {
		return nil
	}
	if err := in.check(); err != nil {
		return err
	}
	carried, ok := in.locator.Located()
	if !ok {
		return nil
	}
	committed := in.config.Committed
	var moves []chunk.Move
	for i, was := range committed.Carried {
		if carried[i].Start != was.Start {
			moves = append(moves, chunk.Move{From: was.Start, To: carried[i].Start, Count: was.Count})
		}
	}
	if err := in.manager.Open(checkpoint.Checkpoint{Prefix: committed.Prefix}.FoldAll(carried), moves); err != nil {
		return err
	}
	in.locator = nil
	return in.spool.drain(func(e *cutter.Entry) error {
		for len(carried) > 0 && carried[0].End() <= e.Position {
			carried = carried[1:]
		}
		if len(carried) > 0 && carried[0].Start <= e.Position {
			return nil
		}
		return in.cutter.Add(e)
	})
}

func (in *Intake) end() error {
	if in.locator == nil {
		return nil
	}
	if err := in.check(); err != nil {
		return err
	}
	if err := in.locator.End(); err != nil {
		return err
	}
	if in.position == 0 && in.config.OnEmpty != nil {
		in.config.OnEmpty()
	}
	return in.openIfLocated()
}

// Progress implements chunkstep.Intake.
func (in *Intake) Progress(done, total int64) {
	if done > 0 && total >= done {
		in.estimate.Store(int64(float64(in.seen.Load()) * float64(total) / float64(done)))
	}
}

// Seen returns how many records have been read, and how many there seem to be
// in all, or 0.
func (in *Intake) Seen() (seen, estimate int64) { return in.seen.Load(), in.estimate.Load() }

// Total returns the number of records in an input that has all been read, or 0 if that is
// unknown. It is an estimate if workers read ranges of keys.
func (in *Intake) Total() (records int64, exact bool) {
	if in.unsized.Load() {
		return 0, false
	}
	return in.seen.Load(), !in.hasRanges.Load()
}

// HasRanges reports whether workers read ranges of keys, whose records only the ledger counts.
func (in *Intake) HasRanges() bool { return in.hasRanges.Load() }

// FlushStale sends a chunk that was already being filled at the last call, so
// that a slow input is not held back.
func (in *Intake) FlushStale() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cutter.FlushStale()
}
