package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

func (Dialect) Accepts(source string) bool {
	return strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://")
}

func (d Dialect) ParseAddress(source string) (sqldb.Address, error) {
	info, err := conninfo.Parse(source, sqldb.ConnectTimeout)
	if err != nil {
		return sqldb.Address{}, errs.Usage(fmt.Errorf("cannot use the PostgreSQL URL: %w", err))
	}
	// Several hosts serve one database, whose name must not change with a failover. It is
	// stored, so it also stays the host's where hostaddr says how to get there.
	first := info.Servers[0]
	location := "postgres://" + net.JoinHostPort(first.Config.Host, strconv.Itoa(int(first.Config.Port))) + "/" + first.Config.Database
	ip, _ := netip.ParseAddr(first.Name) // a name gives the zero value
	return sqldb.Address{
		Dialect: d, Location: location,
		LocalServer: ip.IsLoopback() || first.Name == "localhost" || conninfo.IsSocket(first.Name),
		NewBackend:  func(opts sqldb.Options) (sqldb.Backend, error) { return newBackend(info, location, opts), nil },
	}, nil
}

// Unnamed is the address of a database that only the Connector of its options knows.
func (d Dialect) Unnamed() sqldb.Address {
	const location = "postgres (Config.Connector)"
	return sqldb.Address{
		Dialect: d, Location: location,
		NewBackend: func(opts sqldb.Options) (sqldb.Backend, error) {
			return newBackend(conninfo.Info{}, location, opts), nil
		},
	}
}

// backend is an open database.
type backend struct {
	// info is empty with a user's connector.
	info     conninfo.Info
	pool     *sqlx.DB
	location string
	// charset is nil if the database can store any text.
	charset *charset
	// wasWritable records that the server has allowed writes at some time since Init.
	wasWritable atomic.Bool
}

var _ sqldb.TextEscaper = (*backend)(nil)

func newBackend(info conninfo.Info, location string, opts sqldb.Options) *backend {
	var source driver.Connector = connector{info}
	if opts.Connector != nil {
		source, info = userConnector{opts.Connector}, conninfo.Info{}
	}
	pool := sqlx.NewDb(sql.OpenDB(source), "postgres")
	pool.SetConnMaxLifetime(opts.MaxConnLifetime)
	// Callers bound their own concurrency, so the pool only has to keep what
	// they use, and give it back to the server when they go quiet.
	pool.SetMaxIdleConns(256)
	pool.SetConnMaxIdleTime(30 * time.Second)
	return &backend{info: info, pool: pool, location: location}
}

func (b *backend) Pool() *sqlx.DB { return b.pool }

func (b *backend) Init(ctx context.Context, _ *sqldb.Reader) error {
	first, err := b.pool.Conn(ctx) // not under the time limit of a transaction: there may be many hosts to try
	if err != nil {
		return err
	}
	defer first.Close()
	var session *conn
	if err := first.Raw(func(guarded any) error {
		session = guarded.(*sqldb.GuardedConn).DriverConn.(*conn) //nolint:forcetypeassert // the pool has no others
		return nil
	}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sqldb.ConnectTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, session.sockets.close)()
	var encoding string
	err = first.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), current_setting('default_transaction_read_only') = 'off'`).
		Scan(&encoding, &session.writable)
	if err == nil && b.info.Servers == nil {
		err = checkSettings(ctx, first)
	}
	b.charset = newCharset(encoding)
	b.wasWritable.Store(session.writable)
	return err
}

func (b *backend) Begin(ctx context.Context, c sqldb.Conn, opts sqldb.TxOptions) (*sqlx.Tx, error) {
	// However long the transaction may take, a live server answers these statements at once.
	watchdog := time.AfterFunc(sqldb.ConnectTimeout, c.Abort)
	defer watchdog.Stop()
	session := c.Driver().(*conn) //nolint:forcetypeassert // the pool has no others
	session.tx = &transaction{conn: session, ctx: ctx, TxOptions: opts}
	tx, err := c.BeginTxx(ctx, nil)
	if err != nil {
		return nil, sqldb.ConnError(ctx, err)
	}
	if !opts.ReadOnly && !session.writable {
		watchdog.Reset(sqldb.ConnectTimeout)
		if err := b.checkWritable(ctx, tx); err != nil {
			_ = tx.Rollback() // the connection is dropped, as only a new session sees a change to the setting
			return nil, err
		}
		session.writable = true
	}
	return tx, nil
}

// checkWritable honours default_transaction_read_only, which BEGIN READ WRITE
// overrides. A database that has been read-only ever since Init is
// meant to be; one that has become so may be failing over, and is waited for.
func (b *backend) checkWritable(ctx context.Context, tx *sqlx.Tx) error {
	var setting string
	if err := tx.GetContext(sqldb.Own(ctx), &setting, `SHOW default_transaction_read_only`); err != nil {
		return sqldb.ConnError(ctx, err)
	}
	if setting != "on" {
		b.wasWritable.Store(true)
		return nil
	}
	err := fmt.Errorf("%s is read-only, as default_transaction_read_only is on: "+
		"check the URL, or turn that setting off for the role or the database, or in PGOPTIONS", b.location)
	if b.wasWritable.Load() {
		return sqldb.MarkUnavailable(err)
	}
	return errs.Refuse(err)
}
