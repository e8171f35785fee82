// Package jobctx carries, in a context, what a user's callback may reach of the
// manager or worker that calls it.
package jobctx

import (
	"context"
	"log/slog"

	"github.com/tranche/tranche/internal/sqldb"
)

// Scope is the surroundings of one callback.
type Scope struct {
	Values *Values
	Logger *slog.Logger
	// Target is the database that the job writes to.
	Target *sqldb.DB
	// Turns, on a worker, is for large writes to the target.
	Turns sqldb.Turns
	// Reading, in a step's reader, is its line to the manager.
	Reading *Reading
	// Writing, in a writer's optional methods, is its line to the manager.
	Writing *Writing
	// Instance, on a manager, names the job instance in the ledger.
	Instance string
	// Restart says that the execution was asked for by an earlier one's id, not by
	// the job's own command.
	Restart bool
	// Stop signals the manager or worker to stop.
	Stop func()
	// Execution is a tranche.Execution, which this package cannot name.
	Execution any
}

type key struct{}

// With returns a context that carries s.
func With(ctx context.Context, s Scope) context.Context {
	return context.WithValue(ctx, key{}, s)
}

// WithValues returns a context whose scope has other values.
func WithValues(ctx context.Context, values *Values) context.Context {
	s := From(ctx)
	s.Values = values
	return With(ctx, s)
}

// From returns the context's scope, which is empty outside a job.
func From(ctx context.Context) Scope {
	s, _ := ctx.Value(key{}).(Scope)
	return s
}

// Logger returns the running job's logger, or one that discards.
func Logger(ctx context.Context) *slog.Logger {
	if logger := From(ctx).Logger; logger != nil {
		return logger
	}
	return slog.New(slog.DiscardHandler)
}
