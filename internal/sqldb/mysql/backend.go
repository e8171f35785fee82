package mysql

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"

	client "github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// sessionSettings leave sql_mode as it is, since the user's query is written for it. In UTC no
// hour comes twice. The server must wait for a reader that a slow sink holds up.
const sessionSettings = `SET NAMES utf8mb4, time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 86400,
  max_sort_length = 32768, sort_buffer_size = 8388608, optimizer_switch = 'derived_merge=on', ` + zeroDatesVariable

// backend is an open database.
type backend struct{ pool *sqlx.DB }

func (t target) newBackend(opts sqldb.Options) (sqldb.Backend, error) {
	c := connector{config: t.config.Clone(), setup: []string{
		sessionSettings + " = '" + t.options.Get("zero_dates") + "'",
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", // a snapshot is of no other
	}}
	if opts.ReadOnly || opts.QueryOnly {
		c.setup[1] += ", READ ONLY"
	}
	c.config.Logger = &client.NopLogger{}
	if err := t.secure(c.config); err != nil {
		return nil, errs.Usage(err)
	}
	pool := sqlx.NewDb(sql.OpenDB(c), "mysql")
	pool.SetMaxIdleConns(64)
	pool.SetConnMaxIdleTime(30 * time.Second)
	return backend{pool}, nil
}

func (b backend) Pool() *sqlx.DB { return b.pool }

func (backend) Init(ctx context.Context, r *sqldb.Reader) error {
	return r.ReadTx(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, "WITH one AS (SELECT 1) SELECT * FROM one")
		if numberOf(err) == syntaxError {
			return errors.New("the server has no WITH, which came with MySQL 8.0 and MariaDB 10.2")
		}
		return err
	})
}

func (backend) Begin(ctx context.Context, conn sqldb.Conn, opts sqldb.TxOptions) (*sqlx.Tx, error) {
	defer time.AfterFunc(sqldb.ConnectTimeout, conn.Abort).Stop() // a live server answers at once
	tx, err := conn.BeginTxx(ctx, &sql.TxOptions{ReadOnly: opts.ReadOnly})
	if err != nil {
		return nil, sqldb.ConnError(ctx, err)
	}
	return tx, nil
}

// connector makes guarded connections, and runs setup on each.
type connector struct {
	config *client.Config
	setup  []string
}

func (connector) Driver() driver.Driver { return client.MySQLDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.ConnectTimeout)
	defer cancel()
	var socket net.Conn
	config := c.config.Clone()
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		socket, err = new(net.Dialer).DialContext(ctx, network, address)
		return socket, err
	}
	own, err := client.NewConnector(config)
	if err != nil {
		return nil, err
	}
	inner, err := own.Connect(ctx)
	if err != nil {
		return nil, explainLogin(err)
	}
	full, ok := inner.(driverConn)
	if !ok {
		return nil, errors.Join(sqldb.ErrUnsupportedDriver, inner.Close())
	}
	for _, statement := range c.setup {
		if _, err := full.ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, inner.Close())
		}
	}
	return sqldb.Guard(&conn{driverConn: full}, Dialect{}, func() { _ = socket.Close() }), nil // it may be closed already
}

func explainLogin(err error) error {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, client.ErrCleartextPassword):
		return fmt.Errorf("%w: the account's password would be sent as it is, which needs ssl-mode=verify_ca or verify_identity", errLogin)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the server did not answer in time (%w)", err)
	case unverified, errors.Is(err, client.ErrNoTLS), errors.Is(err, client.ErrUnknownPlugin):
		return fmt.Errorf("%w: %w", errLogin, err)
	}
	return err
}
