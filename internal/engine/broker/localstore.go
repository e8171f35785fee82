package broker

import (
	"sync"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partstore"
)

// A LocalStore holds the open chunks of managers whose workers are all in the same
// process. Only a chunk's head then goes through the broker, which would
// otherwise copy its records four times. A nil LocalStore holds nothing.
type LocalStore struct {
	mu     sync.Mutex
	chunks map[wire.ID]wire.Chunk
	parts  partstore.Store
}

// LocalStoreProvider is an in-process server that no other process can reach.
type LocalStoreProvider interface {
	LocalStore() *LocalStore
}

// LocalStore returns the store of the connection's server, or nil.
func (b Bus) LocalStore() *LocalStore {
	if provider, ok := b.conn.Opts.InProcessServer.(LocalStoreProvider); ok {
		return provider.LocalStore()
	}
	return nil
}

// Parts returns the store for output, which goes the other way.
func (s *LocalStore) Parts() *partstore.Store {
	if s == nil {
		return nil
	}
	return &s.parts
}

// Put stores a chunk.
func (s *LocalStore) Put(chunk wire.Chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chunks == nil {
		s.chunks = map[wire.ID]wire.Chunk{}
	}
	s.chunks[chunk.ID] = chunk
}

// Remove drops a chunk.
func (s *LocalStore) Remove(id wire.ID) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.chunks, id)
}

// Decode is wire.Decode, with the records from the store if it has them.
func (s *LocalStore) Decode(message []byte) (wire.Chunk, error) {
	chunk, err := wire.Decode(message)
	if s == nil || err != nil || !chunk.ByReference {
		return chunk, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if whole, found := s.chunks[chunk.ID]; found {
		return whole, nil
	}
	return chunk, nil
}
