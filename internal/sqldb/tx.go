package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/jmoiron/sqlx"
)

const (
	// Timeout bounds a transaction whose context has no deadline, and is what
	// Tranche allows its own short transactions.
	Timeout = 10 * time.Second
	// abortGrace lets the driver cancel a query before its socket is closed.
	abortGrace = 200 * time.Millisecond
)

// Tx is an open transaction.
type Tx struct {
	*sqlx.Tx
	DB *DB
	// Conn is the connection under it, for what database/sql cannot do.
	Conn Conn
	// Hints is shared by all copies of the Tx.
	Hints *Hints
}

// TxOptions say what kind of transaction to begin.
type TxOptions struct {
	ReadOnly bool
	// Short says that it has only Tranche's own statements, and a near deadline. That
	// shows a dead server soon enough, so BEGIN need not be answered by itself.
	Short bool
	// Settings go with BEGIN, and so must not wait for anything. Only a server has any.
	Settings string

	rank rank
}

// Hints are what a transaction's owner tells the writers that it hands it to.
type Hints struct {
	// Piecewise says that the transaction is written piece by piece, to find bad
	// records, and so holds locks from one Write to the next.
	Piecewise bool
	// SameChunk, if set, reports whether two positions are in one of the transaction's chunks,
	// so that no other transaction writes the records between them.
	SameChunk func(first, second int64) bool
	// BulkLimiter, if set, is what large writes acquire first.
	BulkLimiter BulkLimiter
	// Sifts is the answer of a writer that would use a Sieve. One that is given it leaves
	// out the bad records, and notes them there; see [Sifter].
	Sifts bool
	Sieve *Sieve
}

// knownTxs maps a weak pointer to each sql.Tx that a DB began to the rest of its Tx.
// An entry outlasts the transaction, as a writer that has timed out may too.
var knownTxs sync.Map

func (db *DB) newTx(tx *sqlx.Tx, conn Conn) Tx {
	own, key := Tx{DB: db, Conn: conn, Hints: &Hints{}}, weak.Make(tx.Tx)
	knownTxs.Store(key, own)
	runtime.AddCleanup(tx.Tx, func(key weak.Pointer[sql.Tx]) { knownTxs.Delete(key) }, key)
	own.Tx = tx
	return own
}

// TxOf returns the Tx behind a transaction that has come through the public API.
func TxOf(tx *sqlx.Tx) (Tx, error) {
	if tx != nil {
		entry, _ := knownTxs.Load(weak.Make(tx.Tx))
		if own, ok := entry.(Tx); ok {
			own.Tx = tx
			return own, nil
		}
	}
	return Tx{}, errors.New("this writer needs the transaction that Tranche began; pass it on as it came")
}

// Write runs fn in a READ COMMITTED transaction and commits it, unless fn
// fails or tries to end it. When ctx ends, so do the transaction and any wait on
// the network.
func (db *DB) Write(ctx context.Context, fn func(context.Context, Tx) error) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	return db.run(ctx, TxOptions{}, fn)
}

// Read is Write for a transaction that changes nothing.
func (db *DB) Read(ctx context.Context, fn func(context.Context, Tx) error) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	return db.run(ctx, TxOptions{ReadOnly: true, rank: reading}, fn)
}

// ReadWith is Read with the Settings of [TxOptions], for code that may call Read in turn.
func (db *DB) ReadWith(ctx context.Context, settings string, fn func(context.Context, Tx) error) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	return db.run(ctx, TxOptions{ReadOnly: true, Settings: settings}, fn)
}

