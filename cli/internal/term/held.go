package term

import (
	"bytes"
	"io"
	"sync"
)

// maxHeld is how many writes a [Held] keeps.
const maxHeld = 200

// Held is a writer of lines that keeps the latest back until it is released. It is
// safe for concurrent use.
type Held struct {
	out io.Writer

	mu       sync.Mutex
	released bool
	lines    [][]byte
	dropped  int
}

// NewHeld holds back what is meant for out.
func NewHeld(out io.Writer) *Held { return &Held{out: out} }

func (h *Held) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return h.out.Write(line)
	}
	if h.lines = append(h.lines, bytes.Clone(line)); len(h.lines) > maxHeld {
		h.lines, h.dropped = h.lines[1:], h.dropped+1
	}
	return len(line), nil
}

// Release writes what was kept, and lets later lines through. It returns how many
// earlier ones there was no room for.
func (h *Held) Release() (dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, line := range h.lines {
		_, _ = h.out.Write(line) // an error could only be reported here too
	}
	dropped = h.dropped
	h.released, h.lines, h.dropped = true, nil, 0
	return dropped
}
