// Package sqldb opens PostgreSQL and SQLite, runs transactions that cannot
// outlast their context, and tells the databases' errors apart.
package sqldb

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
)

// Dialect is a kind of database.
type Dialect string

// The supported dialects.
const (
	Postgres Dialect = "postgres"
	SQLite   Dialect = "sqlite"
)

// DialectOf returns the dialect of a transaction that this package began.
func DialectOf(tx *sqlx.Tx) Dialect {
	if tx.DriverName() == string(Postgres) {
		return Postgres
	}
	return SQLite
}

const connectTimeout = 5 * time.Second

// Options adjust Open.
type Options struct {
	// MetaSchema is where Tranche's own tables are. SQLite has no schemas.
	MetaSchema string
	// MustExist refuses to create a SQLite file.
	MustExist bool
	// ReadOnly opens a SQLite file so that no statement can change it.
	ReadOnly bool
	// QueryOnly is ReadOnly for a visitor: SQLite refuses writes, but may remove
	// the -wal and -shm files that reading makes. ReadOnly leaves them behind.
	QueryOnly bool
}

// DB is a pool of connections to one database.
type DB struct {
	Address
	MetaSchema string

	pool *sqlx.DB
	// writeTurn queues this process's SQLite writers in order of arrival. Left
	// to SQLite's polling, busy chunks would starve the lease.
	writeTurn chan struct{}
	// charset is nil if the database can store any text.
	charset *charset
	// wasWritable records that PostgreSQL has allowed writes at some time since Open.
	wasWritable atomic.Bool
}

// Open connects to a postgres:// URL or a SQLite path.
func Open(ctx context.Context, source string, opts Options) (*DB, error) {
	address, err := ParseAddress(source)
	if err != nil {
		return nil, err
	}
	db := &DB{Address: address}
	if address.Dialect == Postgres {
		db.MetaSchema = opts.MetaSchema
		err = db.openPostgres(ctx)
	} else {
		db.writeTurn = make(chan struct{}, 1)
		db.pool, err = openSQLite(ctx, address.path, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", address.Location, err)
	}
	return db, nil
}

// Close closes the pool.
func (db *DB) Close() error { return db.pool.Close() }

// Pool returns the connections, for a user's own queries outside any job.
func (db *DB) Pool() *sqlx.DB { return db.pool }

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

// Quote returns name as a quoted identifier, on either database.
func Quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Pick returns whichever of two spellings the dialect understands.
func (d Dialect) Pick(postgres, sqlite string) string {
	if d == Postgres {
		return postgres
	}
	return sqlite
}

// LocalTime is the SQL for the database's wall clock, without a zone.
func (d Dialect) LocalTime() string {
	return d.Pick("clock_timestamp()::timestamp", "strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')")
}

// UnixMillis is the SQL for the database's clock in milliseconds since 1970.
func (d Dialect) UnixMillis() string {
	return d.Pick("(extract(epoch FROM clock_timestamp()) * 1000)::bigint", "CAST(unixepoch('subsec') * 1000 AS integer)")
}

// Text makes s fit a text column of limit characters, whatever it holds.
func Text(s string, limit int) string {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	if len(s) <= limit {
		return s
	}
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return s
}
