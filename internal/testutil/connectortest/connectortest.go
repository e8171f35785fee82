// Package connectortest has the kinds of driver.Connector that users bring.
package connectortest

import (
	"context"
	"database/sql/driver"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/lib/pq"
	"github.com/stretchr/testify/require"
)

// Kinds make, for a URL, each connector that Tranche accepts.
var Kinds = map[string]func(t testing.TB, url string) driver.Connector{
	"pq":         PQ,
	"pgx":        Pgx,
	"traced pq":  func(t testing.TB, url string) driver.Connector { return &Tracer{Connector: PQ(t, url)} },
	"traced pgx": func(t testing.TB, url string) driver.Connector { return &Tracer{Connector: Pgx(t, url)} },
}

// PQ is lib/pq's connector.
func PQ(t testing.TB, url string) driver.Connector {
	config, err := pq.NewConfig(url)
	require.NoError(t, err)
	config.SSLMode = pq.SSLModeDisable
	connector, err := pq.NewConnectorConfig(config)
	require.NoError(t, err)
	return connector
}

// Pgx is pgx's stdlib connector.
func Pgx(t testing.TB, url string) driver.Connector {
	config, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	return stdlib.GetConnector(*config)
}

// A Tracer wraps a connector's connections, and notes what passes through them.
type Tracer struct {
	driver.Connector

	mu         sync.Mutex
	statements []string
	open, peak int
}

// Statements returns those that it has seen.
func (t *Tracer) Statements() (seen []string) {
	t.locked(func() { seen = t.statements })
	return seen
}

// Peak returns the most connections that were open at once.
func (t *Tracer) Peak() (peak int) {
	t.locked(func() { peak = t.peak })
	return peak
}

func (t *Tracer) locked(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}

// Connect implements driver.Connector.
func (t *Tracer) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := t.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	t.locked(func() { t.open++; t.peak = max(t.peak, t.open) })
	return tracedConn{inner.(fullConn), t}, nil //nolint:forcetypeassert // both drivers' are
}

type fullConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

type tracedConn struct {
	fullConn
	tracer *Tracer
}

func (c tracedConn) Close() error {
	c.tracer.locked(func() { c.tracer.open-- })
	return c.fullConn.Close()
}

func (c tracedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	c.tracer.locked(func() { c.tracer.statements = append(c.tracer.statements, query) })
	return c.fullConn.ExecContext(ctx, query, args)
}
