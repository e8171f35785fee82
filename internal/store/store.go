// Package store pairs the two databases that Tranche uses, which are often one:
// the job repository's, and the target, which also holds the ledger.
package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/store/history"
)

// DefaultDB is the database when none is named.
const DefaultDB = "tranche.db"

// Config has the fields of jobrepo.Config, which is converted to it.
type Config struct {
	DB, Target string
	MetaSchema string
	NoCreate   bool

	Connector, TargetConnector driver.Connector
	MaxConns                   int
	MaxConnLifetime            time.Duration
}

func (c Config) check() error {
	switch {
	case c.TargetConnector != nil && c.Target == "":
		return errors.New("Config.TargetConnector needs Config.Target, a URL like postgres://host/name by which executions record where they wrote")
	case c.MaxConns != 0 && c.MaxConns < sqldb.LeastConns:
		return fmt.Errorf("Config.MaxConns must be 0 or at least %d: one each for writing, look-ups, the fence and the lease", sqldb.LeastConns)
	case c.MaxConnLifetime < 0:
		return errors.New("Config.MaxConnLifetime must not be negative")
	}
	return nil
}

// Sources returns the two databases, each standing in for the other. A Connector's may have no name.
func (c Config) Sources() (repository, target string) {
	if c.Connector != nil {
		return c.DB, cmp.Or(c.Target, c.DB)
	}
	return cmp.Or(c.DB, c.Target, DefaultDB), cmp.Or(c.Target, c.DB, DefaultDB)
}

// Store is the two databases, open. Tables are created when first needed, so a
// worker adds no job tables to its target.
type Store struct {
	repository, target *sqldb.DB
	noCreate           bool
	// readOnly says that the ledger is only read, and may be of any version.
	readOnly bool
	// library says that errors are for a Go program.
	library bool
	// targetErr is why OpenReadOnly went on without the target.
	targetErr error

	looked, historyReady, ledgerReady atomic.Bool
	// granted says that the roles have been found to have what Tranche's tables need.
	granted atomic.Bool
}

// Open connects to both databases. With mustExist it creates no SQLite file.
func Open(ctx context.Context, c Config, mustExist bool) (*Store, error) {
	if err := c.check(); err != nil {
		return nil, errs.Usage(err)
	}
	repositorySource, targetSource := c.Sources()
	options := sqldb.Options{MetaSchema: c.MetaSchema, MustExist: mustExist, MaxConns: c.MaxConns, MaxConnLifetime: c.MaxConnLifetime}
	address, err := dialects.ParseAddress(repositorySource)
	if err != nil && repositorySource != "" {
		return nil, err
	}
	if options.Connector = c.TargetConnector; options.Connector == nil && repositorySource == targetSource {
		options.Connector = c.Connector
	}
	// The target first, so that no repository file is made for a launch that
	// cannot reach it.
	s := &Store{noCreate: c.NoCreate}
	if s.target, err = dialects.Open(ctx, targetSource, options); err != nil {
		return nil, err
	}
	if s.repository = s.target; repositorySource == targetSource || address.IsFile && address.Location == s.target.Location {
		return s, nil
	}
	options.Connector = c.Connector
	if s.repository, err = dialects.Open(ctx, repositorySource, options); err != nil {
		return nil, errors.Join(err, s.target.Close())
	}
	return s, nil
}

// Close closes both databases.
func (s *Store) Close() error { return errors.Join(s.repository.Close(), s.target.Close()) }

// Repository returns the job repository's database.
func (s *Store) Repository() *sqldb.DB { return s.repository }

// Target returns the database that jobs write to.
func (s *Store) Target() *sqldb.DB { return s.target }

// NoCreate reports whether DDL is forbidden.
func (s *Store) NoCreate() bool { return s.noCreate }

// TargetLocation is the target's location, or "" if it is the repository's.
func (s *Store) TargetLocation() string {
	if s.target.Location == s.repository.Location {
		return ""
	}
	return s.target.Location
}

// History returns the job repository, with its tables up to date.
func (s *Store) History(ctx context.Context) (history.History, error) {
	s.noteIfCurrent(ctx)
	return history.History{DB: s.repository}, s.ensure(ctx, &s.historyReady, s.repository, migrate.Spring, migrate.Repository)
}

// Ledger returns the ledger, with its tables up to date.
func (s *Store) Ledger(ctx context.Context) (ledger.Ledger, error) {
	if s.readOnly && !s.ledgerReady.Load() {
		state, err := migrate.Inspect(ctx, s.target, migrate.Ledger)
		s.ledgerReady.Store(err == nil && state[migrate.Ledger] > 0)
	}
	return ledger.Ledger{DB: s.target}, s.ensure(ctx, &s.ledgerReady, s.target, migrate.Ledger)
}