func (db *DB) run(ctx context.Context, opts TxOptions, fn func(context.Context, Tx) error) error {
	if db.writeQueue != nil && !opts.ReadOnly {
		release, err := db.queueToWrite(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	watch := watchOf(ctx)
	err := db.transact(ctx, opts, func(inner *sqlx.Tx, conn Conn) error {
		tx := db.newTx(inner, conn)
		if err := watch.began(ctx, tx); err != nil {
			return err
		}
		return fn(ctx, tx)
	})
	watch.ended(err)
	return err
}

// ReadTx is [DB.Read] for a database of any dialect.
func (r *Reader) ReadTx(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	return r.transact(ctx, TxOptions{ReadOnly: true, rank: reading}, func(tx *sqlx.Tx, _ Conn) error { return fn(ctx, tx) })
}

// ShortTx is Write for a short transaction on Tranche's own tables. If this
// process freezes in the middle, the server ends it and frees its locks.
func (db *DB) ShortTx(ctx context.Context, fn func(context.Context, Tx) error) error {
	return db.shortTx(ctx, brief, fn)
}

// LeaseTx is ShortTx on the connection that a limited pool keeps for leases.
func (db *DB) LeaseTx(ctx context.Context, fn func(context.Context, Tx) error) error {
	return db.shortTx(ctx, leasing, fn)
}

func (db *DB) shortTx(ctx context.Context, r rank, fn func(context.Context, Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return db.run(ctx, TxOptions{Short: true, rank: r}, func(ctx context.Context, tx Tx) error {
		if err := tx.Queue(ctx, db.Dialect.LimitIdle()); err != nil {
			return err
		}
		return fn(ctx, tx)
	})
}

// View runs Tranche's own queries, briefly, for their result. They may not count on
// sharing a transaction, except for what has been queued before them.
func View[T any](ctx context.Context, db *DB, fn func(context.Context, Tx) (T, error)) (T, error) {
	return viewWithin(ctx, db, Timeout, fn)
}

func viewWithin[T any](ctx context.Context, db *DB, timeout time.Duration, fn func(context.Context, Tx) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = db.run(ctx, TxOptions{ReadOnly: true, Short: true, rank: brief}, func(ctx context.Context, tx Tx) error {
		result, err = fn(ctx, tx)
		return err
	})
	return result, err
}

// DeferredCheck returns a function that fails if what the transaction has
// written from now on would be refused at COMMIT.
func (tx Tx) DeferredCheck(ctx context.Context) (check func() error, err error) {
	return tx.DB.Dialect.DeferredCheck(ctx, tx)
}

func withDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, bounded := ctx.Deadline(); bounded {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, Timeout)
}

func (db *DB) queueToWrite(ctx context.Context) (release func(), err error) {
	select {
	case db.writeQueue <- struct{}{}:
	case <-ctx.Done():
		return nil, ConnError(ctx, errors.New("another transaction is writing to the database"))
	}
	// The context ends the transaction even if its function never returns.
	leave := sync.OnceFunc(func() { <-db.writeQueue })
	stop := context.AfterFunc(ctx, leave)
	return func() { stop(); leave() }, nil
}

func (r *Reader) transact(ctx context.Context, opts TxOptions, fn func(*sqlx.Tx, Conn) error) error {
	release, err := r.quota.acquire(ctx, opts.rank)
	if err != nil {
		return err
	}
	defer release()
	conn, err := takeConn(ctx, r.Pool())
	if err != nil {
		return ConnError(ctx, err)
	}
	defer conn.Close()
	drop := func() { conn.Abort(); release() } // even if fn never returns
	disarm := context.AfterFunc(ctx, func() { time.AfterFunc(abortGrace, drop) })
	defer func() {
		if !disarm() {
			conn.Abort() // now, and not under the next transaction that takes it from the pool
		}
	}()

	tx, err := r.backend.Begin(ctx, conn, opts)
	if err != nil {
		conn.Abort()
		return err
	}
	defer tx.Rollback() //nolint:errcheck // for a panic in fn; the other paths have ended it
	misuse, err := conn.guard.watch(func() error { return fn(tx, conn) })
	switch {
	case misuse != nil:
		return rollbackMisused(tx, misuse, err)
	case err != nil:
		return r.rollback(ctx, tx, conn, err)
	case conn.guard.rolledBack.Load() && ctx.Err() == nil:
		return errErrorIgnored
	}
	return commit(ctx, tx, conn)
}

var errErrorIgnored = errors.New("a statement failed and its error was ignored, so the transaction was rolled back: return that error")

func commit(ctx context.Context, tx *sqlx.Tx, conn Conn) error {
	err := tx.Commit()
	if err == nil {
		return nil
	}
	switch source, diagnosis := diagnose(err); {
	case diagnosis.Cause == FailedEarlier:
		return errErrorIgnored
	case source != nil && Classify(err) != Unavailable: // a live database has refused
		return err
	}
	conn.Abort()
	return ConnError(ctx, fmt.Errorf("the outcome of COMMIT is unknown: %w", err))
}

func (r *Reader) rollback(ctx context.Context, tx *sqlx.Tx, conn Conn, cause error) error {
	if tx.Rollback() == nil {
		return cause
	}
	// A failed rollback shows that the connection to a server was at fault, whatever
	// fn made of it. Such a connection can go on failing, so it is not reused.
	conn.Abort()
	if !r.IsFile || ctx.Err() != nil {
		return ConnError(ctx, cause)
	}
	return cause
}

func rollbackMisused(tx *sqlx.Tx, misuse, result error) error {
	_ = tx.Rollback() // it may have ended already; if this fails, the connection is dropped
	if result == nil || errors.Is(result, misuse) || errors.Is(result, sql.ErrTxDone) {
		return misuse
	}
	// Not wrapped: it may be a verdict on a record that is not at fault.
	return fmt.Errorf("%w (it then failed with: %s)", misuse, result.Error())
}
