package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/admin/standby"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/restart"
)

// restarter is the restart command at work.
type restarter struct {
	*session
	job, from, to string
	all, watch    bool
	maxTakeovers  int

	flags      *pflag.FlagSet
	params     map[string]string
	base       manager.Config
	repository history.History
	reports    report.Reader
}

func (s *session) restartCommand() *cobra.Command {
	r := &restarter{session: s}
	command := &cobra.Command{
		Use:   "restart [EXECUTION] [name=value ...]",
		Short: "Resume an execution with its stored parameters",
		Long: "Resumes a failed, stopped or dead execution with its stored parameters and tuning. Without an id it\n" +
			"takes the only restartable one. Passwords are never stored: give --target, --from, --to and secrets again.",
		Example: s.example("restart", "restart 42 --skip-limit 10", "restart --watch"),
		RunE:    func(_ *cobra.Command, args []string) error { return r.run(args) },
	}
	flags := command.Flags()
	r.flags = flags
	flags.StringVar(&r.job, "job", "", "consider only the executions of the job with this `name`")
	flags.BoolVar(&r.all, "all", false, "resume every restartable execution, one after another")
	flags.BoolVar(&r.watch, "watch", false, "stand by, and take over whenever a manager dies")
	flags.IntVar(&r.maxTakeovers, "max-takeovers", standby.DefaultTakeovers, "with --watch, how often in a row one instance is taken over")
	if _, ok := s.builtinJob("copy"); ok {
		flags.StringVar(&r.from, "from", "", "the `URL` of the database that a copy or export reads")
		flags.StringVar(&r.to, pipeline.To, "", "the `URL` of the server that a load or copy was sending its rows to")
	}
	command.MarkFlagsMutuallyExclusive("all", "watch")
	s.addManagerFlags(command)
	return command
}

func parseExecution(arg string) (int64, error) {
	id, err := strconv.ParseInt(arg, 10, 64)
	if err != nil || id < 1 {
		return 0, usage("%q is not an execution's id; 'list' shows them", arg)
	}
	return id, nil
}

func (r *restarter) run(args []string) (err error) {
	var id int64
	if len(args) > 0 && !strings.Contains(args[0], "=") {
		if id, err = parseExecution(args[0]); err != nil {
			return err
		}
		args = args[1:]
	}
	if (r.all || r.watch) && (id != 0 || len(args) > 0) || r.maxTakeovers < 1 {
		return usage("--all and --watch take no execution or parameters, and --max-takeovers is at least 1")
	}
	if r.params, err = parseParams(args); err != nil {
		return err
	}
	if err = r.dispatch(id); r.watch && r.stopping.Err() != nil {
		return nil // a signal is how a standby ends, even one that is still connecting
	} else if err != nil && !errors.Is(err, errReported) {
		return r.conclude(cmp.Or(r.job, "restart"), func(o *outcome) (manager.Result, error) {
			o.log = nil // no job was launched
			return manager.Result{}, err
		})
	}
	return err
}

func (r *restarter) dispatch(id int64) (err error) {
	if r.base, err = r.managerConfig(!r.watch); err != nil {
		return err
	}
	r.reports = r.newReader()
	if r.watch {
		return r.standBy()
	}
	if r.repository, err = r.store.ExistingHistory(r.stopping); err != nil {
		return err
	}
	if r.all {
		return r.resumeAll()
	}
	if id == 0 {
		if id, err = r.choose(); err != nil {
			return err
		}
	}
	return r.resume(id)
}

func (r *restarter) resume(id int64) error {
	e, err := r.repository.Execution(r.stopping, id)
	if err != nil {
		return err
	}
	if !r.selects(e) {
		return usage("execution %d is of job %s, not %s", id, e.Name, r.job)
	}
	return r.conclude(e.Name, func(o *outcome) (manager.Result, error) { return r.relaunch(o, e) })
}

// selects reports whether --job lets an execution pass. It may be a kind of job, so
// that a standby goes on covering a load that has been given a name.
func (r *restarter) selects(e history.Execution) bool {
	return r.job == "" || r.job == e.Name || r.job == e.Job
}

// relaunch runs the next execution of e's instance.
func (r *restarter) relaunch(o *outcome, e history.Execution) (manager.Result, error) {
	if isOfJobFile(e) && r.hasJobFiles() {
		return r.relaunchJobFile(o, e)
	}
	config, err := r.configFor(r.reports.Job(e.Job), e)
	if err != nil {
		return notLaunched(e.Job), err
	}
	return r.manage(o, run{config: config, options: launchopts.Options{Standby: r.watch, Repeats: e.Launch.V.Repeats}})
}

