// Package cutter fills chunks with records. A manager cuts the input with it, and a worker
// the partition that it reads.
package cutter

import (
	"bytes"
	"errors"
	"math"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// Chunk is a run of uncommitted records, or a partition, ready to publish.
type Chunk struct {
	wire.Head
	Message     []byte
	First, Last checkpoint.Place
	Index       Index
}

// An Entry is a record, or a partition in place of many, with what is known of it.
type Entry struct {
	wire.Record
	Partition *partition.Partition

	Position int64
	// Hash is the record's [Hasher.Hash].
	Hash    uint64
	Key     []byte
	Section *chunk.Header
	// Vacant counts the earlier positions that messages leave out of their numbering.
	Vacant int64
}

// A Receiver takes what is cut.
type Receiver interface {
	// Section takes a header for the workers, and returns its id. The first chunk under
	// it starts at position. It may come before the chunks of earlier headers are sent.
	Section(h chunk.Header, position int64) (int64, error)
	// Send blocks until the chunk is taken.
	Send(c Chunk) error
}

// Config names the chunks, and bounds them.
type Config struct {
	Step                 string
	Epoch                int64
	MaxRecords, MaxBytes int
}

// A Cutter fills one chunk at a time. A chunk is contiguous, and has one header.
type Cutter struct {
	config Config
	to     Receiver

	open Chunk
	// held are full chunks, each the last of its section, and heldBytes is their size.
	held      []Chunk
	heldBytes int

	stale bool
	seq   int64
	// lastSize lets the next message be allocated once.
	lastSize  int
	section   *chunk.Header
	sectionID int64
	failure   error
}

// New returns a cutter that expects its first chunk to take about size bytes.
func New(config Config, size int, to Receiver) *Cutter {
	return &Cutter{config: config, to: to, lastSize: size}
}

// Add puts a record in the open chunk, and sends that when it is full. A partition is a
// chunk by itself.
func (c *Cutter) Add(e *Entry) error {
	if e.Partition != nil {
		return c.sendPartition(e)
	}
	const framing = 32
	fits := len(c.open.Message)+len(e.Bytes)+len(e.Reason)+len(c.open.Span.FirstKey)+len(e.Key)+framing <= c.config.MaxBytes
	if e.Section != c.section && c.mayHold() {
		c.hold()
	} else if !fits || e.Section != c.section || e.Position != c.open.Span.End() {
		if err := c.Flush(); err != nil {
			return err
		}
	}
	if c.open.Span.Count == 0 {
		if err := c.begin(e, min(c.lastSize+c.lastSize/8, c.config.MaxBytes)); err != nil {
			return err
		}
	}
	c.open.Message = wire.AppendRecord(c.open.Message, e.Record)
	c.open.Last.Line, c.open.Last.Position = e.Line, e.Position
	if e.Form == wire.Item || len(e.Key) > 0 {
		c.open.Index.add(e)
	}
	s := &c.open.Span
	s.Count, s.Digest, s.LastKey = s.Count+1, s.Digest.Append(e.Hash), append(s.LastKey[:0], e.Key...)
	if s.Count >= int64(c.config.MaxRecords) {
		return c.Flush()
	}
	return nil
}

var errTooManyPartitions = errors.New("the input has more partitions than a step can number; make them larger")

func (c *Cutter) sendPartition(e *Entry) error {
	p := e.Partition
	if err := c.Flush(); err != nil {
		return err
	}
	if e.Position > math.MaxInt64-p.Positions() {
		return errTooManyPartitions
	}
	if err := c.begin(e, 0); err != nil {
		return err
	}
	c.open.Partition, c.open.Last.Position = p, e.Position+max(p.Records-1, 0)
	c.open.First.Line, c.open.Last.Line = p.FirstLine, p.LastLine
	c.open.Span = checkpoint.Span{Start: e.Position, Count: p.Positions(), Digest: checkpoint.Digest(p.Digest), FirstKey: p.FirstKey}
	return c.Flush()
}

func (c *Cutter) begin(e *Entry, room int) error {
	if c.failure == nil && e.Section != c.section {
		c.section = e.Section
		c.sectionID, c.failure = c.to.Section(*e.Section, e.Position)
	}
	if c.failure != nil {
		return c.failure
	}
	c.seq++
	place := checkpoint.Place{Line: e.Line, Position: e.Position, Vacant: e.Vacant}
	var index Index
	if e.Section != nil {
		place.Source, index.hasher = e.Section.Source, HasherFor(*e.Section)
	}
	c.open = Chunk{Message: make([]byte, wire.HeaderSize, wire.HeaderSize+room), First: place, Last: place, Index: index, Head: wire.Head{
		ID:      wire.ID{Step: c.config.Step, Epoch: c.config.Epoch, Seq: c.seq},
		Span:    checkpoint.Span{Start: e.Position, FirstKey: bytes.Clone(e.Key)},
		Section: c.sectionID,
	}}
	return nil
}

// SectionID returns the id of a header, if that is the last which the receiver has taken.
func (c *Cutter) SectionID(h *chunk.Header) (id int64, stored bool) {
	return c.sectionID, h != nil && h == c.section && c.failure == nil
}

// mayHold reports whether the open chunk can wait for those of the next sections. The
// receiver can then store the headers of many small files at once.
func (c *Cutter) mayHold() bool {
	const maxHeld = 128
	return len(c.held) < maxHeld && c.heldBytes+cap(c.open.Message) <= c.config.MaxBytes
}

func (c *Cutter) hold() {
	if full := c.open; full.Span.Count > 0 {
		full.Message = wire.Seal(full.Message, full.Head)
		c.held, c.heldBytes = append(c.held, full), c.heldBytes+cap(full.Message)
		c.open, c.lastSize = Chunk{}, len(full.Message)
	}
}

// Flush sends the held chunks and the open one. It returns the first error that the
// receiver has given.
func (c *Cutter) Flush() error {
	c.hold()
	for _, full := range c.held {
		if c.failure == nil {
			c.failure = c.to.Send(full)
		}
	}
	c.held, c.heldBytes, c.stale = nil, 0, false
	return c.failure
}

// FlushStale sends a chunk that was already being filled at the last call, so that a slow
// input is not held back. Any error is kept for the next call of Add or Flush.
func (c *Cutter) FlushStale() {
	if c.stale {
		_ = c.Flush()
	}
	c.stale = c.open.Span.Count > 0
}
