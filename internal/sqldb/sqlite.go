package sqldb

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
)

func openSQLite(ctx context.Context, path string, opts Options) (*sqlx.DB, error) {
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
	connector, err := newSQLiteConnector(sqliteDSN(path, opts))
	if err != nil {
		return nil, err
	}
	pool := sqlx.NewDb(sql.OpenDB(connector), "sqlite3") // the name by which sqlx knows the dialect
	pool.SetMaxIdleConns(16)

	// The first switch to WAL fails at once if another process is making it.
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	err = Retry(ctx, func() error {
		_, err := pool.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema")
		return err
	})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

// sqliteConnector makes guarded connections with the driver that the program has linked.
type sqliteConnector struct {
	driver driver.Driver
	dsn    string
}

func newSQLiteConnector(dsn string) (sqliteConnector, error) {
	handle, err := sql.Open("sqlite", dsn) // the only way to look a driver up
	if err != nil {
		return sqliteConnector{}, err
	}
	return sqliteConnector{handle.Driver(), dsn}, handle.Close()
}

func (c sqliteConnector) Driver() driver.Driver { return c.driver }

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	inner, err := c.driver.Open(c.dsn)
	if err != nil {
		return nil, err
	}
	conn, err := guard(inner, SQLite, &sockets{})
	if err != nil {
		return nil, err
	}
	// After INSERT OR ROLLBACK and the like, SQLite would commit each further
	// statement by itself. The hooks' types cannot be named without linking it.
	methods := reflect.ValueOf(inner)
	onCommit, onRollback := methods.MethodByName("RegisterCommitHook"), methods.MethodByName("RegisterRollbackHook")
	if !onCommit.IsValid() || !onRollback.IsValid() {
		return nil, errors.Join(errUnsupportedDriver, inner.Close())
	}
	onCommit.Call([]reflect.Value{reflect.ValueOf(func() (veto int32) {
		if conn.lent.Load() {
			return 1
		}
		return 0
	})})
	onRollback.Call([]reflect.Value{reflect.ValueOf(func() { conn.aborted.Store(true) })})
	return conn, nil
}

// sqliteBusyWait is short because Tx retries BEGIN under its context.
const sqliteBusyWait = 250 * time.Millisecond

func sqliteDSN(path string, opts Options) string {
	query := url.Values{
		"_pragma":      {fmt.Sprintf("busy_timeout(%d)", sqliteBusyWait.Milliseconds()), "foreign_keys(1)"},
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
