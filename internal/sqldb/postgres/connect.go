package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// connector makes connections that can be interrupted. Cancelling a context
// does not wake lib/pq from a read on a dead socket; closing the socket does.
type connector struct{ info conninfo.Info }

func (connector) Driver() driver.Driver { return &pq.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	return connectToAny(c.info, func(server conninfo.Server) (driver.Conn, error) { return c.connectTo(ctx, server.Config) })
}

func (c connector) connectTo(ctx context.Context, config pq.Config) (driver.Conn, error) {
	inner, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	dialer := &sockets{dial: c.info.Dialer.DialContext}
	inner.Dialer(dialer)
	// lib/pq's own timeout starts again without TLS, and ends before it asks the
	// server whether it is a standby.
	limited, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	defer context.AfterFunc(limited, dialer.close)()
	opened, err := inner.Connect(limited)
	if err != nil {
		dialer.close()
		if limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("timeout: no answer within %s", config.ConnectTimeout)
		}
		return nil, err
	}
	dialer.closeAbandoned()
	full, ok := opened.(checkingConn)
	if !ok {
		return nil, errors.Join(sqldb.ErrUnsupportedDriver, opened.Close())
	}
	return sqldb.Guard(&conn{driverConn: pqConn{full, full}, sockets: dialer}, Dialect{}, dialer.close), nil
}
