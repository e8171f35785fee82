package jobfile

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/store/history"
)

// A Kind is the key that says what a step does.
type Kind string

// The kinds of steps. The last three are blocks, which hold others.
const (
	Load     Kind = "load"
	Copy     Kind = "copy"
	Export   Kind = "export"
	SQL      Kind = "sql"
	Atomic   Kind = "atomic"
	Parallel Kind = "parallel"
	Sequence Kind = "steps"
)

var (
	commands = []Kind{Load, Copy, Export, SQL}
	// kinds ends with Atomic, as that is also a flag of commands.
	kinds = append(slices.Clone(commands), Parallel, Sequence, Atomic)
)

// A Vocabulary is what the program lets a file say.
type Vocabulary struct {
	// Commands has one for each kind but Parallel and Sequence.
	Commands map[Kind]Command
	// RunFlags are those of the whole run, which no step has.
	RunFlags *pflag.FlagSet
	// JobNames are those that a file's job cannot have.
	JobNames []string
}

// A Command is what a kind of step runs.
type Command struct {
	// Job has the parameters that its flags stand for. That of SQL or Atomic has no steps.
	Job tranche.Job
	// Flags declares its flags anew, and returns a function that collects those that are
	// set. One that only the step's kind stands for, such as a load's file, is hidden.
	Flags func(*pflag.FlagSet) func() Settings
}

// Settings are what a step's keys amount to.
type Settings struct {
	Params map[string]string
	Tuning history.Tuning
}

func (v Vocabulary) newFlags(k Kind) (*pflag.FlagSet, func() Settings) {
	flags := pflag.NewFlagSet(string(k), pflag.ContinueOnError)
	return flags, v.Commands[k].Flags(flags)
}

// keys returns those that a step of any of the kinds may have, beside its kind and name.
func (v Vocabulary) keys(kinds ...Kind) (keys []string) {
	for _, k := range kinds {
		flags, _ := v.newFlags(k)
		flags.VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !slices.Contains(keys, f.Name) {
				keys = append(keys, f.Name)
			}
		})
	}
	return keys
}

func (v Vocabulary) param(k Kind, name string) (tranche.Param, bool) {
	return findParam(v.Commands[k].Job.Params, name)
}

// isCommaList reports whether a flag takes several values in one word, as a,b.
func isCommaList(key string) bool {
	return slices.Contains([]string{"key", "order-key", "columns", "widths"}, key)
}

// takesPairs reports whether a flag's values are NAME=VALUE.
func takesPairs(key string) bool { return key == "set" || key == "rename" }
