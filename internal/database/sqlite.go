package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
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
	handle, err := sql.Open("sqlite", sqliteDSN(path, opts))
	if err != nil {
		return nil, err
	}
	pool := sqlx.NewDb(handle, "sqlite3") // the name by which sqlx knows the dialect
	pool.SetMaxIdleConns(16)

	// The first switch to WAL fails at once if another process is making it.
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	err = Persist(ctx, func() error {
		_, err := pool.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema")
		return err
	})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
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