// configFor returns what e was launched with, under what this command gives.
func (r *restarter) configFor(job tranche.Job, e history.Execution) (manager.Config, error) {
	base := r.base
	base.Params = secretsOf(job)
	maps.Copy(base.Params, r.params)
	for name, url := range map[string]string{transfer.From: r.from, pipeline.To: r.to} {
		if url != "" && slices.ContainsFunc(job.Params, func(p tranche.Param) bool { return p.Name == name }) {
			base.Params[name] = url
		}
	}
	if r.to != "" && jobs.Is(job) && !connector.IsRemote(e.Launch.V.Params["table"]) {
		return base, usage("execution %d was not launched with --to, and a restart writes where it did", e.ID)
	}
	config, err := restart.Config(r.stopping, base, []tranche.Job{job}, e.ID)
	if err == nil {
		config.Tuning, err = applyTuningFlags(config.Tuning, r.flags)
	}
	return config, err
}

// applyTuningFlags applies the flags that were given, even those that are zero, which
// restart.Config takes for not given.
func applyTuningFlags(stored manager.Tuning, given *pflag.FlagSet) (_ manager.Tuning, err error) {
	var s settings
	flags := s.tuningFlags()
	flags.AddFlagSet(s.servingFlags())
	s.tuning = stored
	flags.VisitAll(func(f *pflag.Flag) {
		if given.Changed(f.Name) {
			err = cmp.Or(err, f.Value.Set(given.Lookup(f.Name).Value.String()))
		}
	})
	return s.tuning, err
}

// candidates returns the unfinished executions of this program's jobs, oldest
// first, but not those that a job file's step resumes. A lease that has not run out yet
// is watched, to see who holds it.
func (r *restarter) candidates() (restartable, running []history.Execution, err error) {
	unfinished, err := r.repository.Executions(r.stopping, history.Filter{Unfinished: true, Without: load.Parent})
	if err != nil {
		return nil, nil, err
	}
	for _, e := range slices.Backward(unfinished) {
		if e.Over() || !r.selects(e) || !r.reports.CanRun(e) {
			continue
		}
		alive := false
		if e.Running() {
			r.log.Info(fmt.Sprintf("execution %d holds its lease; waiting to see whether its manager is dead", e.ID))
			if alive, err = r.repository.Alive(r.stopping, e); err != nil {
				return nil, nil, err
			}
		}
		if alive {
			running = append(running, e)
		} else {
			restartable = append(restartable, e)
		}
	}
	return restartable, running, nil
}

func (r *restarter) choose() (int64, error) {
	restartable, running, err := r.candidates()
	switch {
	case err != nil:
		return 0, err
	case len(restartable) > 1:
		list := "several executions can be restarted; name one, or add --all:"
		for _, e := range restartable {
			cause, _, _ := strings.Cut(e.Message, "\n")
			list += fmt.Sprintf("\n%d  %s  %s  %s", e.ID, e.Name, e.Status, cause)
		}
		return 0, usage("%s", list)
	case len(restartable)+len(running) > 0:
		return append(restartable, running...)[0].ID, nil
	}
	// The launch will say what became of the last one.
	last, err := r.repository.Executions(r.stopping, history.Filter{Name: r.job, Without: load.Parent, Limit: 1})
	if err == nil && len(last) == 0 {
		last, err = r.repository.Executions(r.stopping, history.Filter{Job: r.job, Limit: 1})
	}
	if err != nil || len(last) == 0 {
		return 0, cmp.Or(err, errs.Refuse(errors.New("there is nothing to restart")))
	}
	return last[0].ID, nil
}

// resumeAll goes on after a failure, and returns the first.
func (r *restarter) resumeAll() (first error) {
	restartable, _, err := r.candidates()
	if err != nil {
		return err
	}
	if len(restartable) == 0 {
		r.log.Info("there is nothing to restart")
	}
	for _, e := range restartable {
		if r.stopping.Err() != nil {
			return cmp.Or(first, manager.ErrStopped)
		}
		if reason := r.reports.NeedsOperator(r.stopping, e); reason != "" {
			r.log.Warn(fmt.Sprintf("leaving execution %d to an operator, as %s; see 'status %[1]d'", e.ID, reason))
			continue
		}
		if err := r.resume(e.ID); !errors.Is(err, manager.ErrRunning) && !errors.Is(err, manager.ErrComplete) {
			first = cmp.Or(first, err)
		}
	}
	return first
}
