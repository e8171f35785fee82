package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs"
)

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   s.Name,
		Short: "Batch jobs that can be killed at any moment and run again",
		Long: "Runs batch jobs in chunks. Kill anything, run the same command again, and every record is\n" +
			"accounted for exactly once.",
		Example:       s.example("status", "run --help", "--profile worker --nats nats://localhost:4222 --db postgres://localhost/shop"),
		Version:       s.Version,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if err := s.resolve(command.Flags()); err != nil {
				return err
			}
			if err := command.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := command.ValidateFlagGroups(); err != nil {
				return err
			}
			s.parsed = true
			s.openLog(command.Flags())
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if s.profile != profileWorker {
				if command.SetOut(s.Stderr); s.logFormat == "text" {
					_ = command.Help() // the usage error below matters more
				}
				return usage("name a command, or serve jobs with --profile worker")
			}
			return s.serve()
		},
	}
	root.SetOut(s.Stdout)
	root.SetErr(s.Stderr)
	root.PersistentFlags().AddFlagSet(s.connectionFlags())
	root.PersistentFlags().AddFlagSet(s.outputFlags())
	root.Flags().AddFlagSet(s.servingFlags())
	// A worker takes its tuning from each job's manager, but may share a script with it.
	s.tuningFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = true; root.Flags().AddFlag(f) })

	if job, ok := s.builtinJob("load"); ok {
		root.AddCommand(s.loadCommand(job), s.filesCommand())
	}
	if job, ok := s.builtinJob("copy"); ok {
		root.AddCommand(s.copyCommand(job))
	}
	if job, ok := s.builtinJob("export"); ok {
		root.AddCommand(s.exportCommand(job))
	}
	root.AddCommand(s.runCommand(), s.restartCommand(), s.stopCommand(), s.abandonCommand(), s.pruneCommand())
	root.AddCommand(s.listCommand(), s.statusCommand(), s.rejectsCommand(), s.workersCommand(), s.sqlCommand(), s.uiCommand())
	root.AddCommand(s.brokerCommand(), s.schemaCommand(), s.migrateCommand(), s.versionCommand())
	s.addHelp(root)
	s.addCompletion(root)
	return root
}

// example formats command lines for a help text.
func (s *session) example(lines ...string) string {
	prefix := "  " + s.Name + " "
	return prefix + strings.Join(lines, "\n"+prefix)
}

func (s *session) builtinJob(name string) (tranche.Job, bool) {
	for _, job := range s.Jobs {
		if job.Name == name && jobs.Is(job) {
			return job, true
		}
	}
	return tranche.Job{}, false
}

func (s *session) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: s.example("version --json"), Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if s.json {
				return printJSON(s, map[string]string{"version": s.Version})
			}
			_, err := fmt.Fprintln(s.Stdout, s.Name, s.Version)
			return err
		},
	}
}
