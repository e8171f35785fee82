package doris

import (
	"errors"
	"io"
	"sync"
)

// A body is a batch on its way. Its last byte waits for the gate, and Doris commits nothing
// that lacks a byte. As the load holds its label by then, any later manager that finds the
// label free knows that no load which has passed the gate is still to come.
type body struct {
	// next returns more rows, or an error.
	next func() ([]byte, error)
	gate func() error

	mu     sync.Mutex
	unread []byte
	left   int64
	err    error
	closed bool
}

func (b *body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed || b.err != nil:
		return 0, errors.New("the load was given up")
	case b.left == 0:
		return 0, io.EOF
	case len(b.unread) == 0:
		b.unread, b.err = b.next()
	}
	if b.left > 1 {
		p = p[:min(int64(len(p)), b.left-1)]
	} else if b.err == nil {
		b.err = b.gate()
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
