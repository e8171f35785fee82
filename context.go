package tranche

import (
	"context"
	"errors"
	"log/slog"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Execution tells a job's code where it is running.
type Execution struct {
	Job string
	// Instance and ID are the job instance's and the job execution's ids in the
	// repository. Instance stays the same over restarts, so it can label rows.
	Instance, ID int64
	// Step is the step's name, or "" outside a step.
	Step string
	// Params are the launch's parameters, without the values of secret ones.
	Params Params

	// Earlier has the outcomes of the steps that led to this one, by name.
	// It is nil on workers, and must not be changed.
	Earlier map[string]Outcome
	// Failure is the cause that an [OnFailure] is running for. It is nil
	// elsewhere, and on workers.
	Failure error
}

// Current describes the execution that gave the caller its context.
func Current(ctx context.Context) Execution {
	e := jobctx.From(ctx).Execution
	current := Execution{Job: e.Job, Instance: e.Instance, ID: e.ID, Step: e.Step, Params: Params(e.Params), Failure: e.Failure}
	if e.Earlier != nil {
		current.Earlier = make(map[string]Outcome, len(e.Earlier))
		for name, outcome := range e.Earlier {
			current.Earlier[name] = Outcome(outcome)
		}
	}
	return current
}

// Stop asks the manager or worker that is running the caller to stop: it
// finishes the chunks in flight and leaves the job restartable. Stop only
// signals, so any callback may call it, any number of times.
func Stop(ctx context.Context) {
	if stop := jobctx.From(ctx).Stop; stop != nil {
		stop()
	}
}

// Logger returns the logger of the manager or worker that is running the
// caller, with the job, execution and step attached.
func Logger(ctx context.Context) *slog.Logger { return jobctx.Logger(ctx) }

var errLookedUp = errors.New("the lookup is over")

// Lookup lends a transaction for reading the target database to code that has
// none, such as a processor, a condition or a hook. It never commits.
func Lookup(ctx context.Context, read func(tx *sqlx.Tx) error) error {
	target := jobctx.From(ctx).DefaultDB
	if target == nil {
		return errors.New("tranche.Lookup needs the context of a running job")
	}
	err := target.Read(ctx, func(_ context.Context, tx sqldb.Tx) error {
		if err := read(tx.Tx); err != nil {
			return err
		}
		return errLookedUp // SQLite would commit a write, even here
	})
	if errors.Is(err, errLookedUp) {
		return nil
	}
	return err
}
