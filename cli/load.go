package cli

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/builtin/load"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/verdict"
)

func (s *session) loadCommand(job tranche.Job) *cobra.Command {
	command := &cobra.Command{
		Use:     "load FILE...",
		Short:   "Load files into a table",
		Example: s.example("load customers.csv --db postgres://localhost/shop"),
		Args:    cobra.MinimumNArgs(1),
	}
	l := &launch{job: job, preflight: s.preflightLoad}
	given := paramFlags{repeatable: load.Repeatable, except: []string{"file"}}.add(command.Flags(), job)
	s.addLaunchFlags(command, l)
	command.RunE = func(_ *cobra.Command, files []string) (err error) {
		l.params = given()
		l.params["file"] = strings.Join(files, "\n")
		if l.params["table"] == "" {
			if l.params["table"], err = load.DefaultTable(l.params["file"]); err != nil {
				return verdict.Usage(err)
			}
		}
		// Standard input is new each time, unless a run id says otherwise.
		l.again = l.again || slices.Contains(files, "-") && l.runID == ""
		return s.launch(*l)
	}
	return command
}

func (s *session) preflightLoad(values param.Values) error {
	_, target := s.databases.Sources()
	db, err := database.Open(s.stopping, target, database.Options{MustExist: true})
	if err == nil {
		defer db.Close() //nolint:errcheck // it was only read
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return verdict.Refuse(load.Preflight(s.stopping, values, db))
}
