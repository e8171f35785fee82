package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
)

var errUnsupportedDriver = errors.New("this database driver is not supported: use the version in Tranche's go.mod")

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
	driver.Pinger
}

// guardedConn keeps the code that a transaction is lent to from ending it. That
// would commit the ledger's row with only part of the work that it stands for.
type guardedConn struct {
	driverConn
	*sockets
	dialect Dialect
	// writable records that checkWritable has passed on this connection.
	writable bool

	// lent is true while the transaction's function runs.
	lent atomic.Bool
	// misuse is that function's first attempt to end the transaction.
	misuse atomic.Pointer[error]
	// aborted says that SQLite has rolled the transaction back.
	aborted atomic.Bool
}

func guard(conn driver.Conn, dialect Dialect, sockets *sockets) (*guardedConn, error) {
	full, ok := conn.(driverConn)
	if !ok {
		return nil, errors.Join(errUnsupportedDriver, conn.Close())
	}
	return &guardedConn{driverConn: full, sockets: sockets, dialect: dialect}, nil
}

func guardOf(conn *sqlx.Conn) (guarded *guardedConn, err error) {
	err = conn.Raw(func(inner any) error {
		guarded, _ = inner.(*guardedConn) // the pool has no others
		return nil
	})
	return guarded, err
}

// lend calls fn under guard. If there is a misuse, the transaction must not commit.
func (c *guardedConn) lend(fn func() error) (misuse, err error) {
	c.misuse.Store(nil)
	c.aborted.Store(false)
	c.lent.Store(true)
	defer c.lent.Store(false)
	err = fn()
	if first := c.misuse.Load(); first != nil {
		return *first, err
	}
	return nil, err
}

// refuse records an attempt to end the transaction, in case its error is ignored.
func (c *guardedConn) refuse(attempt string) error {
	err := fmt.Errorf("the job's code %s, so its transaction was rolled back: Tranche ends the transaction itself; remove that and run again", attempt)
	c.misuse.CompareAndSwap(nil, &err)
	return err
}

func (c *guardedConn) checkStatements(query string) error {
	if c.lent.Load() {
		if command := c.dialect.transactionEnd(query); command != "" {
			return c.refuse("sent the statement " + command)
		}
	}
	return nil
}

func (c *guardedConn) IsValid() bool { return !c.isSevered() && c.driverConn.IsValid() }

func (c *guardedConn) CheckNamedValue(arg *driver.NamedValue) error {
	if _, isMark := arg.Value.(ownTables); isMark {
		return nil
	}
	if checker, ok := c.driverConn.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(arg)
	}
	return driver.ErrSkip
}

func (c *guardedConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	return c.driverConn.PrepareContext(ctx, query)
}

func (c *guardedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	if own, args, marked := cutMark(args); marked {
		return own.exec(ctx, c.driverConn, query, args)
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *guardedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	if own, args, marked := cutMark(args); marked {
		return own.query(ctx, c.driverConn, query, args)
	}
	return c.driverConn.QueryContext(ctx, query, args)
}

func (c *guardedConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	tx, err := c.driverConn.BeginTx(ctx, opts)
	if err != nil {
		return nil, err
	}
	return guardedTx{tx, c, ctx.Err}, nil
}

type guardedTx struct {
	driver.Tx
	conn *guardedConn
	// contextErr is not nil once database/sql may roll back by itself.
	contextErr func() error
}

func (t guardedTx) Commit() error {
	if !t.conn.lent.Load() {
		return t.Tx.Commit()
	}
	if t.Tx.Rollback() != nil {
		t.conn.sever()
	}
	return t.conn.refuse("called Tx.Commit")
}

func (t guardedTx) Rollback() error {
	if t.conn.lent.Load() && t.contextErr() == nil {
		_ = t.conn.refuse("called Tx.Rollback") // the owner reports it
	}
	err := t.Tx.Rollback()
	if err != nil {
		t.conn.sever()
	}
	return err
}
