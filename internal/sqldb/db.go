package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
)

// ConnectTimeout is how long a live server may take to answer a new connection or BEGIN.
const ConnectTimeout = 5 * time.Second

// Options adjust how a database is opened.
type Options struct {
	// MetaSchema is where Tranche's own tables are, if the dialect has schemas.
	MetaSchema string
	// MustExist refuses to create a database file.
	MustExist bool
	// ReadOnly opens a database file so that no statement can change it.
	ReadOnly bool
	// QueryOnly is like ReadOnly, but removes the journal files that reading makes,
	// which ReadOnly leaves behind.
	QueryOnly bool

	// The rest is for a server, and is documented at jobrepo.Config.
	Connector       driver.Connector
	MaxConns        int
	MaxConnLifetime time.Duration
}

// A Reader is a pool of connections to a database of any dialect.
type Reader struct {
	Address
	backend Backend
	quota   quota
}

// OpenReader connects to a database that is only to be read.
func (a Address) OpenReader(ctx context.Context) (*Reader, error) {
	return a.connect(ctx, Options{ReadOnly: true})
}

func (a Address) connect(ctx context.Context, opts Options) (*Reader, error) {
	backend, err := a.NewBackend(opts)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", a.Location, err)
	}
	r := &Reader{Address: a, backend: backend}
	if !a.IsFile {
		r.quota = newQuota(opts.MaxConns)
	}
	if err = backend.Init(ctx, r); err == nil {
		return r, nil
	}
	if !a.IsFile && !errors.Is(err, errs.ErrRefused) {
		if Classify(ConnError(ctx, err)) == Unavailable {
			err = errs.Mark(errs.ErrUnreachable, err)
		}
		given := "URL"
		if opts.Connector != nil {
			given = "connector"
		}
		err = fmt.Errorf("%w; check the %s and that the server is up", err, given)
	}
	return nil, fmt.Errorf("cannot open the database %s: %w", a.Location, errors.Join(err, r.Close()))
}

// Close closes the pool.
func (r *Reader) Close() error { return r.Pool().Close() }

// Pool returns the connections, for a user's own queries outside any job.
func (r *Reader) Pool() *sqlx.DB { return r.backend.Pool() }

// DB is a pool of connections to a database that can hold Tranche's tables.
type DB struct {
	*Reader
	Dialect    WritableDialect
	MetaSchema string

	// writeQueue lines this process's writers up in order of arrival, if the dialect
	// allows only one. Left to the database's polling, busy chunks would starve the lease.
	writeQueue chan struct{}
}

// Writable returns the dialect, or a usage error if it can only be read.
func (a Address) Writable() (WritableDialect, error) {
	dialect, ok := a.Dialect.(WritableDialect)
	if !ok {
		return nil, errs.Usage(fmt.Errorf("%s can only be read from; name a database that can hold the job tables", a.Location))
	}
	return dialect, nil
}

// Open connects to a database whose dialect must be writable.
func (a Address) Open(ctx context.Context, opts Options) (*DB, error) {
	dialect, err := a.Writable()
	if err != nil {
		return nil, err
	}
	reader, err := a.connect(ctx, opts)
	if err != nil {
		return nil, err
	}
	db := &DB{Reader: reader, Dialect: dialect}
	if dialect.HasSchemas() {
		db.MetaSchema = opts.MetaSchema
	}
	if dialect.SingleWriter() {
		db.writeQueue = make(chan struct{}, 1)
	}
	return db, nil
}

// Meta resolves the "meta." before each of Tranche's table names in query,
// which must be constant text.
func (db *DB) Meta(query string) string { return Meta(db.MetaSchema, query) }

// Meta is DB.Meta for a given schema.
func Meta(schema, query string) string {
	if schema == "" {
		return strings.ReplaceAll(query, "meta.", "")
	}
	return strings.ReplaceAll(query, "meta.", Quote(schema)+".")
}
