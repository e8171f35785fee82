package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/store/history"
)

// hasJobFiles reports whether the program has the commands that a job file is made of.
func (s *session) hasJobFiles() bool {
	_, has := s.builtinJob("load")
	return has
}

// vocabulary makes a job file's keys of the commands' flags.
func (s *session) vocabulary() jobfile.Vocabulary {
	builtin := func(name, argument string) jobfile.Command {
		job, _ := s.builtinJob(name)
		return stepCommand(job, argument, func(flag string) bool { return flag != "lease" && flag != "if-complete" })
	}
	sql := tranche.Job{Params: []tranche.Param{{Name: "sql", Required: true, Role: tranche.Shaping, Help: "statements to run in one transaction"}}}
	around := tranche.Job{Params: slices.DeleteFunc(checks.Params(), func(p tranche.Param) bool { return !checks.IsSQL(p.Name) })}
	return jobfile.Vocabulary{
		Commands: map[jobfile.Kind]jobfile.Command{
			jobfile.Load: builtin("load", "file"), jobfile.Copy: builtin("copy", ""), jobfile.Export: builtin("export", "out"),
			jobfile.SQL:    stepCommand(sql, "sql", func(flag string) bool { return flag == "task-timeout" || flag == "stall-timeout" }),
			jobfile.Atomic: stepCommand(around, "", func(string) bool { return false }),
		},
		RunFlags: runFlags(), JobNames: s.jobNames(),
	}
}

// stepCommand offers a job's parameters, and some tuning flags, as keys. The step's
// kind stands for the parameter named argument.
func stepCommand(job tranche.Job, argument string, isTuning func(flag string) bool) jobfile.Command {
	return jobfile.Command{Job: job, Flags: func(flags *pflag.FlagSet) func() jobfile.Settings {
		given := addParamFlags(flags, job)
		if flag := flags.Lookup(argument); flag != nil {
			flag.Hidden = true
		}
		var own settings
		own.tuningFlags().VisitAll(func(flag *pflag.Flag) {
			if isTuning(flag.Name) {
				flags.AddFlag(flag)
			}
		})
		return func() jobfile.Settings {
			own.keepZeroRetries(flags)
			return jobfile.Settings{Params: given(), Tuning: history.Tuning(own.tuning)}
		}
	}}
}

// runFlags are those of the run command that no step has.
func runFlags() *pflag.FlagSet {
	var unused session
	command := new(cobra.Command)
	unused.addLaunchFlags(command, new(launch))
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.AddFlagSet(unused.connectionFlags())
	flags.AddFlagSet(unused.outputFlags())
	flags.Bool("dry-run", false, "")
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "lease" || flag.Name == "if-complete" || unused.tuningFlags().Lookup(flag.Name) == nil {
			flags.AddFlag(flag)
		}
	})
	return flags
}
