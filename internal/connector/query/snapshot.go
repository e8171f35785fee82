package query

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Snapshots lets the sources that are given it see one state of each database: the one
// that the first of them finds. It is safe for concurrent use.
type Snapshots struct {
	ctx context.Context
	end context.CancelFunc

	mu       sync.Mutex
	byURL    map[string]connection
	expected []Source
}

// NewSnapshots returns snapshots that last until ctx ends, or until Close. It connects to nothing yet.
func NewSnapshots(ctx context.Context) *Snapshots {
	s := &Snapshots{byURL: map[string]connection{}}
	s.ctx, s.end = context.WithCancel(ctx)
	return s
}

// Expect names a source that will be read in the snapshots, before any is.
func (s *Snapshots) Expect(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = append(s.expected, source)
}

// Close ends the snapshots, which frees their locks on what was read. It may be called again.
func (s *Snapshots) Close() {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.byURL {
		conn.snapshot.close()
	}
}

func (s *Snapshots) connect(source Source, defaultDB *sqldb.DB) (connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared, ok := s.byURL[source.URL]; ok {
		return shared, nil
	}
	conn, err := source.connect(s.ctx, defaultDB)
	if err != nil {
		return conn, err
	}
	if conn.snapshot, err = takeSnapshot(s.ctx, conn); err != nil {
		return conn, err
	}
	conn.close = leaveOpen
	s.byURL[source.URL] = conn
	for _, other := range s.expected {
		if conn.paging.LocksFirst && other.URL == source.URL {
			open := &session{Source: other, connection: conn}
			_ = open.inTx(s.ctx, open.lockTables) // its own reader meets any error again
		}
	}
	return conn, nil
}

// lockTables keeps the source's tables from being replaced until the transaction ends. It reads no row.
func (s *session) lockTables(ctx context.Context, tx *sqlx.Tx) error {
	query := s.ownQuery()
	if s.Table != "" {
		name, err := s.catalog.ParseTableName(s.Table)
		if err != nil {
			return err
		}
		query = s.selectAll(name.Schema.Typed, name.Table.Typed)
	}
	s.query = sqldb.Query{With: with(query), Args: s.Args}
	_, err := s.columnsOf(ctx, tx)
	return err
}

const (
	// snapshotLifetime only stands in for the limit of a short transaction. A step that
	// stops making progress ends its snapshot long before.
	snapshotLifetime = 30 * 24 * time.Hour
	// closeGrace is how long a snapshot has to end by itself, before its connection is dropped.
	closeGrace = time.Second
)

// A snapshot is one transaction, in which its readers take turns. It is exported only if
// workers are asked to read, as their sessions queue behind any DDL that waits for its locks.
type snapshot struct {
	tx     *sqlx.Tx
	paging sqldb.Paging
	// ctx is that of every statement, since to cancel one can cost all readers the connection.
	ctx   context.Context
	end   context.CancelFunc
	ended chan struct{}

	turn chan struct{}
	// The rest belongs to whoever has the turn.
	lost     error
	cursors  int
	exported string
}

// takeSnapshot begins a transaction that lasts until ctx ends. It then closes conn.
func takeSnapshot(ctx context.Context, conn connection) (*snapshot, error) {
	s := &snapshot{paging: conn.paging, ended: make(chan struct{}), turn: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancel(ctx)
	lifetime, drop := context.WithTimeout(context.WithoutCancel(ctx), snapshotLifetime)
	context.AfterFunc(s.ctx, func() { time.AfterFunc(closeGrace, drop) })
	begun, failed := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(s.ended)
		defer conn.close() //nolint:errcheck // only read
		defer s.end()
		failed <- conn.transact(lifetime, func(_ context.Context, tx *sqlx.Tx) error {
			s.tx = tx
			if begin := s.paging.BeginSnapshot; begin != "" {
				if err := s.exec(begin); err != nil {
					return err
				}
			}
			close(begun)
			<-s.ctx.Done()
			return s.ctx.Err()
		})
	}()
	select {
	case <-begun:
		return s, nil
	case err := <-failed:
		return nil, fmt.Errorf("cannot take a snapshot of the source: %w", err)
	}
}

