package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
)

// A statementConn is what a wrapper must pass on.
type statementConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

// wrapped sends statements through a user's wrappers, and the rest to the driver.
type wrapped struct {
	statementConn
	own bareConn
	// doom is [sqldb.GuardedConn.Doom].
	doom func(error)
}

var errReconnected = errors.New("the connector's wrapper has reconnected by itself and sent a statement outside its transaction, " +
	"so that a restart may repeat it: have the wrapper return the error instead, and check the table")

// onOwnSession lets nothing more through a wrapper that has taken another connection. What it has
// sent there has committed by itself, so the transaction must fail, and not be tried again.
func onOwnSession[T any](w wrapped, send func() (T, error)) (result T, err error) {
	moved := func() bool {
		return slices.ContainsFunc(driversIn(reflect.ValueOf(w.statementConn), maxWrappers), func(c bareConn) bool { return c != w.own })
	}
	if moved() {
		return result, driver.ErrBadConn
	}
	if result, err = send(); err == nil && moved() {
		w.doom(errReconnected)
	}
	return result, err
}

func (w wrapped) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return onOwnSession(w, func() (driver.Result, error) { return w.statementConn.ExecContext(ctx, query, args) })
}

func (w wrapped) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return onOwnSession(w, func() (driver.Rows, error) { return w.statementConn.QueryContext(ctx, query, args) })
}

func (w wrapped) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	return onOwnSession(w, func() (driver.Stmt, error) { return w.statementConn.PrepareContext(ctx, query) })
}

func (w wrapped) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	return w.own.BeginTx(ctx, opts)
}

func (w wrapped) Ping(ctx context.Context) error { return w.own.Ping(ctx) }

func (w wrapped) CheckNamedValue(arg *driver.NamedValue) error { return w.own.CheckNamedValue(arg) }

func (w wrapped) ResetSession(ctx context.Context) error {
	if outer, ok := w.statementConn.(driver.SessionResetter); ok {
		return outer.ResetSession(ctx)
	}
	return w.own.ResetSession(ctx)
}

func (w wrapped) IsValid() bool { return isValid(w.statementConn) && isValid(w.own) }

func isValid(c driver.Conn) bool {
	validator, ok := c.(driver.Validator)
	return !ok || validator.IsValid()
}
