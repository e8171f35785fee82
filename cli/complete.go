package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// addCompletion teaches shells the flags' values. It opens no database, so that
// the Tab key never waits.
func (s *session) addCompletion(command *cobra.Command) {
	choices := map[string][]string{
		"profile": {profileLocal, profileManager, profileWorker}, "if-complete": {"error", "ok"},
		"log-format": {"text", "json"}, "log-level": {"debug", "info", "warn", "error"},
		"dialect": dialects.WritableNames(), "mode": {"append", "truncate", "upsert", "sync"},
		"status": strings.Fields(strings.ToLower(strings.Join(statuses(), " "))), "job": s.jobNames(),
		"format": formats.Names(),
	}
	if command.Name() == "export" {
		choices["format"] = formats.OutputNames("")
	}
	for name, values := range choices {
		if command.Flags().Lookup(name) != nil || command.PersistentFlags().Lookup(name) != nil {
			_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // a second time is harmless
		}
	}
	if command.ValidArgsFunction == nil && command.Name() != "load" {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range command.Commands() {
		s.addCompletion(child)
	}
}

func (s *session) jobNames() []string {
	names := make([]string, len(s.Jobs))
	for i, job := range s.Jobs {
		names[i] = job.Name
	}
	return names
}

// completeParams offers the parameters that have not been given.
func completeParams(job tranche.Job) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		name, _, hasValue := strings.Cut(typed, "=")
		for _, p := range job.Params {
			used := slices.ContainsFunc(given, func(arg string) bool { return strings.HasPrefix(arg, p.Name+"=") })
			switch {
			case hasValue && p.Name == name && p.Type == tranche.Path:
				return nil, cobra.ShellCompDirectiveDefault
			case !hasValue && !used && p.Role != tranche.Secret && strings.HasPrefix(p.Name, name):
				offers = append(offers, cobra.CompletionWithDesc(p.Name+"=", strings.ReplaceAll(p.Help, "`", "")))
			}
		}
		return offers, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	}
}
