package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

const jobFileHelp = `Runs a job file, or a job of this program. If it fails or is killed, run it again: it passes
over the steps that are done.

A job file is YAML. Each of its steps is a load, copy, export or sql, whose keys are that
command's flags. 'schema --job-file' describes it to an editor.`

// describeJobFile is the help of the run command, which for a job file is that file's own.
func (s *session) describeJobFile(command *cobra.Command, args []string) {
	if path := command.Flags().Arg(0); path != "" && jobfile.IsPath(path) {
		if file, err := jobfile.Read(path, s.vocabulary()); err == nil {
			command.Long = strings.TrimSpace(file.Description + "\n\n" + describeParams(tranche.Job{Params: file.Params}))
		}
	}
	command.Root().HelpFunc()(command, args)
}

// runJobFile is the run command for a job that is written in YAML.
func (s *session) runJobFile(path string, l launch, args []string, dryRun bool) error {
	file, err := jobfile.Read(path, s.vocabulary())
	given, argsErr := parseParams(args)
	repeats := l.again || l.runID != ""
	l.job = s.jobOf(file, s.nameOr(file.Name), repeats, &s.tuning)
	l.params = secretsOf(l.job)
	maps.Copy(l.params, given)
	address, notifyErr := file.Notify(l.params)
	s.notifyURL = cmp.Or(s.notifyURL, address)

	var steps []jobfile.Step
	if err = cmp.Or(err, argsErr, notifyErr, checkDeclared(file, given)); err == nil {
		l.params[jobs.FilePath] = path
		steps, err = s.resolveSteps(file, l.job, l.params)
	}
	switch {
	case dryRun && err == nil:
		return s.showPlan(file, steps)
	case dryRun:
		return err
	case err != nil:
		return s.refuse(file.Name, err)
	}
	l.commands = commandsOf(steps, false)
	l.preflight = func(values param.Values) error { return s.checkOwnInstance(file, l.runID, values) }
	return s.conclude(file.Name, func(o *outcome) (manager.Result, error) {
		config, err := startUp(s, func() (manager.Config, error) { return s.configure(l) })
		if err != nil {
			return notLaunched(o.job), err
		}
		options := jobFileOptions(file, steps, l.runID)
		options.Recurring, options.Repeats = file.IsRecurring() && l.runID == "", repeats
		return s.manage(o, run{config: config, options: options})
	})
}

// whomToTell returns a file's job and notify URL, as far as they can be read.
func (s *session) whomToTell(path string, args []string) (job, address string) {
	file, _ := jobfile.Read(path, s.vocabulary()) // the command has another mistake to report
	params := secretsOf(tranche.Job{Params: file.Params})
	given, _ := parseParams(args)
	maps.Copy(params, given)
	address, _ = file.Notify(params)
	return file.Name, address
}

// jobOf returns a file's job, which runs under name. Its steps read the launch's tuning when they start.
func (s *session) jobOf(file *jobfile.File, name string, repeats bool, tuning *manager.Tuning) tranche.Job {
	return file.Job(jobfile.Launch{Repeats: repeats, NewFiles: func(c tableset.Command) graph.LaunchFunc {
		return func(ctx context.Context, stepID string) (tally.Counts, error) {
			l := launch{job: c.Job, params: c.Params.Storable(), name: sqldb.Text(name+"/"+c.Name, longestName)}
			maps.Copy(l.params, c.Params.WithRole(param.Secret))
			return s.loadNewFilesFor(ctx, l, manager.Tuning(history.Tuning(*tuning).Or(c.Tuning)), stepID)
		}
	}})
}

func jobFileOptions(file *jobfile.File, steps []jobfile.Step, runID string) launchopts.Options {
	return launchopts.Options{Refinable: pipeline.Refinable, ReportsResult: file.IsRecurring() && runID == "" && !jobfile.AreRepeatable(steps)}
}

