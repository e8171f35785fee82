// Package jobrepo opens the job repository, which records every execution in
// Spring Batch's tables, and the database that jobs write to.
//
// A program that uses SQLite without package cli must import its driver:
//
//	import _ "modernc.org/sqlite"
package jobrepo

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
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
	return (*Repo)(s), err
}

// Close closes the connections.
func (r *Repo) Close() error { return (*store.Store)(r).Close() }

// Execution is one run of a job instance.
type Execution struct {
	ID, Instance int64
	Job          string
	// Params are its parameters, without the secret ones.
	Params map[string]string
	// Status is STARTING, STARTED, STOPPING, STOPPED, COMPLETED, FAILED or ABANDONED.
	Status string
	// Message is why it failed or stopped.
	Message string
	// Restartable reports that it is the last execution of an unfinished
	// instance, and that no manager is running it.
	Restartable bool
}

// Filter selects executions. Its zero value selects the newest 1,000.
type Filter struct {
	Job      string
	Instance int64
	// Unfinished selects the last execution of each instance that is neither
	// completed nor abandoned.
	Unfinished bool
	// Before selects smaller ids, for paging.
	Before int64
	Limit  int
}

// Executions returns the executions that pass the filter, newest first.
func (r *Repo) Executions(ctx context.Context, f Filter) ([]Execution, error) {
	h, err := (*store.Store)(r).ExistingHistory(ctx)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	found, err := h.Executions(ctx, history.Filter{Job: f.Job, Instance: f.Instance, Unfinished: f.Unfinished, Before: f.Before, Limit: f.Limit})
	executions := make([]Execution, len(found))
	for i, e := range found {
		executions[i] = Execution{e.ID, e.Instance, e.Job, e.Launch.V.Params, string(e.Status), e.Message, e.Restartable()}
	}
	return executions, err
}