func (s *snapshot) close() {
	s.end()
	select {
	case <-s.ended:
	case <-time.After(closeGrace):
	}
}

// use runs fn so that one reader's error is not the others'. Nothing
// is tried again, as a new transaction would see another state.
func (s *snapshot) use(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
	return s.inTurn(ctx, func() error {
		if !s.paging.SurvivesErrors {
			return s.underSavepoint(fn)
		}
		err := fn(s.ctx, s.tx)
		if sqldb.Classify(err).Transient() { // it may have been rolled back
			return s.lose(err)
		}
		return err
	})
}

// export returns the name by which other sessions can see the same state, while this one lasts.
func (s *snapshot) export(ctx context.Context, statement string) (name string, err error) {
	err = s.inTurn(ctx, func() error {
		if s.exported == "" {
			if err := s.tx.GetContext(s.ctx, &s.exported, statement); err != nil {
				s.lost = errs.Advise(fmt.Errorf("cannot share the source's snapshot: %w", err), errs.Sprintf("leave out %s", errs.WorkersRead))
				return s.lost
			}
		}
		name = s.exported
		return nil
	})
	return name, err
}

// inImported has fn see the manager's snapshot. The errors that come of that are not
// wrapped, as trying again would not help.
func (s *session) inImported(fn func(context.Context, *sqlx.Tx) error) func(context.Context, *sqlx.Tx) error {
	return func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, s.ranging().ImportSnapshot(s.imported))
		if err == nil {
			err = fn(ctx, tx)
		}
		switch sqldb.CauseOf(err) {
		case sqldb.SnapshotGone:
			return errs.Advise(errors.New("the transaction that held its snapshot has ended, or is on another server than this worker reaches"), errs.RunSameAgain)
		case sqldb.LockTimeout:
			return errs.Advise(errors.New("a worker gave up waiting for a lock; an ALTER or TRUNCATE that waits for the snapshot holds up every later reader"),
				errs.Sprintf("%s when that is done, or without %s", errs.RunSameAgain, errs.WorkersRead))
		default:
			return err
		}
	}
}

func (s *snapshot) inTurn(ctx context.Context, fn func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.lost != nil {
		return s.lost
	}
	return fn()
}

func (s *snapshot) underSavepoint(fn func(context.Context, *sqlx.Tx) error) error {
	if err := s.exec("SAVEPOINT tranche_page"); err != nil {
		return s.lose(err)
	}
	err := fn(s.ctx, s.tx)
	if err == nil {
		err = s.refuseReplacedTables()
	}
	if err != nil && s.exec("ROLLBACK TO tranche_page") != nil {
		return s.lose(err)
	}
	if err := s.exec("RELEASE tranche_page"); err != nil {
		return s.lose(err)
	}
	return err
}

func (s *snapshot) exec(statement string) error {
	_, err := s.tx.ExecContext(s.ctx, statement)
	return err
}

func (s *snapshot) lose(cause error) error {
	s.lost = errs.Advise(fmt.Errorf("the transaction that was reading it has ended: %w", sqldb.MarkUnavailable(cause)), errs.RunSameAgain)
	s.end()
	return s.lost
}

// refuseReplacedTables looks for tables that were truncated or rewritten between the
// snapshot and their first read. They would seem to be empty.
func (s *snapshot) refuseReplacedTables() error {
	if s.paging.ReplacedTables == "" {
		return nil
	}
	var names []string
	if err := s.tx.SelectContext(s.ctx, &names, s.paging.ReplacedTables); err != nil || len(names) == 0 {
		return err
	}
	return errs.Advise(fmt.Errorf("table %s was truncated, rewritten or replaced just after the snapshot was taken", strings.Join(names, ", ")), errs.RunSameAgain)
}
