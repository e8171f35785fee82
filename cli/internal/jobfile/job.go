package jobfile

import (
	"context"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Launch is what one run of the program adds to a file.
type Launch struct {
	// Repeats lets a load append files that are in the table already.
	Repeats bool
	// NewFiles runs a load with --new-files, each of whose files is an instance.
	NewFiles func(tableset.Command) graph.LaunchFunc
}

// Job returns the file as a job.
func (f *File) Job(l Launch) tranche.Job {
	return tranche.Job{
		Name: f.Name, Description: f.Description, Version: jobs.FileVersion,
		Params: append(slices.Clone(f.Params),
			tranche.Param{Name: jobs.FilePath, Type: tranche.Path, Role: tranche.Tuning, Help: "where a restart finds the job file"},
			tranche.Param{Name: jobs.Target, Help: "the database written to"}),
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			steps, err := f.Resolve(param.Values(p))
			return l.composeAll(steps), err
		},
	}
}

// IsRecurring reports whether nothing tells one run of the job from the next.
func (f *File) IsRecurring() bool {
	return !slices.ContainsFunc(f.Params, func(p tranche.Param) bool { return p.Role == tranche.Identifying })
}

func (l Launch) composeAll(steps []Step) (composed []tranche.Step) {
	for _, s := range steps {
		composed = append(composed, l.compose(s))
	}
	return composed
}

func (l Launch) compose(s Step) tranche.Step {
	entry, command := graph.Entry{Origin: s.Origin, Tuning: s.Command.Tuning}, l.commandOf(s)
	switch {
	case s.Kind == Sequence:
		return tranche.Sequence(l.composeAll(s.Steps))
	case s.Kind == Parallel:
		return tranche.Parallel(l.composeAll(s.Steps))
	case s.Kind == Atomic:
		members := make([]tableset.Command, len(s.Steps))
		for i, member := range s.Steps {
			members[i] = l.commandOf(member)
		}
		entry.Of = tableset.Together(members, s.around())
	case s.Kind == SQL:
		entry.Of = tranche.TaskStep{Name: command.Name, Run: s.runSQL}
	case s.LoadsNewFiles():
		entry.Of = graph.Launcher{Name: command.Name, Run: l.NewFiles(command)}
	case tableset.IsPattern(command.Params):
		entry.Of = tableset.Together([]tableset.Command{command}, checks.Options{})
	case s.Kind == Load:
		files := &load.Launch{Repeats: l.Repeats, EarlierSQL: command.EarlierSQL}
		entry.Of = graph.Command{Name: command.Name, Job: files.Job(command.Job), Params: command.Params, Needless: files.AlreadyIn(command.Params)}
	default:
		entry.Of = graph.Command{Name: command.Name, Job: command.Job, Params: command.Params}
	}
	return entry
}

func (l Launch) commandOf(s Step) tableset.Command {
	s.Command.Repeats = l.Repeats
	return s.Command
}

func (s Step) runSQL(ctx context.Context, within *sqlx.Tx) error {
	tx, err := sqldb.TxOf(within)
	if err != nil {
		return err
	}
	return script.Run(ctx, tx, s.SQL(), s.Args)
}
