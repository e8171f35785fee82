package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
)

// ErrUnsupportedDriver says that a driver lacks something that its dialect relies on.
var ErrUnsupportedDriver = errors.New("this database driver is not supported: use the version in Tranche's go.mod")

// DriverConn is what Tranche needs of a driver's connection.
type DriverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
	driver.Pinger
}

// A GuardedConn keeps the code that a transaction is handed to from ending it. That
// would commit the ledger's row with only part of the work that it stands for.
type GuardedConn struct {
	DriverConn
	syntax    Syntax
	interrupt func()
	aborted   atomic.Bool

	// watching is true while the transaction's function runs.
	watching atomic.Bool
	// misuse is that function's first attempt to end the transaction.
	misuse     atomic.Pointer[error]
	rolledBack atomic.Bool
}

// Guard wraps a new connection. interrupt must end any wait on the network, from
// another goroutine; the connection is not used again.
func Guard(conn DriverConn, syntax Syntax, interrupt func()) *GuardedConn {
	return &GuardedConn{DriverConn: conn, syntax: syntax, interrupt: interrupt}
}

// MayCommit is for a database that can veto a commit which no statement asked for.
func (c *GuardedConn) MayCommit() bool { return !c.watching.Load() }

// NoteRollback is for a database that can roll a transaction back unasked.
func (c *GuardedConn) NoteRollback() { c.rolledBack.Store(true) }

// Doom fails the transaction with err, whatever its function returns.
func (c *GuardedConn) Doom(err error) { c.misuse.CompareAndSwap(nil, &err) }

func (c *GuardedConn) abort() {
	c.aborted.Store(true)
	c.interrupt()
}

// watch calls fn under guard. If there is a misuse, the transaction must not commit.
func (c *GuardedConn) watch(fn func() error) (misuse, err error) {
	c.misuse.Store(nil)
	c.rolledBack.Store(false)
	c.watching.Store(true)
	defer c.watching.Store(false)
	err = fn()
	if first := c.misuse.Load(); first != nil {
		return *first, err
	}
	return nil, err
}

// refuse records an attempt to end the transaction, in case its error is ignored.
func (c *GuardedConn) refuse(attempt string) error {
	err := fmt.Errorf("the job's code %s, so its transaction was rolled back: Tranche ends the transaction itself; remove that and run again", attempt)
	c.Doom(err)
	return err
}

func (c *GuardedConn) checkStatements(query string) error {
	if c.watching.Load() {
		if command := transactionEnd(c.syntax, query); command != "" {
			return c.refuse("sent the statement " + command)
		}
	}
	return nil
}

// IsValid is false once the connection has been aborted.
func (c *GuardedConn) IsValid() bool { return !c.aborted.Load() && c.DriverConn.IsValid() }

// CheckNamedValue leaves arguments to the driver.
func (c *GuardedConn) CheckNamedValue(arg *driver.NamedValue) error {
	if checker, ok := c.DriverConn.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(arg)
	}
	return driver.ErrSkip
}

// PrepareContext refuses a statement that would end the transaction.
func (c *GuardedConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	return c.DriverConn.PrepareContext(ctx, query)
}

// ExecContext refuses as PrepareContext does.
func (c *GuardedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	return c.DriverConn.ExecContext(ctx, query, args)
}

// QueryContext refuses as PrepareContext does.
func (c *GuardedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.checkStatements(query); err != nil {
		return nil, err
	}
	return c.DriverConn.QueryContext(ctx, query, args)
}

// BeginTx returns a transaction that only its owner can end.
func (c *GuardedConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	tx, err := c.DriverConn.BeginTx(ctx, opts)
	if err != nil {
		return nil, err
	}
	return guardedTx{tx, c, ctx.Err}, nil
}

type guardedTx struct {
	driver.Tx
	conn *GuardedConn
	// contextErr is not nil once database/sql may roll back by itself.
	contextErr func() error
}

func (t guardedTx) Commit() error {
	if !t.conn.watching.Load() {
		return t.Tx.Commit()
	}
	if t.Tx.Rollback() != nil {
		t.conn.abort()
	}
	return t.conn.refuse("called Tx.Commit")
}

func (t guardedTx) Rollback() error {
	if t.conn.watching.Load() && t.contextErr() == nil {
		_ = t.conn.refuse("called Tx.Rollback") // the owner reports it
	}
	err := t.Tx.Rollback()
	if err != nil {
		t.conn.abort()
	}
	return err
}

// Conn is a connection that has been taken from the pool for a transaction.
type Conn struct {
	*sqlx.Conn
	guard *GuardedConn
}

func takeConn(ctx context.Context, pool *sqlx.DB) (conn Conn, err error) {
	if conn.Conn, err = pool.Connx(ctx); err != nil {
		return conn, err
	}
	err = conn.Raw(func(inner any) error {
		conn.guard, _ = inner.(*GuardedConn) // the pool has no others
		return nil
	})
	return conn, err
}

// Driver returns what the dialect gave to [Guard]. Statements may be sent on it only
// inside Raw, which keeps database/sql away meanwhile.
func (c Conn) Driver() DriverConn { return c.guard.DriverConn }

// Abort ends any wait on the network, and keeps the connection from being reused.
func (c Conn) Abort() { c.guard.abort() }

// transactionEnd returns the first command in query that would end the
// transaction, or "".
func transactionEnd(syntax Syntax, query string) string {
	if !mayEndTransaction(query) {
		return ""
	}
	inBody := false // of a trigger or a function, which has statements and an END of its own
	for _, words := range statements(syntax.Lexer(), query) {
		switch command := words[0]; {
		case inBody:
			inBody = command != "END"
		case command == "COMMIT", command == "END", command == "ABORT", command == "ROLLBACK" && !slices.Contains(words, "TO"):
			return command
		case command == "PREPARE" && len(words) == 3 && words[1] == "TRANSACTION":
			return "PREPARE TRANSACTION"
		default:
			inBody = command == "CREATE" && syntax.OpensBody(words)
		}
	}
	return ""
}

// mayEndTransaction spares nearly all queries the cost of being tokenized.
func mayEndTransaction(query string) bool {
	for part := range strings.SplitSeq(query, ";") {
		part = strings.TrimLeft(part, " \t\n\r\f\v\uFEFF")
		for _, start := range [...]string{"--", "/*", "COMMIT", "END", "ABORT", "ROLLBACK", "PREPARE"} {
			if len(part) >= len(start) && strings.EqualFold(part[:len(start)], start) {
				return true
			}
		}
	}
	return false
}

// IsScript reports whether query has several statements.
func IsScript(lexer *Lexer, query string) bool {
	return strings.Contains(query, ";") && len(statements(lexer, query)) > 1
}

// statements returns the tokens of each statement that has any, in upper case.
func statements(lexer *Lexer, query string) [][]string {
	all := [][]string{nil}
	for _, token := range lexer.Tokens(query) {
		// SQLite takes a byte order mark for a space.
		if token = strings.TrimLeft(token, "\uFEFF"); token == ";" {
			all = append(all, nil)
		} else if token != "" {
			all[len(all)-1] = append(all[len(all)-1], strings.ToUpper(token))
		}
	}
	return slices.DeleteFunc(all, func(words []string) bool { return words == nil })
}
