// Package jobrepo opens the job repository, which records every execution in
// Spring Batch's tables, and the database that jobs write to. Through it any
// process can look at executions, and stop or abandon them.
//
// A program that uses SQLite without package cli must import its driver:
//
//	import _ "modernc.org/sqlite"
package jobrepo

import (
	"context"
	"database/sql/driver"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
)

// Config names the databases. Each is a postgres:// URL or a SQLite file's path.
type Config struct {
	// DB holds the job repository. The default is Target, or else "tranche.db".
	DB string
	// Target is the database that jobs write to. It also holds the ledger of
	// what they have written. The default is DB.
	Target string
	// MetaSchema is the PostgreSQL schema for Tranche's tables. The default is
	// the connection's.
	MetaSchema string
	// NoCreate forbids DDL. Otherwise Tranche creates and upgrades its tables
	// when it first needs them.
	NoCreate bool

	// Connector, if set, makes the connections to DB, as for rotating passwords, a
	// cloud's dialer or tracing. DB is then optional, and only names the database
	// in messages. It must be lib/pq's or pgx's stdlib connector, or wrap one;
	// Open refuses any other. Tranche never closes it.
	Connector driver.Connector
	// TargetConnector does the same for a separate Target, which must be set:
	// executions record it, without user or password.
	TargetConnector driver.Connector
	// MaxConns limits the connections to each PostgreSQL database. Three are kept
	// from writers and tasks, for look-ups, the fence and the lease, so the least
	// is 4. The default is no limit.
	MaxConns int
	// MaxConnLifetime is the age at which a connection to PostgreSQL is replaced,
	// between transactions. The default is never; an idle one closes after 30 seconds.
	MaxConnLifetime time.Duration
}

// Repo is the open databases. Any number of managers and workers may share one.
type Repo store.Store

// Open connects to the databases.
func Open(ctx context.Context, config Config) (*Repo, error) {
	s, err := store.Open(ctx, store.Config(config), false)
	if err != nil {
		return nil, errs.ForLibrary(err)
	}
	s.ServeLibrary()
	return (*Repo)(s), nil
}

// Close closes the connections.
func (r *Repo) Close() error { return r.store().Close() }

func (r *Repo) store() *store.Store { return (*store.Store)(r) }
