// Package restart runs executions again from what the job repository has stored: one
// that is named, with [Config], or any whose manager dies, with [Watch].
package restart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

var errNoRepo = errs.Usage(errors.New("Config.Repo is required"))

// Config returns the configuration that resumes an execution's instance.
//
// It is base with the job, the stored parameters and the stored tuning filled
// in. What base has in Params and Tuning takes precedence, which is how secret
// parameters are given again. A zero in base's Tuning keeps what is stored; to go
// back to a default, clear that field of the result. jobs are the ones that this
// program has.
func Config(ctx context.Context, base manager.Config, jobs []tranche.Job, execution int64) (manager.Config, error) {
	if base.Repo == nil {
		return base, errNoRepo
	}
	databases := (*store.Store)(base.Repo)
	repository, e, err := databases.Execution(ctx, execution)
	if err != nil {
		return base, databases.Worded(err)
	}
	at := slices.IndexFunc(jobs, func(job tranche.Job) bool { return job.Name == e.Job })
	switch {
	case e.Token == "":
		return base, errs.Refuse(fmt.Errorf("execution %d was not run by Tranche, which cannot tell what it wrote", e.ID))
	case at < 0:
		return base, errs.Refuse(fmt.Errorf("execution %d is of job %s, which is not in this program; restart it with the one that ran it", e.ID, e.Job))
	}
	launch, err := lastLaunch(ctx, repository, e)
	if err != nil {
		return base, err
	}
	config := base
	config.Job, config.RunID, config.Resume = jobs[at], launch.RunID, e.ID
	config.Tuning = manager.Tuning(history.Tuning(base.Tuning).Or(launch.Tuning))
	config.Params, err = parameters(config.Job, launch.Params, base.Params)
	return config, err
}

// lastLaunch returns the instance's latest launch, skipping those that were refused,
// as they would be again.
func lastLaunch(ctx context.Context, repository history.History, e history.Execution) (history.Launch, error) {
	executions, err := repository.Executions(ctx, history.Filter{Instance: e.Instance})
	if at := slices.IndexFunc(executions, func(e history.Execution) bool { return e.Ending != history.Refused }); at >= 0 {
		e = executions[at]
	}
	return e.Launch.V, err
}

func parameters(job tranche.Job, stored, given map[string]string) (map[string]string, error) {
	params := map[string]string{}
	maps.Copy(params, stored)
	maps.Copy(params, given)
	for _, p := range job.Params {
		if value, changed := given[p.Name]; changed && value != stored[p.Name] && p.Role == tranche.Identifying && p.Type != tranche.Path {
			return nil, errs.Usage(fmt.Errorf("parameter %s identifies the instance, so a restart cannot change it", p.Name))
		}
	}
	return params, nil
}
