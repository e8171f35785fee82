package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// A transaction sends Tranche's own statements in scripts, each of which is one round
// trip; see [sqldb.Sending]. lib/pq would take one for BEGIN, one for COMMIT, and two for
// each statement with arguments.
type transaction struct {
	sqldb.TxOptions
	conn *conn
	//nolint:containedctx // as in database/sql, whose Commit takes none
	ctx context.Context

	// begun says that the server has been sent BEGIN, and committed that it has accepted COMMIT.
	begun, committed bool
	// failure is set by a failed script with BEGIN in it, and any with COMMIT. The server may
	// then have no transaction, and would commit any further statement by itself.
	failure error
	// watch, until it is closed, has the driver cancel whatever is running when ctx ends.
	watch io.Closer

	queued, foreseen []string
	// answers are to the foreseen queries that went with the last script.
	answers []*answer
}

// BeginTx leaves to the driver the transactions that [backend.Begin] has not set up.
func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	t := c.tx
	if t == nil {
		return c.driverConn.BeginTx(ctx, opts)
	}
	if t.Short {
		return t, nil
	}
	watch, err := c.begin(ctx, t.beginSQL())
	if err != nil {
		return nil, err
	}
	t.begun, t.watch = true, watch
	return t, nil
}

func (t *transaction) beginSQL() string {
	if t.ReadOnly {
		return "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;" + t.Settings
	}
	return "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;" + t.Settings
}

// send runs what is queued, and then the statements.
func (t *transaction) send(ctx context.Context, statements ...string) (result scriptResult, err error) {
	if t.failure != nil {
		return result, t.failure
	}
	script, begins := slices.Concat(t.queued, statements), !t.begun
	if begins {
		script = slices.Insert(script, 0, t.beginSQL())
	}
	t.begun, t.queued, t.foreseen, t.answers = true, nil, nil, nil
	if len(script) == 0 {
		return result, nil
	}
	if result, err = t.conn.runScript(ctx, strings.Join(script, "\n;")); !begins {
		return result, err
	}
	if refusedByStandby(err) {
		t.conn.sockets.close() // only a new connection can find the primary
		err = sqldb.MarkUnavailable(err)
	}
	t.failure = err
	return result, err
}

// refusedByStandby reports whether err is a standby's answer to BEGIN READ WRITE.
func refusedByStandby(err error) bool {
	const featureNotSupported = "0A000"
	server, ok := serverError(err)
	return ok && server.Code == featureNotSupported && server.Routine == "call_bool_check_hook"
}

// flush comes before a statement that goes alone. It does nothing outside a transaction.
func (t *transaction) flush(ctx context.Context) error {
	if t == nil {
		return nil
	}
	_, err := t.send(ctx)
	return err
}

func (t *transaction) exec(ctx context.Context, statement string) (driver.Result, error) {
	if sqldb.SendingOf(ctx) == sqldb.Queued {
		t.queued, t.answers = append(t.queued, statement), nil
		return driver.ResultNoRows, nil
	}
	return t.send(ctx, statement)
}

func (t *transaction) foresee(query string) { t.foreseen = append(t.foreseen, query) }

func (t *transaction) query(ctx context.Context, query string) (driver.Rows, error) {
	at := slices.IndexFunc(t.answers, func(a *answer) bool { return a.query == query })
	if at < 0 {
		queries := append([]string{query}, t.foreseen[slices.Index(t.foreseen, query)+1:]...)
		result, err := t.ask(ctx, queries)
		if err != nil {
			return nil, err
		}
		at, t.answers = 0, result.answersTo(queries)
	}
	found := t.answers[at]
	t.answers = t.answers[at+1:]
	return found, nil
}

// ask spares a reader the round trip of COMMIT. In READ COMMITTED its queries have only
// their settings in common, so each script can be a transaction that repeats those.
func (t *transaction) ask(ctx context.Context, queries []string) (scriptResult, error) {
	switch {
	case sqldb.SendingOf(ctx) == sqldb.Last:
		return t.commit(ctx, queries...)
	case t.begun || !t.ReadOnly:
		return t.send(ctx, queries...)
	}
	settings := slices.Clone(t.queued)
	result, err := t.send(ctx, append(queries, "COMMIT")...)
	if err == nil {
		t.begun, t.queued = false, settings
	}
	return result, err
}

func (t *transaction) Commit() error {
	if !t.begun && t.ReadOnly {
		return t.Rollback()
	}
	defer t.end()
	switch {
	case t.committed && len(t.queued) == 0:
		return nil
	case t.committed:
		return errAfterLast
	case t.failure != nil:
		return errors.Join(pq.ErrInFailedTransaction, t.sendRollback())
	}
	_, err := t.commit(t.ctx)
	if _, refused := serverError(err); refused || errors.Is(err, pq.ErrInFailedTransaction) { // the script may have stopped short of COMMIT
		_ = t.sendRollback() // the connection is then dropped
	}
	return err
}

// stillOpen fails unless there is a transaction, and it has not failed. COMMIT reports no
// error in either case, and outside one it would commit the rest of its script by itself.
const stillOpen = "SAVEPOINT tranche_open; RELEASE tranche_open"

var (
	errEnded     = errors.New("the transaction had ended before Tranche committed it")
	errAfterLast = errors.New("a statement came after the transaction's last")
)

// commit runs what is queued, the queries, and COMMIT.
func (t *transaction) commit(ctx context.Context, queries ...string) (scriptResult, error) {
	if t.begun {
		t.queued = slices.Insert(t.queued, 0, stillOpen)
	}
	result, err := t.send(ctx, append(queries, "COMMIT")...)
	const noTransaction, inFailedTransaction = "25P01", "25P02"
	switch refusal, refused := serverError(err); {
	case refused && refusal.Code == noTransaction:
		err = errEnded
	case refused && refusal.Code == inFailedTransaction, err == nil && result.tag != "COMMIT":
		err = pq.ErrInFailedTransaction
	}
	t.committed, t.failure = err == nil, cmp.Or(err, errAfterLast)
	return result, err
}

func (t *transaction) Rollback() error {
	defer t.end()
	if !t.begun || t.committed {
		return nil
	}
	return t.sendRollback()
}

func (t *transaction) sendRollback() error {
	_, err := t.conn.driverConn.ExecContext(context.Background(), "ROLLBACK", nil)
	if err != nil {
		t.conn.sockets.close()
	}
	return err
}

func (t *transaction) end() {
	if t.conn.tx = nil; t.watch != nil {
		_ = t.watch.Close() // it has nothing left to fail on
	}
}
