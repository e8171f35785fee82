package intake

import (
	"bytes"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
)

// Chunk is a run of uncommitted records, ready to publish.
type Chunk struct {
	wire.Head
	Message     []byte
	First, Last checkpoint.Place
	Index       Index
}

// entry is a record with what the intake knows of it.
type entry struct {
	wire.Record
	position int64
	hash     uint64
	key      []byte
	section  *chunk.Header
}

// chunker fills one chunk at a time. A chunk is contiguous, and has one header.
type chunker struct {
	config  Config
	manager Manager

	open  Chunk
	stale bool
	seq   int64
	// lastSize lets the next message be allocated once.
	lastSize  int
	section   *chunk.Header
	sectionID int64
	failure   error
}

func (c *chunker) add(e *entry) error {
	const framing = 32
	fits := len(c.open.Message)+len(e.Bytes)+len(e.Reason)+len(c.open.Span.FirstKey)+len(e.key)+framing <= c.config.MaxBytes
	if !fits || e.section != c.section || e.position != c.open.Span.End() {
		if err := c.flush(); err != nil {
			return err
		}
	}
	if c.open.Span.Count == 0 {
		if err := c.begin(e); err != nil {
			return err
		}
	}
	c.open.Message = wire.AppendRecord(c.open.Message, e.Record)
	c.open.Last.Line, c.open.Last.Position = e.Line, e.position
	if e.Form == wire.Item || len(e.key) > 0 {
		c.open.Index.add(e)
	}
	s := &c.open.Span
	s.Count, s.Digest, s.LastKey = s.Count+1, s.Digest.Append(e.hash), append(s.LastKey[:0], e.key...)
	if s.Count >= int64(c.config.MaxRecords) {
		return c.flush()
	}
	return nil
}

func (c *chunker) begin(e *entry) error {
	if c.failure == nil && e.section != c.section {
		c.section = e.section
		c.sectionID, c.failure = c.manager.Section(*e.section, e.position)
	}
	if c.failure != nil {
		return c.failure
	}
	c.seq++
	place := checkpoint.Place{Line: e.Line, Position: e.position}
	var index Index
	if e.section != nil {
		place.Source, index.headerHash = e.section.Source, hashOf(*e.section)
	}
	room := wire.HeaderSize + min(c.lastSize+c.lastSize/8, c.config.MaxBytes)
	c.open = Chunk{Message: make([]byte, wire.HeaderSize, room), First: place, Last: place, Index: index, Head: wire.Head{
		ID:      wire.ID{Step: c.config.Step, Epoch: c.config.Epoch, Seq: c.seq},
		Span:    checkpoint.Span{Start: e.position, FirstKey: bytes.Clone(e.key)},
		Section: c.sectionID,
	}}
	return nil
}

func (c *chunker) flush() error {
	if full := c.open; c.failure == nil && full.Span.Count > 0 {
		full.Message = wire.Seal(full.Message, full.Head)
		c.open, c.stale, c.lastSize = Chunk{}, false, len(full.Message)
		c.failure = c.manager.Send(full)
	}
	return c.failure
}
