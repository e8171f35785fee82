package jobfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// This file makes a step's settings into a command, and finds what the command would
// refuse without looking at any file or database.

func (r resolver) bind(s *Step, settings Settings) (err error) {
	if err := settings.Tuning.Validate(); err != nil {
		return err
	}
	s.Command = tableset.Command{Name: s.Origin.Name, Job: r.vocabulary.Commands[s.Kind].Job, Tuning: settings.Tuning}
	if s.Kind != SQL && s.Kind != Atomic {
		if err := r.complete(s, settings.Params); err != nil {
			return err
		}
	}
	if s.Command.Params, err = param.Bind(graph.Specs(s.Command.Job), settings.Params); err != nil {
		return err
	}
	switch s.Kind {
	case SQL:
		return script.Vet(s.SQL(), s.Args)
	case Atomic:
		return s.around().Vet()
	default:
		return checkCommand(s.Command)
	}
}

// complete adds the parameters that a command works out for itself.
func (r resolver) complete(s *Step, params map[string]string) (err error) {
	if location.NamesStdin(params["file"]) {
		return errors.New("a job cannot read standard input, as a restart could not; save it to a file")
	}
	if params["out"] == transfer.Stdout {
		return errors.New("--out: the output needs a file's path, as a restart could not take back what a job has printed")
	}
	if s.Kind != Export && params["table"] == "" {
		if params["table"], err = defaultTable(params); err != nil {
			return err
		}
	}
	if err := pipeline.QualifyTable(params); err != nil {
		return err
	}
	if from := params[transfer.From]; from != "" {
		address, err := dialects.ParseAddress(from)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		params[transfer.Location] = address.Location
	}
	if params["mode"] == "truncate" {
		params[checks.RefuseEmpty] = "true"
	}
	if args := r.bindings(params[checks.Before], params[checks.After], params[checks.Check]); len(args) > 0 {
		params[checks.SQLArgs] = args.String()
	}
	if args := r.bindings(params["query"]); len(args) > 0 {
		params[transfer.QueryArgs] = args.String()
	}
	return nil
}

// defaultTable goes by names alone, as an earlier step may make the file.
func defaultTable(params map[string]string) (string, error) {
	source, files := params["from-table"], params["file"]
	base := location.Base(files)
	stem, _ := location.Stem(base)
	switch {
	case row.Snake(stem) != "" && !strings.ContainsAny(base, "*?[") && !strings.Contains(files, "\n"):
		return row.Snake(stem), nil
	case source == "" || params[transfer.From] == "" || strings.Contains(source, `"`):
		return "", errors.New(`the step needs the key "table", to say where the rows go`)
	case strings.Contains(source, "*"):
		return "{name}", nil
	}
	return source[strings.LastIndex(source, ".")+1:], nil
}

func checkCommand(c tableset.Command) error {
	var err error
	switch params := c.Params.Storable(); {
	case tableset.IsPattern(c.Params):
		err = c.CheckPattern()
	case strings.Contains(params["from-table"], "*") && !strings.Contains(params["from-table"], `"`):
		err = fmt.Errorf("--from-table %s stands for several tables, so put {name} in the table or file to write", params["from-table"])
	case params["table"] != "" && !connector.IsRemote(params["table"]):
		_, err = sqldb.SplitTableName(params["table"])
	}
	if err == nil {
		_, err = graph.Build(c.Job, c.Params)
	}
	return err
}

// checkMembers refuses the steps that an atomic block cannot publish together.
func checkMembers(members []Step, written []step) error {
	lines := map[string]int{}
	for i, s := range members {
		if e, _ := written[i].get(load.NewFiles); s.LoadsNewFiles() {
			return e.mistakef("loads each file by itself, so it cannot be in an atomic block; move the step out")
		}
		table := s.Command.Destination()
		if connector.IsRemote(table) {
			return mistakef(s.Line, "a step with \"to\" writes outside the target's transactions, so it cannot be in an atomic block; move it out")
		}
		if first, taken := lines[table]; taken && !tableset.HasPlaceholder(table) {
			return mistakef(s.Line, "this step and that on line %d both write table %s in one transaction; make one step of them", first, table)
		}
		lines[table] = s.Line
	}
	return nil
}

// checkBranches refuses branches of which one would replace what another writes, as
// chance would decide what is left.
func checkBranches(branches []Step) error {
	var others []Step
	for _, branch := range branches {
		own := slices.Collect(All([]Step{branch}))
		for _, s := range own {
			if i := slices.IndexFunc(others, s.competesWith); i >= 0 {
				return mistakef(s.Line, "this step and that on line %d write %s side by side, and one would replace the other's rows; run them one after the other",
					others[i].Line, s.Command.Destination())
			}
		}
		others = append(others, own...)
	}
	return nil
}

func (s Step) competesWith(other Step) bool {
	mine, theirs := s.Command.Destination(), other.Command.Destination()
	switch {
	case mine == "" || tableset.HasPlaceholder(mine):
		return false
	case s.Kind == Export || other.Kind == Export:
		return mine == theirs
	}
	replaces := func(s Step) bool {
		return slices.Contains([]string{"truncate", "sync"}, s.Command.Params.String("mode"))
	}
	return strings.EqualFold(mine, theirs) && (replaces(s) || replaces(other))
}

// SQL is the script of a step of that kind.
func (s Step) SQL() string { return s.Command.Params.String(string(SQL)) }

// around is the SQL of an atomic block.
func (s Step) around() checks.Options {
	p := s.Command.Params
	return checks.Options{Before: p.String(checks.Before), After: p.String(checks.After), Check: p.String(checks.Check), Args: s.Args}
}

// LoadsNewFiles reports whether the step is a load with --new-files.
func (s Step) LoadsNewFiles() bool { return s.Kind == Load && s.Command.Params.Bool(load.NewFiles) }

// AreRepeatable reports whether running the steps once more, when they are done, would do no harm.
func AreRepeatable(steps []Step) bool {
	return !slices.ContainsFunc(steps, func(s Step) bool {
		params := s.Command.Params.Storable()
		runsSQL := params[string(SQL)]+params[checks.Before]+params[checks.After] != ""
		return runsSQL || s.Kind == Copy && params["mode"] == "append" || !AreRepeatable(s.Steps)
	})
}
