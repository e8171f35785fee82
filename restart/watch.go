package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/admin/obstacle"
	"github.com/tranche/tranche/internal/admin/standby"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// Watch resumes each execution of the jobs whose manager has died, as soon as its lease has
// run out, whether it died before the call or dies later. Any number of processes may watch;
// one of them takes it over. It leaves alone what has failed or was asked to stop, and an
// instance that has lost its manager after three takeovers in a row. It runs up to 16 at once.
//
// base is as for [Config]. Its Params, such as secrets, go to each job that declares them.
// Outcomes are logged, and reach the job's Hooks.
//
// Watch returns an error only if it cannot begin. Ending ctx stops the executions that it has
// taken over, as it would a manager's Run, and Watch returns nil once they have ended.
func Watch(ctx context.Context, base manager.Config, jobs []tranche.Job) error {
	if base.Repo == nil {
		return errNoRepo
	}
	databases := (*store.Store)(base.Repo)
	if err := checkWatch(base, jobs); err != nil {
		return databases.Worded(err)
	}
	repository, err := databases.History(ctx)
	if err != nil && ctx.Err() == nil {
		return databases.Worded(err)
	}
	base.Logger = cmp.Or(base.Logger, slog.Default())
	byName := map[string]tranche.Job{}
	for _, job := range jobs {
		byName[job.Name] = job
	}
	s := standby.Standby{
		Store: databases, Log: base.Logger, MaxTakeovers: standby.DefaultTakeovers,
		Selects: func(e history.Execution) bool { return byName[e.Job].Name != "" },
		NeedsOperator: func(ctx context.Context, e history.Execution) string {
			return obstacle.Describe(byName[e.Job], e, obstacle.Overtaker(ctx, databases, e))
		},
		Resume: func(dead history.Execution) {
			result, err := takeOver(ctx, base, byName[dead.Job], dead.ID)
			logTakeover(base.Logger.With("job", dead.Name, "execution", cmp.Or(result.Execution, dead.ID)), result, err)
		},
	}
	s.Run(ctx, repository)
	return nil
}

func logTakeover(log *slog.Logger, result manager.Result, err error) {
	switch {
	case errors.Is(err, manager.ErrRunning), errors.Is(err, manager.ErrComplete):
		log.Info("another process has taken over")
	case err == nil, errors.Is(err, manager.ErrStopped):
		log.Info("the takeover has ended", "status", result.Status)
	default:
		log.Error("the takeover has failed", "cause", err)
	}
}

// checkWatch finds now what would otherwise fail only after a crash.
func checkWatch(base manager.Config, jobs []tranche.Job) error {
	if len(jobs) == 0 {
		return errs.Usage(errors.New("restart.Watch needs the jobs that it is to resume"))
	}
	for name := range base.Params {
		if !slices.ContainsFunc(jobs, func(job tranche.Job) bool { return mayBeGivenAgain(job, name) }) {
			return errs.Usage(fmt.Errorf("Config.Params has %q, which is not a Secret or Tuning parameter of any of the jobs", name))
		}
	}
	_, err := broker.NewBus(base.NATS, base.Namespace)
	return cmp.Or(err, history.Tuning(base.Tuning).Validate(), graph.Check(jobs...))
}

func mayBeGivenAgain(job tranche.Job, name string) bool {
	return slices.ContainsFunc(job.Params, func(p tranche.Param) bool {
		return p.Name == name && (p.Role == tranche.Secret || p.Role == tranche.Tuning)
	})
}

func takeOver(ctx context.Context, base manager.Config, job tranche.Job, dead int64) (manager.Result, error) {
	base.Params = maps.Clone(base.Params)
	maps.DeleteFunc(base.Params, func(name, _ string) bool { return !mayBeGivenAgain(job, name) })
	config, err := Config(ctx, base, []tranche.Job{job}, dead)
	if err != nil {
		return manager.Result{}, err
	}
	m, err := manager.New(config)
	if err != nil {
		return manager.Result{}, err
	}
	launchopts.Set(m, launchopts.Options{Standby: true})
	return m.Run(ctx)
}
