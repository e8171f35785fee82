package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Accepts takes any source for a path, unless it looks like a server's address.
func (Dialect) Accepts(source string) bool {
	has := func(part string) bool { return strings.Contains(source, part) }
	return !slices.ContainsFunc([]string{"://", "host=", "dbname=", "password="}, has) && (!has("@") || !has(":"))
}

func (d Dialect) ParseAddress(source string) (sqldb.Address, error) {
	if source == "" || source == ":memory:" {
		return sqldb.Address{}, errs.Usage(errors.New("a SQLite database must be a file, so that a job can be restarted"))
	}
	path, err := filepath.Abs(source)
	if err != nil {
		return sqldb.Address{}, err
	}
	open := func(opts sqldb.Options) (sqldb.Backend, error) { return newBackend(path, opts) }
	return sqldb.Address{Dialect: d, Location: path, IsFile: true, NewBackend: open}, nil
}

// backend is an open database.
type backend struct{ pool *sqlx.DB }

func newBackend(path string, opts sqldb.Options) (sqldb.Backend, error) {
	if !slices.Contains(sql.Drivers(), "sqlite") {
		return nil, errors.New(`this program has no SQLite driver: import _ "modernc.org/sqlite", or use PostgreSQL`)
	}
	mustExist := filepath.Dir(path)
	if opts.MustExist || opts.ReadOnly || opts.QueryOnly {
		mustExist = path
	}
	if _, err := os.Stat(mustExist); err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	handle, err := sql.Open("sqlite", "") // the only way to look a driver up
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	pool := sqlx.NewDb(sql.OpenDB(connector{handle.Driver(), dsn(path, opts)}), "sqlite3") // the name by which sqlx knows the dialect
	pool.SetMaxIdleConns(16)
	return backend{pool}, nil
}

func (b backend) Pool() *sqlx.DB { return b.pool }

func (b backend) Init(ctx context.Context, _ *sqldb.Reader) error {
	// The first switch to WAL fails at once if another process is making it.
	ctx, cancel := context.WithTimeout(ctx, 2*sqldb.ConnectTimeout)
	defer cancel()
	return sqldb.Retry(ctx, func() error {
		_, err := b.pool.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema")
		return err
	})
}

func (backend) Begin(ctx context.Context, conn sqldb.Conn, opts sqldb.TxOptions) (tx *sqlx.Tx, err error) {
	err = sqldb.Retry(ctx, func() error {
		tx, err = conn.BeginTxx(ctx, &sql.TxOptions{ReadOnly: opts.ReadOnly})
		return err
	})
	if err == nil {
		return tx, nil
	}
	if err = sqldb.ConnError(ctx, err); !opts.ReadOnly && errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("SQLite has one writer at a time, and another, such as a running job, has kept it too long (%w)", err)
	}
	return nil, err
}

// connector makes guarded connections with the driver that the program has linked.
type connector struct {
	driver driver.Driver
	dsn    string
}

func (c connector) Driver() driver.Driver { return c.driver }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	inner, err := c.driver.Open(c.dsn)
	if err != nil {
		return nil, err
	}
	// After INSERT OR ROLLBACK and the like, SQLite would commit each further
	// statement by itself. The hooks' types cannot be named without linking it.
	methods := reflect.ValueOf(inner)
	onCommit, onRollback := methods.MethodByName("RegisterCommitHook"), methods.MethodByName("RegisterRollbackHook")
	full, ok := inner.(sqldb.DriverConn)
	if !ok || !onCommit.IsValid() || !onRollback.IsValid() {
		return nil, errors.Join(sqldb.ErrUnsupportedDriver, inner.Close())
	}
	conn := sqldb.Guard(full, Dialect{}, func() {}) // there is no network to wait on
	onCommit.Call([]reflect.Value{reflect.ValueOf(func() (veto int32) {
		if conn.MayCommit() {
			return 0
		}
		return 1
	})})
	onRollback.Call([]reflect.Value{reflect.ValueOf(conn.NoteRollback)})
	return conn, nil
}

// busyWait is short because Begin retries under its context.
const busyWait = 250 * time.Millisecond

func dsn(path string, opts sqldb.Options) string {
	query := url.Values{
		"_pragma":      {fmt.Sprintf("busy_timeout(%d)", busyWait.Milliseconds()), "foreign_keys(1)"},
		"_time_format": {"sqlite"},
	}
	switch {
	case opts.ReadOnly:
		query.Set("mode", "ro")
		query.Add("_pragma", "query_only(1)")
	case opts.QueryOnly:
		query.Set("mode", "rw")
		query.Add("_pragma", "query_only(1)")
	default:
		query.Set("_txlock", "immediate")
		query.Add("_pragma", "journal_mode(WAL)")
	}
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: slashed, RawQuery: query.Encode()}).String()
}
