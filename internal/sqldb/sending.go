package sqldb

import (
	"context"
	"errors"
)

// A round trip to a distant server takes far longer than most of Tranche's own statements,
// so a dialect may send several in one. They still run one by one and in order, each
// with a snapshot of its own. A user's statement is never part of that.

// Sending is how a connection may send a statement. It travels in the statement's
// context, which other drivers ignore.
type Sending int

const (
	// Alone is for users' statements, which reach the driver as they are.
	Alone Sending = iota
	// Together lets a statement share a round trip. Its rows are all read at once.
	Together
	// Queued also lets it wait for the next statement, or for COMMIT.
	Queued
	// Foreseen only announces a query, and fails with [ErrForeseen].
	Foreseen
	// Last lets COMMIT go with a query.
	Last
)

// ErrForeseen is what a query returns inside [Tx.Foresee].
var ErrForeseen = errors.New("the query has only been announced")

type sendingKey struct{}

// SendingOf returns how the statement that has this context may be sent.
func SendingOf(ctx context.Context) Sending {
	sending, _ := ctx.Value(sendingKey{}).(Sending)
	return sending
}

// Own returns the context for statements that Tranche has written, which may be sent
// [Together]. It must not reach a user's code.
func Own(ctx context.Context) context.Context {
	if SendingOf(ctx) != Alone {
		return ctx
	}
	return context.WithValue(ctx, sendingKey{}, Together)
}

// Queuing is [Own] for a statement that may wait for the transaction's next one, or for
// COMMIT. That one then gets any error, and a lock is not yet held on return.
func Queuing(ctx context.Context) context.Context {
	return context.WithValue(ctx, sendingKey{}, Queued)
}

// Committing is [Own] for the query that a [DB.ShortTx] ends with, whatever its answer. The
// transaction may have committed when it returns, so a later error undoes nothing.
func Committing(ctx context.Context) context.Context {
	return context.WithValue(ctx, sendingKey{}, Last)
}

// Queue is [Tx.Run] for such a statement.
func (tx Tx) Queue(ctx context.Context, query string, args ...any) error {
	return tx.Run(Queuing(ctx), query, args...)
}

// QueueChange is [Tx.Queue] for a statement, with no arguments, that must change a row.
// If it does not, the transaction fails with the cause [NoRowChanged].
func (tx Tx) QueueChange(ctx context.Context, statement string) error {
	if checked := tx.DB.Dialect.FailUnlessChanged(tx.DB.Meta(statement)); checked != "" {
		_, err := tx.ExecContext(Queuing(ctx), checked)
		return err
	}
	changed, err := tx.RunCounted(ctx, statement)
	if err == nil && changed == 0 {
		return errNoRowChanged
	}
	return err
}

var errNoRowChanged = errors.New("no row was changed")

// Foresee lets queries share the round trip of the next one. Call in reads, in their order,
// the functions that will ask them: each fails at its first query, which must be [Own] and
// change nothing. If any other statement comes first, the answers are thrown away.
func (tx Tx) Foresee(ctx context.Context, reads func(context.Context)) {
	if !tx.DB.IsFile {
		reads(context.WithValue(ctx, sendingKey{}, Foreseen))
	}
}
