package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// connector makes connections that can be interrupted. Cancelling a context
// does not wake lib/pq from a read on a dead socket; closing the socket does.
type connector struct{ info conninfo.Info }

func (connector) Driver() driver.Driver { return &pq.Driver{} }

// Connect tries the servers in turn. It does not leave that to lib/pq, whose
// search for a standby never ends.
func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if !c.info.PreferStandby {
		return c.connectToFirst(ctx, c.info.Servers[0].Config.TargetSessionAttrs)
	}
	if conn, err := c.connectToFirst(ctx, pq.TargetSessionAttrsStandby); err == nil {
		return conn, nil
	}
	return c.connectToFirst(ctx, pq.TargetSessionAttrsAny)
}

const cannotConnectNow = "57P03"

// connectToFirst returns a connection to the first server of the kind that is wanted.
func (c connector) connectToFirst(ctx context.Context, want pq.TargetSessionAttrs) (driver.Conn, error) {
	servers := slices.Clone(c.info.Servers)
	if c.info.Shuffle {
		rand.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	}
	var failures []error
	for _, server := range servers {
		server.Config.TargetSessionAttrs = want
		conn, err := c.connectTo(ctx, server.Config)
		if err == nil || len(servers) == 1 {
			return conn, err
		}
		err = fmt.Errorf("%s port %d: %w", server.Name, server.Config.Port, err)
		// As in libpq, a refusal is final unless the server is starting or stopping.
		if refusal, ok := errors.AsType[*pq.Error](err); ok && refusal.Code != cannotConnectNow {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (c connector) connectTo(ctx context.Context, config pq.Config) (driver.Conn, error) {
	inner, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	dialer := &sockets{dialer: c.info.Dialer}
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
	full, ok := opened.(pqConn)
	if !ok {
		return nil, errors.Join(sqldb.ErrUnsupportedDriver, opened.Close())
	}
	return sqldb.Guard(&conn{pqConn: full, sockets: dialer}, Dialect{}, dialer.close), nil
}
