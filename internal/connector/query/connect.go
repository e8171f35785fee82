package query

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// A connection is the database that a source reads.
type connection struct {
	// catalog is nil for a user's handle on a driver of no known dialect.
	catalog sqldb.TableReader
	// reader is nil for any user's handle.
	reader   *sqldb.Reader
	paging   sqldb.Paging
	transact func(context.Context, func(context.Context, *sqlx.Tx) error) error
	close    func() error
	// snapshot, if set, is the one transaction that everything is read in.
	snapshot *snapshot
}

func (s Source) connect(ctx context.Context, defaultDB *sqldb.DB) (connection, error) {
	switch {
	case s.DB != nil:
		return useHandle(s.DB), nil
	case s.URL != "":
		db, err := dialects.OpenReader(ctx, s.URL)
		if err != nil {
			return connection{}, err
		}
		return connection{catalog: db.Dialect, reader: db, paging: db.Dialect.Paging(), transact: db.ReadTx, close: db.Close}, nil
	case defaultDB == nil:
		return connection{}, errs.Usage(errors.New("outside a job, a query needs a database handle or a URL"))
	}
	return connection{catalog: defaultDB.Dialect, reader: defaultDB.Reader, paging: defaultDB.Dialect.Paging(), transact: defaultDB.ReadTx, close: leaveOpen}, nil
}

// ranging is empty if nothing is known of how the database reads ranges.
func (c connection) ranging() sqldb.Ranging {
	if reader, ok := c.catalog.(sqldb.RangeReader); ok {
		return reader.Ranging()
	}
	return sqldb.Ranging{}
}

// keepToOpenConnections has readers queue for those that the source has allowed, where each
// would otherwise ask for one more, again and again. Any pool but the source's own has users
// that must not wait, and a snapshot never gives its connection back.
func (s *session) keepToOpenConnections() {
	if s.URL == "" || s.imported != "" {
		return
	}
	pool := s.reader.Pool()
	if open := pool.Stats().OpenConnections; open > 0 {
		pool.SetMaxOpenConns(open)
		time.AfterFunc(5*time.Second, func() { pool.SetMaxOpenConns(0) }) // the shortage may have passed
	}
}

func leaveOpen() error { return nil }

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// genericPaging is what most databases understand. They disagree on quotes, so a
// name gets them only if it needs them.
var genericPaging = sqldb.Paging{
	Exact:       "%s",
	Placeholder: func(int) string { return "?" },
	Quote: func(name string) string {
		if plainName.MatchString(name) {
			return name
		}
		return sqldb.Quote(name)
	},
}

// useHandle reads through a user's own handle, whatever its driver.
func useHandle(handle *sql.DB) connection {
	driver := reflect.TypeOf(handle.Driver())
	if driver.Kind() == reflect.Pointer {
		driver = driver.Elem()
	}
	c := connection{paging: genericPaging, close: leaveOpen}
	for _, d := range dialects.All {
		if slices.ContainsFunc(d.Paging().Drivers, func(path string) bool { return strings.Contains(driver.PkgPath(), path) }) {
			c.catalog, c.paging = d, d.Paging()
			break
		}
	}
	db, options := sqlx.NewDb(handle, ""), &sql.TxOptions{ReadOnly: c.catalog != nil} // not every driver can
	c.transact = func(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
		tx, err := db.BeginTxx(ctx, options)
		if err != nil {
			return errs.Retry(err, 0)
		}
		err = fn(ctx, tx)
		if tx.Rollback() != nil { // so the connection was at fault
			return errs.Retry(err, 0)
		}
		return err
	}
	return c
}
