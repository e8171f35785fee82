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
//
// In a processor or a writer's Write it therefore shuts that worker down, for all of
// its jobs, and the execution goes on with other workers. To stop that, call [StopJob].
func Stop(ctx context.Context) {
	if stop := jobctx.From(ctx).Stop; stop != nil {
		stop()
	}
}

// StopJob stops the caller's execution, as jobrepo.Repo.Stop would: the chunks in flight
// finish, the caller's among them, no other step begins, and the execution ends as STOPPED
// and can be restarted. Workers go on serving. Any callback may call it, any number of times.
//
// It does not wait for the end. On a worker it waits until the manager has heard, and fails
// if ctx, the chunk timeout or the step ends first. Outside a job it does nothing.
// The manager records the request within a second; if it dies sooner, the job counts as crashed.
func StopJob(ctx context.Context) error {
	if stop := jobctx.From(ctx).StopJob; stop != nil {
		return stop(ctx)
	}
	return nil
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
