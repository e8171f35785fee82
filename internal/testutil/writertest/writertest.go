// Package writertest stands in for the manager and the workers, so that a test
// can call a writer's methods in an order of its own choosing.
package writertest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partstore"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// Step is one step of one job instance. A test may change its fields between
// launches.
type Step[T any] struct {
	DB      *sqldb.DB
	Writer  chunk.Writer[T]
	Control chunk.Control
	// Log has what the writer has logged.
	Log bytes.Buffer
	// Parts, if set, is the memory that the manager and the workers share.
	Parts *partstore.Store
	// Link, if set, is how the writer reaches its manager.
	Link *jobctx.WriterLink

	t      testing.TB
	stored jobctx.Stored
}

// Open returns a database with a ledger, after running any statements on it.
func Open(t testing.TB, url string, statements ...string) *sqldb.DB {
	t.Helper()
	db := testbed.Open(t, url)
	require.NoError(t, migrate.Up(t.Context(), db, false, migrate.Ledger))
	for _, statement := range statements {
		testbed.Exec(t, db, statement)
	}
	return db
}

// New returns a step that has not been launched.
func New[T any](t testing.TB, db *sqldb.DB, writer chunk.Writer[T]) *Step[T] {
	return &Step[T]{DB: db, Writer: writer, Control: chunk.Control{StepID: ledger.NewID()}, t: t}
}

// Start is New and a launch that must succeed.
func Start[T any](t testing.TB, db *sqldb.DB, writer chunk.Writer[T]) *Step[T] {
	t.Helper()
	step := New(t, db, writer)
	require.NoError(t, step.Launch())
	return step
}

func (s *Step[T]) context(values *jobctx.Values) (context.Context, context.CancelFunc) {
	logger := slog.New(slog.NewTextHandler(&s.Log, nil))
	return context.WithTimeout(jobctx.With(s.t.Context(), jobctx.Scope{Values: values, Logger: logger, DefaultDB: s.DB, Parts: s.Parts, Writer: s.Link}), time.Minute)
}

type transactor func(context.Context, func(context.Context, sqldb.Tx) error) error

// call runs an optional method, and keeps its values if it commits.
func call[I, T any](s *Step[T], transact transactor, method func(I, context.Context, *chunk.Control) error) error {
	optional, ok := s.Writer.(I)
	if !ok {
		return nil
	}
	values := jobctx.NewValues(s.stored)
	ctx, cancel := s.context(values)
	defer cancel()
	err := transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		control := s.Control
		control.Tx = tx.Tx
		return method(optional, ctx, &control)
	})
	if err == nil {
		s.stored = values.Stored()
	}
	return err
}

// Launch starts the next execution.
func (s *Step[T]) Launch() error {
	s.Control.Execution++
	err := call(s, s.DB.Read, chunk.Checker.Check)
	if errors.Is(err, chunk.ErrStartOver) {
		s.stored, s.Control.Prepared, s.Control.Committed, s.Control.Watermark = jobctx.Stored{}, false, 0, 0
		err = call(s, s.DB.Read, chunk.Checker.Check)
	}
	switch {
	case err != nil:
		return err
	case s.Control.Prepared:
		defer func() { s.Control.Moves = nil }()
		return call(s, s.DB.Write, chunk.Resumer.Resume)
	}
	err = call(s, s.DB.Write, chunk.Preparer.Prepare)
	s.Control.Prepared = err == nil
	return err
}

// Write commits items as the records from position first on.
func (s *Step[T]) Write(first int64, items ...T) error {
	err := s.WriteAt(func(i int) int64 { return first + int64(i) }, items, nil)
	if err == nil {
		s.Control.Committed += int64(len(items))
		s.Control.Written = s.Control.Committed
	}
	return err
}

// WriteAt writes items at any positions, and calls beforeCommit, if it is set.
// It does not count them, and may be called from several goroutines.
func (s *Step[T]) WriteAt(position func(i int) int64, items []T, beforeCommit func()) error {
	ctx, cancel := s.context(jobctx.NewValues(s.stored).Seal())
	defer cancel()
	return s.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := s.Writer.Write(ctx, &chunk.Batch[T]{
			Items: items, Tx: tx.Tx, Position: position,
			Key: func(i int) string { return "key-" + strconv.FormatInt(position(i), 10) },
		})
		if err == nil && beforeCommit != nil {
			beforeCommit()
		}
		return err
	})
}

// Checkpoint moves the watermark.
func (s *Step[T]) Checkpoint(watermark int64) error {
	s.Control.Watermark = watermark
	return call(s, s.DB.Write, chunk.Checkpointer.Checkpoint)
}

// Finish takes a last checkpoint and finishes.
func (s *Step[T]) Finish() error {
	if err := s.Checkpoint(1 << 60); err != nil {
		return err
	}
	return call(s, s.DB.Write, chunk.Finisher.Finish)
}

// Helpers lists the helper tables and indexes that a database has.
func Helpers(t testing.TB, db *sqldb.DB) []string {
	t.Helper()
	return testbed.Query[string](t, db, `SELECT name FROM `+testbed.Pick(db, `(SELECT relname::text AS name FROM pg_class) c`, `sqlite_schema`)+
		` WHERE name LIKE 'tranche_stage%' OR name LIKE 'tranche_keys%' OR name LIKE 'tranche_mark%'`)
}
