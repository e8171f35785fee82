package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

func openPostgres(ctx context.Context, address Address) (*sqlx.DB, error) {
	pool := sqlx.NewDb(sql.OpenDB(connector{address.config}), string(Postgres))
	// Callers bound their own concurrency, so the pool only has to keep what
	// they use, and give it back to the server when they go quiet.
	pool.SetMaxIdleConns(256)
	pool.SetConnMaxIdleTime(30 * time.Second)
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; check the URL and that the server is up", err), pool.Close())
	}
	return pool, conn.Close()
}

// connector makes connections that can be severed. Cancelling a context does
// not wake lib/pq from a read on a dead socket; closing the socket does.
type connector struct{ config pq.Config }

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.SessionResetter
	driver.Validator
	driver.Pinger
}

type severableConn struct {
	driverConn
	*sockets
}

func (connector) Driver() driver.Driver { return &pq.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := pq.NewConnectorConfig(c.config)
	if err != nil {
		return nil, err
	}
	dialer := &sockets{}
	inner.Dialer(dialer)
	defer context.AfterFunc(ctx, dialer.sever)()
	conn, err := inner.Connect(ctx)
	if err != nil {
		dialer.sever()
		return nil, err
	}
	dialer.closeSpent()
	full, ok := conn.(driverConn)
	if !ok {
		return nil, errors.Join(errors.New("this version of lib/pq is not supported"), conn.Close())
	}
	return &severableConn{full, dialer}, nil
}

func (c *severableConn) IsValid() bool { return !c.isSevered() && c.driverConn.IsValid() }

// sockets dials for one connection, and for the requests that cancel its
// queries.
type sockets struct {
	mu      sync.Mutex
	open    []net.Conn
	severed bool
}

func (s *sockets) Dial(network, address string) (net.Conn, error) {
	return s.DialTimeout(network, address, connectTimeout)
}

func (s *sockets) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.DialContext(ctx, network, address)
}

func (s *sockets) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.severed {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	s.open = append(s.open, conn)
	return conn, nil
}

// closeSpent closes all sockets but the last. When lib/pq falls back from TLS it
// leaves the first one open, and with it a process on the server.
func (s *sockets) closeSpent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.open) > 1; s.open = s.open[1:] {
		_ = s.open[0].Close() // it may be closed already
	}
}

func (s *sockets) sever() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.severed = true
	for _, conn := range s.open {
		_ = conn.Close() // it may be closed already
	}
}

func (s *sockets) isSevered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.severed
}
