package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/grants"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// launch is a job with what the command line says of its instance.
type launch struct {
	job    tranche.Job
	params map[string]string
	runID  string
	// name, if set, is what its instance is listed under, in place of the command's job.
	name  string
	again bool
	// recurring says that the input is new each time.
	recurring bool
	// files are a load's, if they are being hashed already.
	files *load.Launch
	// commands are a job file's load, copy and export steps.
	commands []grants.Command
	// preflight, if set, looks for trouble before anything is created.
	preflight func(param.Values) error
}

// jobName is the name that the launch runs under.
func (l launch) jobName() string { return cmp.Or(l.name, l.job.Name) }

// addLaunchFlags gives a command the flags of one that starts a job.
func (s *session) addLaunchFlags(command *cobra.Command, l *launch) {
	command.Flags().StringVar(&l.runID, "run-id", "", "a `name` for the instance, in place of its paths")
	command.Flags().StringVar(&s.jobName, "name", "", "the job's `name` in the job tables, list, status, the dashboard and metrics")
	command.Flags().BoolVar(&l.again, "again", false, "start a new instance if the last is complete")
	s.addManagerFlags(command)
	command.Annotations[launchesKey] = l.job.Name
}

// launchesKey annotates the commands that run a manager, with their job if they have one.
const launchesKey = "launches"

func (s *session) addManagerFlags(command *cobra.Command) {
	command.Annotations = map[string]string{launchesKey: ""}
	command.Flags().AddFlagSet(s.tuningFlags())
	command.Flags().AddFlagSet(s.servingFlags())
	command.Flags().AddFlagSet(s.outcomeFlags())
}

// launch runs a job, as all or part of the work of [session.conclude]. It prints no result.
func (s *session) launch(o *outcome, l launch) (manager.Result, error) {
	config, err := startUp(s, func() (manager.Config, error) { return s.configure(l) })
	if err != nil {
		return notLaunched(o.job), err
	}
	return s.manage(o, run{config: config, options: launchopts.Options{Name: l.name, Recurring: l.recurring}, files: l.files})
}

func notLaunched(job string) manager.Result {
	return manager.Result{Job: job, Status: string(history.Failed)}
}

// configure checks what is cheap to check first, so that a mistake leaves
// nothing behind.
func (s *session) configure(l launch) (config manager.Config, err error) {
	params := secretsOf(l.job)
	maps.Copy(params, l.params)
	values, err := param.Bind(graph.Specs(l.job), params)
	if err == nil {
		_, err = graph.Build(l.job, values)
	}
	if err == nil {
		err = s.checkGrants(l, values)
	}
	if err == nil && l.preflight != nil {
		err = l.preflight(values)
	}
	if err == nil {
		config, err = s.managerConfig(false)
	}
	if err != nil {
		return config, err
	}
	if jobs.Is(l.job) || l.job.Version == jobs.FileVersion {
		target, err := s.targetName(l, params)
		if err != nil {
			return config, err
		}
		if target != "" {
			params[jobs.Target] = target
		}
	}
	config.Job, config.Params, config.RunID, config.Again = l.job, params, l.runID, l.again
	return config, nil
}

// managerConfig opens what a manager needs.
func (s *session) managerConfig(mustExist bool) (manager.Config, error) {
	if s.profile == profileWorker {
		return manager.Config{}, usage("a worker takes no command; leave the command out, or use --profile manager")
	}
	err := s.openMetrics()
	if err == nil {
		err = s.openBroker()
	}
	if err == nil {
		err = s.openStore(mustExist)
	}
	if err == nil {
		err = s.store.CheckGrants(s.stopping)
	}
	return manager.Config{Repo: (*jobrepo.Repo)(s.store), NATS: s.conn, Namespace: s.namespace, Logger: s.log, Tuning: s.tuning}, err
}

// manage runs one execution in this profile.
func (s *session) manage(o *outcome, r run) (manager.Result, error) {
	if err := s.beginLaunch(o); err != nil {
		return notLaunched(o.job), err
	}
	// A launch that gives no name leaves an unfinished instance the one that it has.
	if s.jobName != "" || o.job != r.config.Job.Name {
		r.options.Name = cmp.Or(r.options.Name, o.job)
	}
	r.options.LogID = o.id
	hashing, stop := context.WithCancel(s.leaving)
	defer stop()
	r.preventRepeats(hashing)
	if r.exportsToStdout() {
		return s.runAndPrint(r)
	}
	result, err := s.runAndAudit(r)
	if r.options.ReportsResult || errors.Is(err, history.ErrUnreported) {
		o.unconfirmed = append(o.unconfirmed, result.Execution)
	}
	return result, err
}

// jobName is what people see the run called.
func (r run) jobName() string { return cmp.Or(r.options.Name, r.config.Job.Name) }

func (s *session) runManager(r run) (manager.Result, error) {
	config, stop := r.config, s.stopping
	if r.serving != nil {
		stop = r.serving.stop
	}
	if stop.Err() != nil {
		return notLaunched(config.Job.Name), errStoppedEarly
	}
	m, err := manager.New(config)
	if err != nil {
		return notLaunched(config.Job.Name), err
	}
	launchopts.Set(m, r.options)
	defer context.AfterFunc(stop, m.Stop)()
	defer s.metrics.AddManager(r.jobName(), m.Progress, s.conn.IsConnected)()
	defer s.showProgress(r, m)()
	if r.serving != nil {
		return m.Run(r.serving.alive)
	}
	if s.profile == profileManager {
		return m.Run(s.leaving)
	}
	w, err := s.workerFor(config)
	if err != nil {
		return notLaunched(config.Job.Name), err
	}
	defer s.metrics.AddWorker(w.Stats)()
	return inproc.Run(s.leaving, m, w)
}

// workerFor returns a worker for the chunks of one job.
func (s *session) workerFor(config manager.Config) (*worker.Worker, error) {
	if config.Job.Version == jobs.FileVersion {
		return s.newWorker(slices.DeleteFunc(slices.Clone(s.Jobs), func(job tranche.Job) bool { return !jobs.Is(job) }), nil)
	}
	return s.newWorker([]tranche.Job{config.Job}, config.Params)
}

// showProgress follows a manager until stop is called.
func (s *session) showProgress(r run, m *manager.Manager) (stop func()) {
	// A standby or a job file may run several managers, and there is only one status line.
	if s.screen.Terminal() && s.logFormat == "text" && s.logLevel <= slog.LevelInfo && !r.options.Standby && r.config.Params[load.Parent] == "" {
		return term.ProgressBar(s.screen, m.Progress)
	}
	return term.LogProgress(s.log.With("job", r.jobName()), m.Progress)
}
