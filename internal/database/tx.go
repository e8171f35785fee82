package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

const (
	// Timeout bounds a transaction whose context has no deadline, and is what
	// Tranche allows its own short transactions.
	Timeout = 10 * time.Second
	// severGrace lets the driver cancel a query before its socket is closed.
	severGrace = 200 * time.Millisecond
)

// Tx is an open transaction.
type Tx struct {
	*sqlx.Tx
	DB *DB
}

// connKey is where a transaction's context has the connection under it.
type connKey struct{}

// Write runs fn in a READ COMMITTED transaction and commits it, unless fn
// fails. When ctx ends, so do the transaction and any wait on the network.
func (db *DB) Write(ctx context.Context, fn func(context.Context, Tx) error) error {
	return db.transact(ctx, false, fn)
}

// Read is Write for a transaction that changes nothing.
func (db *DB) Read(ctx context.Context, fn func(context.Context, Tx) error) error {
	return db.transact(ctx, true, fn)
}

func (db *DB) transact(ctx context.Context, readOnly bool, fn func(context.Context, Tx) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Timeout)
		defer cancel()
	}
	if db.Dialect == SQLite && !readOnly {
		release, err := db.awaitWriteTurn(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	conn, err := db.pool.Connx(ctx)
	if err != nil {
		return unavailable(ctx, err)
	}
	defer conn.Close()
	sever := severerOf(conn)
	disarm := context.AfterFunc(ctx, func() { time.AfterFunc(severGrace, sever) })
	defer func() {
		if !disarm() {
			sever() // now, and not under the next transaction that takes it from the pool
		}
	}()

	tx, err := db.begin(ctx, conn, readOnly, sever)
	if err != nil {
		sever()
		return unavailable(ctx, err)
	}
	defer tx.Rollback() //nolint:errcheck // for a panic in fn; the other paths have ended it
	if err := fn(context.WithValue(ctx, connKey{}, conn), Tx{tx, db}); err != nil {
		return db.rollback(ctx, tx, err, sever)
	}
	return commit(ctx, tx, sever)
}

var (
	errEndedInside  = errors.New("the transaction was ended by the code that it was lent to: remove the call of Commit or Rollback")
	errErrorIgnored = errors.New("a statement failed and its error was ignored, so the transaction was rolled back: return that error")
)

// endedInside tells the caller's own Commit or Rollback from the context's.
func endedInside(ctx context.Context, err error) bool {
	return errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil
}

func commit(ctx context.Context, tx *sqlx.Tx, sever func()) error {
	switch err := tx.Commit(); {
	case err == nil, refusedByServer(err):
		return err
	case errors.Is(err, pq.ErrInFailedTransaction):
		return errErrorIgnored
	case endedInside(ctx, err):
		return errEndedInside
	default:
		sever()
		return unavailable(ctx, fmt.Errorf("the outcome of COMMIT is unknown: %w", err))
	}
}

func (db *DB) rollback(ctx context.Context, tx *sqlx.Tx, cause error, sever func()) error {
	err := tx.Rollback()
	if err == nil {
		return cause
	}
	if endedInside(ctx, err) {
		// Part of the work may be committed, so no verdict in cause may stand.
		return fmt.Errorf("%w (it then failed with: %s)", errEndedInside, cause.Error())
	}
	// A failed rollback shows that the connection was the trouble, whatever fn
	// made of it. Such a connection can go on failing, so it is not reused.
	sever()
	if db.Dialect == Postgres || ctx.Err() != nil {
		return unavailable(ctx, cause)
	}
	return cause
}

func (db *DB) begin(ctx context.Context, conn *sqlx.Conn, readOnly bool, sever func()) (tx *sqlx.Tx, err error) {
	if db.Dialect == Postgres {
		// However long the transaction may take, a live server answers BEGIN at once.
		defer time.AfterFunc(connectTimeout, sever).Stop()
		return conn.BeginTxx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: readOnly})
	}
	err = Persist(ctx, func() error {
		tx, err = conn.BeginTxx(ctx, &sql.TxOptions{ReadOnly: readOnly})
		return err
	})
	return tx, err
}

func (db *DB) awaitWriteTurn(ctx context.Context) (release func(), err error) {
	select {
	case db.writeTurn <- struct{}{}:
	case <-ctx.Done():
		return nil, unavailable(ctx, errors.New("another transaction holds the SQLite database"))
	}
	// The context ends the transaction even if its function never returns.
	giveUp := sync.OnceFunc(func() { <-db.writeTurn })
	stop := context.AfterFunc(ctx, giveUp)
	return func() { stop(); giveUp() }, nil
}

func severerOf(conn *sqlx.Conn) (sever func()) {
	sever = func() {}
	_ = conn.Raw(func(inner any) error { // fails only on a closed connection
		if severable, ok := inner.(*severableConn); ok {
			sever = severable.sever
		}
		return nil
	})
	return sever
}

// Do runs a statement on Tranche's own tables (see DB.Meta), and returns how
// many rows it changed.
func (tx Tx) Do(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, tx.DB.Meta(query), args...)
	if err != nil {
		return 0, err
	}
	changed, _ := result.RowsAffected() // DDL has no count
	return changed, nil
}

// Run is Do for a caller that needs no count.
func (tx Tx) Run(ctx context.Context, query string, args ...any) error {
	_, err := tx.Do(ctx, query, args...)
	return err
}

// Get scans the one row of a query on Tranche's own tables.
func Get[T any](ctx context.Context, tx Tx, query string, args ...any) (T, error) {
	var row T
	err := tx.GetContext(ctx, &row, tx.DB.Meta(query), args...)
	return row, err
}

// Find is Get for a row that may not be there.
func Find[T any](ctx context.Context, tx Tx, query string, args ...any) (row T, found bool, err error) {
	row, err = Get[T](ctx, tx, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, false, nil
	}
	return row, err == nil, err
}

// Select scans all the rows of a query on Tranche's own tables.
func Select[T any](ctx context.Context, tx Tx, query string, args ...any) ([]T, error) {
	var rows []T
	err := tx.SelectContext(ctx, &rows, tx.DB.Meta(query), args...)
	return rows, err
}
