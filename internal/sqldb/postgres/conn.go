package postgres

import (
	"context"
	"database/sql/driver"

	"github.com/tranche/tranche/internal/sqldb"
)

// conn is a session. It hands Tranche's own statements to their [transaction], and
// escapes the text of those that ask for it; see charset.
type conn struct {
	driverConn
	sockets *sockets
	// writable records that checkWritable has passed in this session.
	writable bool
	// tx is nil outside the transactions that Tranche begins.
	tx *transaction
}

func (c *conn) IsValid() bool { return !c.sockets.isClosed() && c.driverConn.IsValid() }

func (c *conn) CheckNamedValue(arg *driver.NamedValue) error {
	if _, isMark := arg.Value.(escapeMark); isMark {
		return nil
	}
	return c.driverConn.CheckNamedValue(arg)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.tx.flush(ctx); err != nil {
		return nil, err
	}
	return c.driverConn.PrepareContext(ctx, query)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	charset, args := cutMark(args)
	if statement, ok := c.forScript(ctx, query, args, charset); ok {
		return c.tx.exec(ctx, statement)
	}
	if err := c.beforeSendingAlone(ctx, query, args, charset); err != nil {
		return nil, err
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	charset, args := cutMark(args)
	statement, ok := c.forScript(ctx, query, args, charset)
	switch {
	case sqldb.SendingOf(ctx) == sqldb.Foreseen:
		if ok {
			c.tx.foresee(statement)
		}
		return nil, sqldb.ErrForeseen
	case ok:
		return c.tx.query(ctx, statement)
	}
	if err := c.beforeSendingAlone(ctx, query, args, charset); err != nil {
		return nil, err
	}
	rows, err := c.driverConn.QueryContext(ctx, query, args)
	if err != nil || charset == nil {
		return rows, err
	}
	return unescapingRows{rows}, nil
}

// forScript reports false if the statement must go alone.
func (c *conn) forScript(ctx context.Context, query string, args []driver.NamedValue, charset *charset) (string, bool) {
	if c.tx == nil || charset != nil || sqldb.SendingOf(ctx) == sqldb.Alone {
		return "", false
	}
	return withLiterals(query, args)
}

func (c *conn) beforeSendingAlone(ctx context.Context, query string, args []driver.NamedValue, charset *charset) error {
	if err := c.tx.flush(ctx); err != nil || charset == nil {
		return err
	}
	return charset.escapeArgs(ctx, c.driverConn, query, args)
}
