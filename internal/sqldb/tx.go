package sqldb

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
// fails or tries to end it. When ctx ends, so do the transaction and any wait on
// the network.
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
	guarded, err := guardOf(conn)
	if err != nil {
		return unavailable(ctx, err)
	}
	sever := guarded.sever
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
	if db.Dialect == Postgres && !readOnly && !guarded.writable {
		if err := db.checkWritable(ctx, tx, sever); err != nil {
			return err
		}
		guarded.writable = true
	}
	misuse, err := guarded.lend(func() error { return fn(context.WithValue(ctx, connKey{}, conn), Tx{tx, db}) })
	switch {
	case misuse != nil:
		return rollbackMisused(tx, misuse, err)
	case err != nil:
		return db.rollback(ctx, tx, err, sever)
	case guarded.aborted.Load() && ctx.Err() == nil:
		return errErrorIgnored
	}
	return commit(ctx, tx, sever)
}

var errErrorIgnored = errors.New("a statement failed and its error was ignored, so the transaction was rolled back: return that error")

func rollbackMisused(tx *sqlx.Tx, misuse, result error) error {
	_ = tx.Rollback() // it may have ended already; if this fails, the connection is dropped
	if result == nil || errors.Is(result, misuse) || errors.Is(result, sql.ErrTxDone) {
		return misuse
	}
	// Not wrapped: it may be a verdict on a record that is not at fault.
	return fmt.Errorf("%w (it then failed with: %s)", misuse, result.Error())
}

func commit(ctx context.Context, tx *sqlx.Tx, sever func()) error {
	switch err := tx.Commit(); {
	case err == nil, refusedByServer(err):
		return err
	case errors.Is(err, pq.ErrInFailedTransaction):
		return errErrorIgnored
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
	err = Retry(ctx, func() error {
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
