package cli

import (
	"errors"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/sqlquery"
)

func (s *session) sqlCommand() *cobra.Command {
	var asCSV bool
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run a read-only query on --db",
		Long: "Runs one query on --db, and prints a table, CSV or JSON. A statement that would write is refused.\n" +
			"The tables in --meta-schema can be named without it.",
		Example: s.example("sql 'SELECT status, count(*) FROM batch_job_execution GROUP BY 1'", "sql --csv 'SELECT * FROM customers'"),
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			printer := sqlquery.Table(s.Stdout)
			switch {
			case timeout <= 0:
				return usage("--timeout must be more than 0")
			case asCSV && s.json:
				return usage("give either --csv or --json (which TRANCHE_JSON also sets)")
			case asCSV:
				printer = sqlquery.CSV(s.Stdout)
			case s.json:
				printer = sqlquery.JSON(s.Stdout)
			}
			repository, _ := s.databases.Sources()
			err := sqlquery.Query{DB: repository, MetaSchema: s.databases.MetaSchema, SQL: args[0], Timeout: timeout}.Run(s.stopping, printer)
			if errors.Is(err, fs.ErrNotExist) && s.databases.DB+s.databases.Target == "" {
				return usage("this folder has no %s; name the database with --db", repository)
			}
			return err
		},
	}
	command.Flags().BoolVar(&asCSV, "csv", false, "print CSV")
	command.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long the query and its printing may take")
	return command
}
