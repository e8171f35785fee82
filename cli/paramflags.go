package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/pipeline"
)

// addParamFlags offers a built-in job's parameters as flags, except those that the command
// takes as arguments. It returns a function that collects those given.
func addParamFlags(flags *pflag.FlagSet, job tranche.Job, arguments ...string) (given func() map[string]string) {
	lists := map[string]*[]string{}
	var names []string
	for _, declared := range job.Params {
		name := declared.Name
		switch {
		case jobs.IsDerived(name) || slices.Contains(arguments, name):
			continue
		case declared.Type == tranche.Bool:
			flags.Bool(name, false, declared.Help)
		case declared.Type == tranche.Int:
			flags.Int64(name, 0, declared.Help)
		case isScript(name) || pipeline.Repeatable(name) || name == "file":
			lists[name] = flags.StringArray(name, nil, declared.Help)
		default:
			flags.String(name, declared.Default, declared.Help)
		}
		names = append(names, name)
	}
	return func() map[string]string {
		params := map[string]string{}
		for _, name := range names {
			switch {
			case !flags.Changed(name):
			case isScript(name):
				params[name] = checks.JoinSQL(*lists[name])
			case lists[name] != nil:
				params[name] = strings.Join(*lists[name], "\n")
			default:
				params[name] = flags.Lookup(name).Value.String()
			}
		}
		return params
	}
}

// isScript reports whether a parameter holds statements, as that of a job file's sql step does.
func isScript(param string) bool { return checks.IsSQL(param) || param == string(jobfile.SQL) }
