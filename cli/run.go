package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/manager"
)

func (s *session) runCommand() *cobra.Command {
	run := &cobra.Command{
		Use:     "run JOB [name=value ...]",
		Short:   "Run a job of this program, or resume it",
		Example: s.example("run JOB --help", "run JOB file=customers.csv"),
		Args:    cobra.ArbitraryArgs,
	}
	l, dryRun, choices := &launch{}, false, strings.Join(s.jobNames(), ", ")
	s.addLaunchFlags(run, l)
	if s.hasJobFiles() {
		run.Use, run.Short, run.Long = "run (FILE.yaml | JOB) [name=value ...]", "Run a job file or a job of this program, or resume it", jobFileHelp
		run.Example = s.example("run nightly.yaml day=2026-01-31 --db postgres://localhost/shop", "run nightly.yaml --dry-run", "run JOB --help")
		run.Flags().BoolVar(&dryRun, "dry-run", false, "check a job file, print each step's plan, and write nothing")
		choices += ", and runs job files such as nightly.yaml"
		run.SetHelpFunc(s.describeJobFile)
	}
	run.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return usage("name a job: %s", choices)
		case s.hasJobFiles() && jobfile.IsPath(args[0]):
			return s.runJobFile(args[0], *l, args[1:], dryRun)
		}
		return usage("this program has no job %q; it has %s", args[0], choices)
	}
	for _, job := range s.Jobs {
		run.AddCommand(s.jobCommand(job))
	}
	return run
}

func (s *session) jobCommand(job tranche.Job) *cobra.Command {
	l := &launch{job: job}
	command := &cobra.Command{
		Use:               job.Name + " [name=value ...]",
		Short:             job.Description,
		Long:              strings.TrimSpace(job.Description + "\n\n" + describeParams(job)),
		Example:           s.example(strings.TrimSpace("run " + job.Name + " " + exampleParams(job))),
		ValidArgsFunction: completeParams(job),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if l.params, err = parseParams(args); err != nil {
				return err
			}
			if err := l.qualifyTable(); err != nil {
				return s.refuse(job.Name, err)
			}
			return s.conclude(job.Name, func(o *outcome) (manager.Result, error) { return s.launch(o, *l) })
		},
	}
	if strings.Contains(job.Name, " ") { // cobra names a command by its first word
		command.Use, command.Aliases = strings.ReplaceAll(job.Name, " ", "-")+" [name=value ...]", []string{job.Name}
	}
	s.addLaunchFlags(command, l)
	return command
}

func parseParams(args []string) (map[string]string, error) {
	params := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, usage("%q is not a parameter; write name=value", arg)
		}
		if _, repeated := params[name]; repeated {
			return nil, usage("parameter %s is given twice", name)
		}
		params[name] = value
	}
	return params, nil
}

func describeParams(job tranche.Job) string {
	if len(job.Params) == 0 {
		return ""
	}
	text := &strings.Builder{}
	text.WriteString("Parameters:\n")
	table := tabwriter.NewWriter(text, 0, 0, 3, ' ', 0)
	for _, spec := range graph.Specs(job) {
		notes := []string{map[param.Role]string{
			param.Identifying: "identifying", param.Shaping: "fixed once records are committed",
			param.Tuning: "may change on a restart", param.Secret: "secret; also " + param.EnvName(spec.Name),
		}[spec.Role]}
		if spec.Required {
			notes = append(notes, "required")
		} else if spec.Default != "" && spec.Role != param.Secret {
			notes = append(notes, "default "+spec.Default)
		}
		_, _ = fmt.Fprintf(table, "  %s=%s\t%s\n", spec.Name, strings.ToUpper(spec.Type.String()), strings.TrimSpace(strings.ReplaceAll(spec.Help, "`", "")+" ("+strings.Join(notes, "; ")+")"))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}

func exampleParams(job tranche.Job) string {
	var required []string
	for _, spec := range graph.Specs(job) {
		if spec.Required && spec.Role != param.Secret {
			required = append(required, spec.Name+"="+strings.ToUpper(spec.Type.String()))
		}
	}
	return strings.Join(required, " ")
}