// checkDeclared leaves Tranche's own parameters out of what a user may give, and is told of.
func checkDeclared(file *jobfile.File, given map[string]string) error {
	specs := graph.Specs(tranche.Job{Params: file.Params})
	for i := range specs {
		specs[i].Required = false
	}
	_, err := param.Bind(specs, given)
	return err
}

// resolveSteps finds the mistakes that show once the parameters have values.
func (s *session) resolveSteps(file *jobfile.File, job tranche.Job, params map[string]string) ([]jobfile.Step, error) {
	values, err := param.Bind(graph.Specs(job), params)
	if err != nil {
		return nil, err
	}
	steps, err := file.Resolve(values)
	for step := range jobfile.All(steps) {
		if step.Kind == jobfile.Export {
			err = cmp.Or(err, s.checkOutput(step.Command.Params))
		}
	}
	return steps, err
}

// checkOwnInstance keeps a new name from hiding the file's unfinished instance, whose steps
// would all run again, and a name in common from passing another file's steps off as done.
func (s *session) checkOwnInstance(file *jobfile.File, runID string, values param.Values) error {
	err := s.openStore(true)
	var repository history.History
	if err == nil {
		repository, err = s.store.ExistingHistory(s.stopping)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	unfinished, err := repository.Executions(s.stopping, history.Filter{Unfinished: true})
	for _, e := range unfinished {
		path, theirs := values.String(jobs.FilePath), e.Launch.V.Params[jobs.FilePath]
		switch {
		case e.Over() || !isOfJobFile(e):
		case e.Job != file.Name && theirs == path:
			return renamed(file, e)
		case e.Job == file.Name && e.Launch.V.RunID == runID && param.CheckIdentifying(values, e.Launch.V.Params) == nil && areTwoFiles(path, theirs):
			return errs.Refuse(fmt.Errorf("the unfinished execution %d of job %q is of another file, %s. If this is another job, give it its own \"name\"; if it is the same, go on with 'restart %[1]d %[4]s'",
				e.ID, e.Job, theirs, shell.Word(jobs.FilePath+"="+path)))
		}
	}
	return err
}

// areTwoFiles is false for a file that has moved.
func areTwoFiles(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && !os.SameFile(one, other)
}

func renamed(file *jobfile.File, e history.Execution) error {
	return errs.Refuse(fmt.Errorf("%s names its job %q, but the unfinished execution %d is of job %q; finish that under its old name, or give it up with 'abandon %[3]d'",
		file.Path, file.Name, e.ID, e.Job))
}

func isOfJobFile(e history.Execution) bool { return e.Launch.V.Version == jobs.FileVersion }

// relaunchJobFile runs the next execution of a job file's instance, as the file now is.
func (r *restarter) relaunchJobFile(o *outcome, e history.Execution) (manager.Result, error) {
	path := cmp.Or(r.params[jobs.FilePath], e.Launch.V.Params[jobs.FilePath])
	if _, err := os.Stat(path); err != nil {
		return notLaunched(o.job), errs.Refuse(fmt.Errorf("cannot read the job file: %w; say where it is now, as in: restart %d %s", err, e.ID, shell.Word(jobs.FilePath+"=PATH")))
	}
	file, err := jobfile.Read(path, r.vocabulary())
	if err == nil && file.Name != e.Job {
		err = renamed(file, e)
	}
	if err != nil {
		return notLaunched(o.job), err
	}
	var config manager.Config
	if config, err = r.configFor(r.jobOf(file, e.Name, e.Launch.V.Repeats, &config.Tuning), e); err != nil {
		return notLaunched(o.job), err
	}
	if o.notifyURL, err = file.Notify(config.Params); err != nil {
		return notLaunched(o.job), err
	}
	steps, err := r.resolveSteps(file, config.Job, config.Params)
	if err != nil {
		return notLaunched(o.job), err
	}
	options := jobFileOptions(file, steps, config.RunID)
	options.Standby, options.Repeats = r.watch, e.Launch.V.Repeats
	return r.manage(o, run{config: config, options: options})
}
