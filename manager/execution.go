package manager

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/store/history"
)

// execution is one launch of a manager, from its lease to its recorded outcome.
type execution struct {
	*Manager
	caller
	log     *slog.Logger
	options launchopts.Options
	// resume is the execution to go on from, or 0: the config's, or one whose stage was lost.
	resume int64
	// isFollowUp says that this launch has just completed an earlier instance. Its
	// Again may have been meant for that one.
	isFollowUp bool

	ledger ledger.Ledger
	run    history.Run
	queues queues
	// rows are the ledger's steps as the fence found them, by name. They do not change
	// after the launch.
	rows map[string]ledger.Step
	// completed names the steps that earlier executions have done.
	completed []string
	targets   itemTargets

	// content is the fingerprint of this launch's input.
	content string

	// started says that a step has been run, not skipped as done.
	started atomic.Bool
	// stopRequested says that an operator or the job's code has asked for a stop.
	stopRequested atomic.Bool
	// wrote says that a step has got past its checks.
	wrote atomic.Bool
	// unfenced says that some step could not be closed, so rows may still appear.
	unfenced atomic.Bool
	// updating counts the steps that are in a transaction with the job's own code.
	updating atomic.Int64
}

func newExecution(ctx context.Context, m *Manager, resume int64) *execution {
	tuning := m.config.Tuning.withDefaults()
	return &execution{
		Manager: m, resume: resume, options: launchopts.Get(&m.launchOptions), caller: caller{tuning, newSignals(ctx, &m.stop, tuning)},
		log:     m.config.Logger.With("job", m.name()),
		rows:    map[string]ledger.Step{},
		targets: itemTargets{byStep: map[string]stepTargets{}},
		queues:  queues{byJob: map[string]*broker.Queue{}, publishers: map[string]*broker.Publisher{}},
	}
}

// refusal is a reason not to write. It becomes ErrRefused if nothing else in
// the execution has written either.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// scoped returns the context for a call into the job's own code.
func (e *execution) scoped(ctx context.Context, values *jobctx.Values) context.Context {
	return jobctx.WithValues(jobctx.With(ctx, e.scope()), values)
}

func (e *execution) scope() jobctx.Scope {
	return jobctx.Scope{
		Logger: e.log, DefaultDB: e.store.Target(), Stop: e.Stop,
		StopJob: func(context.Context) error { e.stopOnRequest(); return nil },
		Execution: jobctx.Execution{
			Job: e.config.Job.Name, Instance: e.run.Instance, ID: e.run.ID, Params: e.params.WithoutSecrets(),
			LedgerInstance: e.run.Token, Started: e.run.InstanceStarted, ResumedByID: e.config.Resume != 0, First: e.run.IsFirst(),
		},
	}
}

// stopOnRequest is Stop for when the execution itself is to stop, and not just its process.
func (e *execution) stopOnRequest() {
	e.stopRequested.Store(true)
	e.Stop()
}

func statusOf(err error) history.Status {
	switch {
	case err == nil:
		return history.Completed
	case errors.Is(err, ErrStopped):
		return history.Stopped
	default:
		return history.Failed
	}
}

func recordOf(err error, entries jobctx.Entries) history.Outcome {
	o := history.Outcome{Status: statusOf(err), Context: entries}
	if err != nil {
		text := errs.TextOf(err)
		o.Message, o.MessageInGo = text.Flag, text.FieldIfOther()
	}
	return o
}

func outcomeOf(err error, c tally.Counts) tranche.Outcome {
	return tranche.Outcome{Status: string(statusOf(err)), Err: err, Read: c.Records(), Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected()}
}
