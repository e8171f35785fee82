package postgres

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// sockets dials for one connection, and for the requests that cancel its
// queries.
type sockets struct {
	dial func(ctx context.Context, network, address string) (net.Conn, error)

	mu     sync.Mutex
	open   []net.Conn
	first  *firstSocket
	closed bool
}

func (s *sockets) Dial(network, address string) (net.Conn, error) {
	return s.DialTimeout(network, address, sqldb.ConnectTimeout)
}

func (s *sockets) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.DialContext(ctx, network, address)
}

func (s *sockets) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if conn := s.takeDeclined(); conn != nil {
		return conn, nil
	}
	conn, err := s.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	if s.open = append(s.open, conn); len(s.open) > 1 {
		return conn, nil
	}
	s.first = &firstSocket{Conn: conn}
	return s.first, nil
}

// A firstSocket notes whether the server has declined TLS. lib/pq then dials again, though
// the server is waiting for it to go on, as libpq does.
type firstSocket struct {
	net.Conn
	answered bool
	declined atomic.Bool
}

func (c *firstSocket) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.answered {
		c.answered = true
		c.declined.Store(len(p) == 1 && n == 1 && p[0] == 'N') // only that answer is read by itself
	}
	return n, err
}

func (s *sockets) takeDeclined() net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil || !s.first.declined.Swap(false) {
		return nil
	}
	return s.first.Conn
}

// closeAbandoned closes all sockets but the last. When lib/pq falls back from a failed TLS
// handshake it leaves the first one open, and with it a process on the server.
func (s *sockets) closeAbandoned() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.open) > 1; s.open = s.open[1:] {
		_ = s.open[0].Close() // it may be closed already
	}
}

func (s *sockets) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, conn := range s.open {
		_ = conn.Close() // it may be closed already
	}
}

func (s *sockets) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}