// UpgradeLedgers brings the ledgers that the two databases have up to date, and creates none.
func (s *Store) UpgradeLedgers(ctx context.Context, noCreate bool) error {
	for _, db := range slices.Compact([]*sqldb.DB{s.repository, s.target}) {
		state, err := migrate.Inspect(ctx, db, migrate.Ledger)
		if err == nil && state[migrate.Ledger] > 0 {
			err = migrate.Up(ctx, db, noCreate, migrate.Ledger)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noteIfCurrent settles the usual case with one look: that one database has all the
// tables, up to date. Whatever else is so, each part finds out for itself.
func (s *Store) noteIfCurrent(ctx context.Context) {
	if s.repository != s.target || s.looked.Swap(true) {
		return
	}
	if migrate.IsCurrent(ctx, s.target, allParts...) {
		s.historyReady.Store(true)
		s.ledgerReady.Store(true)
	}
}

var allParts = []migrate.Part{migrate.Spring, migrate.Repository, migrate.Ledger}

func (s *Store) ensure(ctx context.Context, ready *atomic.Bool, db *sqldb.DB, parts ...migrate.Part) error {
	if ready.Load() {
		return nil
	}
	err := migrate.Up(ctx, db, s.noCreate, parts...)
	ready.Store(err == nil)
	return err
}

// ErrEmpty says that no job has run with this repository.
var ErrEmpty = errors.New("no job has run there")

// ExistingHistory is History for a reader: it fails with ErrEmpty rather than
// create tables in a database that has no job tables at all, and upgrades none.
func (s *Store) ExistingHistory(ctx context.Context) (history.History, error) {
	if s.noteIfCurrent(ctx); !s.historyReady.Load() {
		state, err := migrate.Inspect(ctx, s.repository, migrate.Spring, migrate.Repository)
		if err != nil {
			return history.History{}, err
		}
		if state[migrate.Spring] == 0 {
			return history.History{}, errs.Errorf("%s has no job tables: %w; name the repository with %s", s.repository.Location, ErrEmpty, errs.DB)
		}
		if state[migrate.Repository] > 0 {
			return s.historyAt(state), nil
		}
	}
	return s.History(ctx)
}

// LedgerOf returns the ledger that an execution wrote to, and refuses if this
// store's is in another database or schema.
func (s *Store) LedgerOf(ctx context.Context, e history.Execution) (ledger.Ledger, error) {
	return s.ledgerOf(ctx, e, s.Ledger)
}

// ReadLedgerOf is LedgerOf for a reader. It upgrades nothing, as an older release may be at work there.
func (s *Store) ReadLedgerOf(ctx context.Context, e history.Execution) (ledger.Ledger, error) {
	return s.ledgerOf(ctx, e, func(ctx context.Context) (ledger.Ledger, error) {
		if !s.ledgerReady.Load() {
			if state, err := migrate.Inspect(ctx, s.target, migrate.Ledger); err != nil || state[migrate.Ledger] > 0 {
				return ledger.Ledger{DB: s.target}, err
			}
		}
		return s.Ledger(ctx)
	})
}

func (s *Store) ledgerOf(ctx context.Context, e history.Execution, open func(context.Context) (ledger.Ledger, error)) (ledger.Ledger, error) {
	sameDatabase, schema := e.Target == s.TargetLocation(), e.Launch.V.LedgerSchema
	// A ledger in the repository's database is beside the job tables that hold e.
	if sameDatabase && (e.Target == "" || schema == s.target.MetaSchema) {
		return open(ctx)
	}
	if s.targetErr != nil {
		return ledger.Ledger{}, s.targetErr
	}
	// One database can have several addresses, so the ledger has the last word.
	state, err := migrate.Inspect(ctx, s.target, migrate.Ledger)
	if err != nil {
		return ledger.Ledger{}, err
	}
	if state[migrate.Ledger] > 0 {
		l, err := open(ctx)
		if err != nil {
			return l, err
		}
		if steps, err := l.Steps(ctx, e.Token); err != nil || len(steps) > 0 {
			return l, err
		}
	}
	if sameDatabase {
		return ledger.Ledger{}, errs.Refuse(errs.Errorf("execution %d kept its ledger in another schema; give %s %q as it did", e.ID, errs.MetaSchema, schema))
	}
	return ledger.Ledger{}, errs.Refuse(errs.Errorf("execution %d wrote to %s, not to %s; name that database with %s",
		e.ID, cmp.Or(e.Target, s.repository.Location), s.target.Location, errs.Target))
}

// OpenReadOnly opens the databases for a command that only reads: nothing is created or
// upgraded. A target that cannot be reached is no error, since that may be the
// very fault that is being investigated; LedgerOf then gives the cause.
func OpenReadOnly(ctx context.Context, c Config) (*Store, error) {
	repositorySource, targetSource := c.Sources()
	options := sqldb.Options{MetaSchema: c.MetaSchema, QueryOnly: true}
	repository, err := dialects.Open(ctx, repositorySource, options)
	if errors.Is(err, fs.ErrNotExist) && c.DB == "" && c.Target == "" {
		return nil, errs.Usage(errs.Errorf("this folder has no %s: %w; name the repository with %s", DefaultDB, ErrEmpty, errs.DB))
	}
	if err != nil {
		return nil, err
	}
	s := &Store{repository: repository, target: repository, noCreate: true, readOnly: true}
	if targetSource == repositorySource {
		return s, nil
	}
	target, err := dialects.Open(ctx, targetSource, options)
	if s.targetErr = err; err == nil {
		s.target = target
	}
	return s, nil
}

// ReadHistory returns the job repository as it is, even if it has only Spring
// Batch's tables. It fails with ErrEmpty if it has none.
func (s *Store) ReadHistory(ctx context.Context) (history.History, error) {
	h := history.History{DB: s.repository}
	if s.historyReady.Load() {
		return h, nil
	}
	state, err := migrate.Inspect(ctx, s.repository, migrate.Spring, migrate.Repository)
	switch {
	case err != nil:
		return h, err
	case state[migrate.Spring] == 0:
		return h, errs.Usage(errs.Errorf("%s has no job tables: %w; check %s and %s", s.repository.Location, ErrEmpty, errs.DB, errs.MetaSchema))
	}
	return s.historyAt(state), nil
}

// historyAt returns the job repository with only the tables that state has.
func (s *Store) historyAt(state migrate.State) history.History {
	const launchLogSince = 2
	if state.Pending(s.repository.Dialect, migrate.Repository) == "" {
		s.historyReady.Store(true)
	}
	version := state[migrate.Repository]
	return history.History{DB: s.repository, SpringOnly: version == 0, NoLaunchLog: version < launchLogSince}
}
