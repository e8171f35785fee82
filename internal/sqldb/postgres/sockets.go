package postgres

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// sockets dials for one connection, and for the requests that cancel its
// queries.
type sockets struct {
	dialer net.Dialer

	mu     sync.Mutex
	open   []net.Conn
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
	conn, err := s.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	s.open = append(s.open, conn)
	return conn, nil
}

// closeAbandoned closes all sockets but the last. When lib/pq falls back from TLS it
// leaves the first one open, and with it a process on the server.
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
