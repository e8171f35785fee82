// Package jobctx defines the one value that Tranche keeps in a context: the
// [Scope] of a call into a job's code.
//
// A dependency belongs here only if no argument can carry it. That is so for what
// the public API reads from a callback's context, and for what must reach
// Tranche's own readers and writers through a user's wrapper, which forwards the
// context but may rebuild the chunk.Feed, Batch or Control.
package jobctx

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/partstore"
	"github.com/tranche/tranche/internal/sqldb"
)

// Scope is what one callback can reach of the manager or worker that calls it.
type Scope struct {
	// Values backs chunk.Value.
	Values *Values
	// Logger backs tranche.Logger.
	Logger *slog.Logger
	// Execution backs tranche.Current.
	Execution Execution
	// Stop backs tranche.Stop.
	Stop func()
	// StopJob backs tranche.StopJob.
	StopJob func(context.Context) error
	// DefaultDB is the target database, for tranche.Lookup and for a source.Query
	// that names no other. Code that has a transaction uses sqldb.TxOf instead.
	DefaultDB *sqldb.DB

	// The rest is for Tranche's own readers and writers.

	// Reader is set in a step's reader.
	Reader *ReaderLink
	// Writer is set in a writer's Check, Prepare and Resume, and in its Finish if
	// that may reject records.
	Writer *WriterLink
	// Parts is set on a manager whose workers are all in its process, and on those if
	// the step's chunks are provisional.
	Parts *partstore.Store
	// EarlierAttempt, in a Write, is the time until which another worker or
	// execution may have been writing the same items, or zero.
	EarlierAttempt time.Time
	// StepWriter, in a Write, is the type of the step's own writer. One inside it cannot
	// speak for the batch, which may have been changed, or be meant for others too.
	StepWriter reflect.Type
	// member tells apart the writers of a sink.All. See [WithMember].
	member string
	// inUserWriter says that a writer of Tranche's has called one of the user's.
	inUserWriter bool
	// route is set in the optional methods of the writers of a sink.Route or sink.All.
	route route
}

// Execution is the source of a tranche.Execution, which documents the fields
// that they share.
type Execution struct {
	Job          string
	Instance, ID int64
	Step         string
	Params       param.Values
	Earlier      map[string]Outcome
	Failure      error

	// LedgerInstance, on a manager, is the job instance's id in the ledger.
	LedgerInstance string
	// Started, on a manager, is when the instance was first launched.
	Started time.Time
	// ResumedByID says that the execution was asked for by an earlier one's id, not
	// by the job's own command.
	ResumedByID bool
	// First, on a manager, says that the instance has had no other execution.
	First bool
}

// Outcome converts to a tranche.Outcome.
type Outcome struct {
	Status                            string
	Err                               error
	Read, Written, Filtered, Rejected int64
}

type key struct{}

// With returns a context that carries s.
func With(ctx context.Context, s Scope) context.Context {
	return context.WithValue(ctx, key{}, &s)
}

// From returns the context's scope, which is empty outside a job.
func From(ctx context.Context) Scope { return *scopeOf(ctx) }

var outsideJob Scope

// scopeOf saves a copy where a processor may call for every record.
func scopeOf(ctx context.Context) *Scope {
	if s, ok := ctx.Value(key{}).(*Scope); ok {
		return s
	}
	return &outsideJob
}

// WithValues returns a context whose scope has other values.
func WithValues(ctx context.Context, values *Values) context.Context {
	s := From(ctx)
	s.Values = values
	return With(ctx, s)
}

// Logger returns the running job's logger, or one that discards.
func Logger(ctx context.Context) *slog.Logger {
	if logger := scopeOf(ctx).Logger; logger != nil {
		return logger
	}
	return slog.New(slog.DiscardHandler)
}
