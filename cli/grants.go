package cli

import (
	"errors"
	"io/fs"

	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/grants"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

// checkGrants comes before anything that a missing privilege could fail, so that all are
// named at once.
func (s *session) checkGrants(l launch, values param.Values) error {
	commands := l.commands
	if jobs.Is(l.job) {
		commands = []grants.Command{{Params: values, Alone: true}}
	}
	if repository, target := s.databases.Sources(); !isServer(repository) && !isServer(target) {
		return nil
	}
	switch err := s.openStore(true); {
	case errors.Is(err, fs.ErrNotExist): // the manager and the steps each check their own
		return nil
	case err != nil:
		return err
	}
	return grants.Check(s.stopping, s.store, commands...)
}

func commandsOf(steps []jobfile.Step, together bool) (commands []grants.Command) {
	for _, step := range steps {
		if step.Kind == jobfile.Load || step.Kind == jobfile.Copy || step.Kind == jobfile.Export {
			commands = append(commands, grants.Command{Params: step.Command.Params, Together: together})
		}
		commands = append(commands, commandsOf(step.Steps, together || step.Kind == jobfile.Atomic)...)
	}
	return commands
}

func isServer(source string) bool {
	address, err := dialects.ParseAddress(source)
	return err == nil && !address.IsFile
}

// grantScript returns the grants that a role needs on Tranche's objects: as the schema
// script makes them, or as the store, if it is open, has them.
func (s *session) grantScript(d sqldb.WritableDialect, role string, parts []migrate.Part) (script string, err error) {
	objects := migrate.Objects(d, parts...)
	if s.store != nil {
		objects, err = migrate.ObjectsIn(s.stopping, s.store.Repository(), parts...)
	}
	if err != nil {
		return "", err
	}
	return d.GrantScript(role, s.databases.MetaSchema, objects)
}
