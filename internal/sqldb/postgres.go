package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

func (db *DB) openPostgres(ctx context.Context) error {
	pool := sqlx.NewDb(sql.OpenDB(postgresConnector{db.postgres}), string(Postgres))
	// Callers bound their own concurrency, so the pool only has to keep what
	// they use, and give it back to the server when they go quiet.
	pool.SetMaxIdleConns(256)
	pool.SetConnMaxIdleTime(30 * time.Second)
	db.pool = pool
	conn, err := pool.Conn(ctx) // not under the time limit of a transaction: there may be many hosts to try
	if err == nil {
		err = conn.Close()
	}
	if err == nil {
		err = db.Read(ctx, db.readSettings)
	}
	if err != nil {
		if Classify(unavailable(ctx, err)) == Unavailable {
			err = errs.Mark(errUnreachable, err)
		}
		return errors.Join(fmt.Errorf("%w; check the URL and that the server is up", err), pool.Close())
	}
	return nil
}

func (db *DB) readSettings(ctx context.Context, tx Tx) error {
	var encoding string
	var readOnly bool
	err := tx.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), current_setting('default_transaction_read_only') = 'on'`).
		Scan(&encoding, &readOnly)
	db.charset = newCharset(encoding)
	db.wasWritable.Store(!readOnly)
	return err
}

// postgresConnector makes connections that can be severed. Cancelling a context
// does not wake lib/pq from a read on a dead socket; closing the socket does.
type postgresConnector struct{ info conninfo.Info }

func (postgresConnector) Driver() driver.Driver { return &pq.Driver{} }

// Connect tries the servers in turn. It does not leave that to lib/pq, whose
// search for a standby never ends.
func (c postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	if !c.info.PreferStandby {
		return c.connectToFirst(ctx, c.info.Servers[0].Config.TargetSessionAttrs)
	}
	if conn, err := c.connectToFirst(ctx, pq.TargetSessionAttrsStandby); err == nil {
		return conn, nil
	}
	return c.connectToFirst(ctx, pq.TargetSessionAttrsAny)
}

// connectToFirst returns a connection to the first server of the kind that is wanted.
func (c postgresConnector) connectToFirst(ctx context.Context, want pq.TargetSessionAttrs) (driver.Conn, error) {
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
		const cannotConnectNow = "57P03"
		if refusal, ok := errors.AsType[*pq.Error](err); ok && refusal.Code != cannotConnectNow {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (c postgresConnector) connectTo(ctx context.Context, config pq.Config) (driver.Conn, error) {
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
	defer context.AfterFunc(limited, dialer.sever)()
	conn, err := inner.Connect(limited)
	if err != nil {
		dialer.sever()
		if limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("timeout: no answer within %s", config.ConnectTimeout)
		}
		return nil, err
	}
	dialer.closeSpent()
	return guard(conn, Postgres, dialer)
}
