package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

const transferHelp = "Rows are read a page at a time in the order of a key that is unique and never NULL, or with no key in one pass.\n" +
	"The same command resumes an unfinished run, and otherwise starts a new one."

func (s *session) copyCommand(job tranche.Job) *cobra.Command {
	return s.transferCommand(job, s.preflightTransfer, &cobra.Command{
		Use: "copy (--from-table T | --query SQL) --table T",
		Example: s.example(
			"copy --from postgres://localhost/crm --from-table customers --table customers --db postgres://localhost/shop",
			"copy --from shop.db --query 'SELECT id, total FROM orders WHERE paid' --order-key id --table paid --mode upsert --key id",
			"copy --from postgres://localhost/crm --from-table orders --table orders --mode upsert --since-column updated_at --overlap 5m",
			"copy --from postgres://localhost/crm --from-table 'public.*' --table '{name}' --mode truncate --with-keys"),
	})
}

func (s *session) exportCommand(job tranche.Job) *cobra.Command {
	return s.transferCommand(job, s.preflightExport, &cobra.Command{
		Use: "export (--from-table T | --query SQL) --out FILE",
		Example: s.example(
			"export --from-table customers --out customers.csv.gz --db postgres://localhost/shop",
			"export --query 'SELECT * FROM orders WHERE paid' --order-key id --out orders.jsonl",
			"export --from-table prices --out - --delimiter ';' --decimal , --bom",
			"export --from-table 'public.*' --out 'out/{name}.csv'"),
	})
}

func (s *session) transferCommand(job tranche.Job, preflight func(param.Values) error, command *cobra.Command) *cobra.Command {
	command.Short, command.Long, command.Args = job.Description, job.Description+".\n\n"+transferHelp, cobra.NoArgs
	l := &launch{job: job, preflight: s.forEachTable(job, preflight)}
	given := addParamFlags(command.Flags(), job)
	s.addLaunchFlags(command, l)
	command.RunE = func(*cobra.Command, []string) error {
		if l.params = given(); l.params["out"] == transfer.Stdout {
			if s.reserveStdout(); l.runID != "" {
				return s.refuse(l.jobName(), usage("every run prints all the rows, so --out - has no use for --run-id; leave that out, or export to a file"))
			}
		}
		if from := cmp.Or(l.params[transfer.From], secretsOf(job)[transfer.From]); from != "" {
			address, err := dialects.ParseAddress(from)
			if err != nil {
				return s.refuse(l.jobName(), err)
			}
			l.params[transfer.From], l.params[transfer.Location] = from, address.Location
		}
		if err := l.qualifyTable(); err != nil {
			return s.refuse(l.jobName(), err)
		}
		// A table is new each time, unless a run id says otherwise.
		l.recurring = l.runID == ""
		return s.concludeBuiltIn(*l, s.launch)
	}
	return command
}

func (s *session) preflightTransfer(values param.Values) error {
	if err := transfer.PreflightRemote(s.stopping, tranche.Params(values)); err != nil {
		return err
	}
	_, target := s.databases.Sources()
	var open *sqldb.DB
	if s.store != nil {
		open = s.store.Target()
	}
	return sqldb.RefuseUnlessTransient(transfer.Preflight(s.stopping, tranche.Params(values), target, open))
}

func (s *session) preflightExport(values param.Values) error {
	if err := s.checkOutput(values); err != nil {
		return err
	}
	return s.preflightTransfer(values)
}

func (s *session) checkOutput(values param.Values) error {
	repository, target := s.databases.Sources()
	for _, source := range []string{repository, target, values.String(transfer.From)} {
		if isDatabaseFile(values.String("out"), source) {
			return errs.Refuse(fmt.Errorf("the export would replace the database %s; give --out another name", source))
		}
	}
	return nil
}

// isDatabaseFile reports whether path is the SQLite database at source, which
// need not exist yet.
func isDatabaseFile(path, source string) bool {
	address, err := dialects.ParseAddress(source)
	if err != nil || !address.IsFile {
		return false
	}
	file, _ := os.Stat(path) // a missing file is the same as no other
	db, _ := os.Stat(address.Location)
	return path == address.Location || os.SameFile(file, db)
}
