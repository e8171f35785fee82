package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
)

// launch is a job with what the command line says of its instance.
type launch struct {
	job    tranche.Job
	params map[string]string
	runID  string
	again  bool
	// recurring says that the input is new each time.
	recurring bool
	// files are a load's, if they are being hashed already.
	files *load.Launch
	// preflight, if set, looks for trouble before anything is created.
	preflight func(param.Values) error
}

// addLaunchFlags gives a command the flags of one that starts a job.
func (s *session) addLaunchFlags(command *cobra.Command, l *launch) {
	command.Flags().StringVar(&l.runID, "run-id", "", "a `name` for the instance, in place of its paths")
	command.Flags().BoolVar(&l.again, "again", false, "start a new instance if the last is complete")
	s.addManagerFlags(command)
}

// launchesKey annotates the commands that run a manager.
const launchesKey = "launches"

func (s *session) addManagerFlags(command *cobra.Command) {
	command.Annotations = map[string]string{launchesKey: ""}
	command.Flags().AddFlagSet(s.tuningFlags())
	command.Flags().AddFlagSet(s.servingFlags())
}

// launch runs a job, and reports how it went.
func (s *session) launch(l launch) error {
	config, err := startUp(s, func() (manager.Config, error) { return s.configure(l) })
	if err != nil {
		return s.report(notLaunched(l.job.Name), 0, err)
	}
	return s.manage(run{config: config, options: launchopts.Options{Recurring: l.recurring}, files: l.files})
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
	if err == nil && l.preflight != nil {
		err = l.preflight(values)
	}
	if err == nil {
		config, err = s.managerConfig(false)
	}
	if err != nil {
		return config, err
	}
	if jobs.Is(l.job) {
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
	return manager.Config{Repo: (*jobrepo.Repo)(s.store), NATS: s.conn, Namespace: s.namespace, Logger: s.log, Tuning: s.tuning}, err
}

// manage runs one execution in this profile, and reports how it went.
func (s *session) manage(r run) error {
	began := time.Now()
	hashing, stop := context.WithCancel(s.leaving)
	defer stop()
	r.preventRepeats(hashing)
	result, cause := s.runAndAudit(r)
	err := s.report(result, time.Since(began), cause)
	if r.options.ReportsResult && err == nil || errors.Is(cause, history.ErrUnreported) {
		s.confirm(result.Execution)
	}
	return err
}

func (s *session) runManager(r run) (manager.Result, error) {
	config := r.config
	if s.stopping.Err() != nil {
		return notLaunched(config.Job.Name), errStoppedEarly
	}
	m, err := manager.New(config)
	if err != nil {
		return notLaunched(config.Job.Name), err
	}
	launchopts.Set(m, r.options)
	defer context.AfterFunc(s.stopping, m.Stop)()
	defer s.metrics.AddManager(config.Job.Name, m.Progress, s.conn.IsConnected)()
	defer s.showProgress(r, m)()
	if s.profile == profileManager {
		return m.Run(s.leaving)
	}
	w, err := s.newWorker([]tranche.Job{config.Job}, config.Params)
	if err != nil {
		return notLaunched(config.Job.Name), err
	}
	defer s.metrics.AddWorker(w.Stats)()
	return inproc.Run(s.leaving, m, w)
}

// showProgress follows a manager until stop is called.
func (s *session) showProgress(r run, m *manager.Manager) (stop func()) {
	// A standby may run several managers, and there is only one status line.
	if s.screen.Terminal() && s.logFormat == "text" && s.logLevel <= slog.LevelInfo && !r.options.Standby {
		return term.ProgressBar(s.screen, m.Progress)
	}
	return term.LogProgress(s.log.With("job", r.config.Job.Name), m.Progress)
}

// resultJSON is what --json prints for an execution.
type resultJSON struct {
	manager.Result
	Error string `json:"error"`
}

// report prints a job's outcome, and returns the error for the exit code.
func (s *session) report(result manager.Result, took time.Duration, cause error) error {
	if result.Execution == 0 {
		cause = s.stoppedIfSignalled(cause)
	}
	if errors.Is(cause, manager.ErrComplete) && s.ifComplete == "ok" {
		s.log.Info(fmt.Sprintf("execution %d has already completed this work", result.Execution))
		cause, took = nil, 0
	}
	var err error
	switch {
	case s.json && cause != nil:
		err = printJSON(s, resultJSON{result, withoutPasswords(cause.Error())})
	case s.json:
		err = printJSON(s, resultJSON{Result: result})
	case cause == nil || errors.Is(cause, manager.ErrStopped) && result.Execution != 0:
		_, err = fmt.Fprintln(s.Stdout, summary(result, took))
	}
	if cause != nil {
		s.printError(explainOutcome(result, cause), "job", result.Job, "execution", result.Execution)
		return errs.Mark(errReported, cause)
	}
	if result.Rejected > 0 {
		s.log.Warn(fmt.Sprintf("%s rejected; see why with: %s", counted(result.Rejected, "record"),
			s.invocation().Command("rejects", strconv.FormatInt(result.Execution, 10))), "job", result.Job, "execution", result.Execution)
	}
	return err
}

// explainOutcome says what an error means for the job.
func explainOutcome(r manager.Result, cause error) error {
	switch exitCode(cause) {
	case exitFailed:
		return fmt.Errorf("%s failed: %w", r.Job, cause)
	case exitRefused:
		return fmt.Errorf("%s refused: %w", r.Job, cause)
	case exitStopped:
		return fmt.Errorf("%s %w; run the same command to go on", r.Job, cause)
	}
	return cause
}

func summary(r manager.Result, took time.Duration) string {
	line := fmt.Sprintf("%s %s: %s (execution %d", term.Printable(r.Job), r.Status, countsText(r.Read, r.Written, r.Filtered, r.Rejected), r.Execution)
	if took > 0 {
		line += ", " + took.Round(10*time.Millisecond).String()
	}
	return line + ")"
}
