package broker

import (
	"sync"

	"github.com/tranche/tranche/internal/wire"
)

// A Shelf holds the open chunks of managers whose workers are all in the same
// process. Only a chunk's head then goes through the broker, which would
// otherwise copy its records four times. A nil Shelf holds nothing.
type Shelf struct {
	mu       sync.Mutex
	messages map[wire.ID][]byte
}

// ShelfKeeper is an in-process server that no other process can reach.
type ShelfKeeper interface {
	Shelf() *Shelf
}

// Shelf returns the shelf of the connection's server, or nil.
func (b Bus) Shelf() *Shelf {
	if keeper, ok := b.conn.Opts.InProcessServer.(ShelfKeeper); ok {
		return keeper.Shelf()
	}
	return nil
}

// Put stores a chunk's message.
func (s *Shelf) Put(id wire.ID, message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.messages == nil {
		s.messages = map[wire.ID][]byte{}
	}
	s.messages[id] = message
}

// Remove drops a chunk's message.
func (s *Shelf) Remove(id wire.ID) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.messages, id)
}

// Decode is wire.Decode, with the records from the shelf if it has them.
func (s *Shelf) Decode(message []byte) (wire.Chunk, error) {
	chunk, err := wire.Decode(message)
	if s == nil || err != nil || !chunk.Parcel {
		return chunk, err
	}
	s.mu.Lock()
	whole, found := s.messages[chunk.ID]
	s.mu.Unlock()
	if !found {
		return chunk, nil
	}
	return wire.Decode(whole)
}
