// Package partstore holds a file's parts in memory, on their way from the workers to a
// manager in the same process.
package partstore

import "sync"

// capacity is for all the steps of a process together.
const capacity = 32 << 20

// A Store holds bytes until their step's watermark has passed them. It cannot tell those of
// a transaction that was rolled back, so only an id that has committed may be asked for.
// A nil Store has no room.
type Store struct {
	mu      sync.Mutex
	lastID  uint64
	entries map[uint64]entry
	total   int64
	sizes   map[string]int64
	// released has the memory of past entries, which would otherwise be half of what an export allocates.
	released sync.Pool
}

type entry struct {
	step  string
	last  int64
	bytes []byte
}

func (e entry) size() int64 {
	const overhead = 128
	return overhead + int64(cap(e.bytes))
}

// Buffer returns an empty slice with room for at least size bytes.
func (s *Store) Buffer(size int) []byte {
	if s != nil {
		if used, ok := s.released.Get().(*[]byte); ok && size <= cap(*used) && cap(*used) < 2*size {
			return (*used)[:0]
		}
	}
	return make([]byte, 0, size+size/16) // the next may be a little larger
}

// Put keeps the bytes of a step's records up to position last, if there is room. It never waits.
func (s *Store) Put(step string, last int64, bytes []byte) (id uint64, ok bool) {
	if s == nil {
		return 0, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e := entry{step, last, bytes}
	if s.total+e.size() > capacity {
		return 0, false
	}
	if s.entries == nil {
		s.entries, s.sizes = map[uint64]entry{}, map[string]int64{}
	}
	s.lastID++
	s.entries[s.lastID] = e
	s.total += e.size()
	s.sizes[step] += e.size()
	return s.lastID, true
}

// Get returns what was put for the step under id, or nil.
func (s *Store) Get(step string, id uint64) []byte {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id]; e.step == step {
		return e.bytes
	}
	return nil
}

// Size is how much memory a step holds.
func (s *Store) Size(step string) int64 {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sizes[step]
}

// Release drops what a step holds of the records before watermark. None of it may be read again.
func (s *Store) Release(step string, watermark int64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, e := range s.entries {
		if e.step == step && e.last < watermark {
			delete(s.entries, id)
			s.released.Put(&e.bytes)
			s.total -= e.size()
			s.sizes[step] -= e.size()
		}
	}
	if s.sizes[step] == 0 {
		delete(s.sizes, step)
	}
}
