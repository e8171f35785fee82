package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

func (s *session) schemaCommand() *cobra.Command {
	var dialect, role string
	var pending, jobFile bool
	choices := strings.Join(dialects.WritableNames(), " or ")
	command := &cobra.Command{
		Use:     "schema",
		Short:   "Print the SQL that creates the job tables and the ledger",
		Example: s.example("schema --meta-schema batch --role etl | psql shop", "schema --pending --db postgres://localhost/shop"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if jobFile {
				return printJSON(s, s.vocabulary().Schema())
			}
			parts := []migrate.Part{migrate.Spring, migrate.Repository, migrate.Ledger}
			state := migrate.State{}
			d, known := dialects.Named[sqldb.WritableDialect](dialect)
			if !known {
				return usage("--dialect is %s, not %q", choices, dialect)
			}
			if pending {
				err := s.openStore(true)
				if err == nil {
					d = s.store.Repository().Dialect
					state, err = migrate.Inspect(s.stopping, s.store.Repository(), parts...)
				}
				if err != nil {
					return err
				}
			}
			var grants string
			if command.Flags().Changed("role") {
				var err error
				if grants, err = s.grantScript(d, role, parts); err != nil {
					return err
				}
			}
			return s.printScript(d, state.Pending(d, parts...), grants)
		},
	}
	command.Flags().StringVar(&dialect, "dialect", "postgres", "the `kind` of database: "+choices)
	command.Flags().BoolVar(&pending, "pending", false, "print only what --db lacks, as after an upgrade or beside Spring Batch's tables")
	command.Flags().StringVar(&role, "role", "", "also grant the role of exactly this `name` what it needs of those tables to run jobs")
	if s.hasJobFiles() {
		command.Flags().BoolVar(&jobFile, "job-file", false, "print instead a JSON Schema of job files, for editors")
	}
	return command
}

func (s *session) printScript(d sqldb.WritableDialect, script, grants string) error {
	var schema string
	if d.HasSchemas() {
		schema = s.databases.MetaSchema
	}
	if script = sqldb.Meta(schema, script); script != "" && schema != "" {
		script = "CREATE SCHEMA IF NOT EXISTS " + sqldb.Quote(schema) + ";\n\n" + script
	}
	if script != "" && grants != "" {
		script += "\n"
	}
	if script += grants; script != "" {
		script = "BEGIN;\n\n" + script + "\nCOMMIT;\n"
	}
	if s.json {
		return printJSON(s, map[string]string{"dialect": d.Name(), "sql": script})
	}
	_, err := fmt.Fprint(s.Stdout, script)
	return err
}

func (s *session) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "migrate",
		Short:   "Create or upgrade the job tables and the ledger",
		Example: s.example("migrate --db postgres://owner@localhost/shop"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := s.openStore(false); err != nil {
				return err
			}
			if _, err := s.store.History(s.stopping); err != nil {
				return err
			}
			if _, err := s.store.Ledger(s.stopping); err != nil {
				return err
			}
			repository, ledger := s.store.Repository().Location, s.store.Target().Location
			if s.json {
				return printJSON(s, map[string]string{"repository": repository, "ledger": ledger})
			}
			_, err := fmt.Fprintf(s.Stdout, "The job tables in %s and the ledger in %s are up to date.\n", term.Printable(repository), term.Printable(ledger))
			return err
		},
	}
}
