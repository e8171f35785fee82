package doris

import (
	"errors"
	"io"
	"sync"

	"github.com/tranche/tranche/internal/connector/parts"
)

// A body is a batch on its way. Its last byte waits for the gate, and Doris commits nothing
// that lacks a byte. As the load holds its label by then, any later manager that finds the
// label free knows that no load which has passed the gate is still to come.
type body struct {
	gate func() error

	mu             sync.Mutex
	parts          []part
	buffer, unread []byte
	left           int64
	err            error
	closed         bool
}

func (b *body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed || b.err != nil:
		return 0, errors.New("the load was given up")
	case b.left == 0:
		return 0, io.EOF
	case b.left == 1:
		b.err = b.gate()
	default:
		p = p[:min(int64(len(p)), b.left-1)]
	}
	for b.err == nil && len(b.unread) == 0 {
		b.buffer, b.err = parts.Decompress(b.buffer, b.parts[0].body)
		b.parts, b.unread = b.parts[1:], b.buffer
	}
	if b.err != nil {
		return 0, b.err
	}
	n := copy(p, b.unread)
	b.unread, b.left = b.unread[n:], b.left-int64(n)
	return n, nil
}

func (b *body) Close() error {
	_ = b.end() // which its sender asks for
	return nil
}

// end waits for the gate, if the transport is at it, and returns what has cut the body short.
func (b *body) end() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.err
}
