package cli

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs/dropfolder"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

const filesHelp = `Lists the files that are in the tables, which is what load --new-files goes by. They are in the
ledger, so give the load's --target. The flags change a table's list, and never its rows.`

// fileList is the files command at work.
type fileList struct {
	*session
	table                                         string
	execution                                     int64
	forget, forgetLastRecord, keep, always, adopt bool
}

func (s *session) filesCommand() *cobra.Command {
	f := &fileList{session: s}
	command := &cobra.Command{
		Use: "files [--table T] [FILE...]", Short: "List the files that are in a table, or change that list", Long: filesHelp,
		Example: s.example("files --table orders", "files --table orders --forget incoming/monday.csv", "files --table orders --adopt 'incoming/2025-*.csv'"),
		RunE:    func(_ *cobra.Command, files []string) error { return f.run(files) },
	}
	flags := command.Flags()
	flags.StringVar(&f.table, "table", "", "only the files of the table with this `name`")
	flags.BoolVar(&f.forget, "forget", false, "make the files new again, or with none named, all of the table's")
	flags.Int64Var(&f.execution, "execution", 0, "with --forget, only what the execution with this `id` loaded, where a path has had several files")
	flags.BoolVar(&f.forgetLastRecord, "forget-last-record", false, "make a file's last record new again, if it was cut short; delete its row first")
	flags.BoolVar(&f.keep, "keep", false, "go on counting the table's files as loaded, though it has been emptied or recreated")
	flags.BoolVar(&f.always, "always", false, "with --keep, also whenever it is emptied from now on")
	flags.BoolVar(&f.adopt, "adopt", false, "count the files as loaded without loading them; with none named, accept the rows that the table has")
	command.MarkFlagsMutuallyExclusive("forget", "forget-last-record", "keep", "adopt")
	return command
}

func (f *fileList) run(files []string) error {
	changes := f.forget || f.forgetLastRecord || f.keep || f.adopt
	switch {
	case changes && f.table == "":
		return usage("name the table with --table")
	case f.always && !f.keep:
		return usage("--always goes with --keep")
	case f.execution != 0 && !f.forget:
		return usage("--execution goes with --forget")
	case len(files) > 0 && (f.keep || !changes):
		return usage("only --forget, --forget-last-record and --adopt take files")
	case len(files) == 0 && f.forgetLastRecord:
		return usage("--forget-last-record needs a file")
	case changes:
		return f.change(files)
	}
	return f.list()
}

func (f *fileList) list() error {
	_, source := f.databases.Sources()
	db, err := dialects.Open(f.stopping, source, sqldb.Options{MetaSchema: f.databases.MetaSchema, QueryOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	files, err := dropfolder.List(f.stopping, db, f.table)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(f.session, files)
	case len(files) == 0:
		f.log.Info("no such files in " + db.Location)
		return nil
	}
	table := term.NewTable(f.Stdout)
	table.Right = map[int]bool{2: true, 3: true}
	table.Add("TABLE", "STATE", "EXECUTION", "RECORDS", "FILE")
	for _, file := range files {
		var execution, records string
		if file.Execution != 0 {
			execution = strconv.FormatInt(file.Execution, 10)
		}
		if file.Records != nil {
			records = humanize.Comma(*file.Records)
		}
		if file.ArchivedAs != "" {
			file.Path += ", now " + file.ArchivedAs
		}
		table.Add(file.Table, file.State, execution, records, file.Path)
	}
	return table.Flush()
}

func (f *fileList) change(files []string) error {
	_, f.databases.DB = f.databases.Sources() // the repository has no part in it
	if err := f.openStore(true); err != nil {
		return err
	}
	book, err := f.store.Ledger(f.stopping)
	if err != nil {
		return err
	}
	var paths []string
	var did string
	switch {
	case f.forget:
		did = "forgot"
		paths, err = dropfolder.Forget(f.stopping, book.DB, f.table, files, f.execution)
	case f.forgetLastRecord:
		did = "forgot the last record of"
		paths, err = dropfolder.ForgetLastRecord(f.stopping, book.DB, f.table, files)
	case f.adopt:
		did = "adopted"
		paths, err = dropfolder.Adopt(f.stopping, book.DB, f.table, files)
	case f.always:
		did = "kept"
		paths, err = dropfolder.Keep(f.stopping, book.DB, f.table, ledger.KeepAlways)
	default:
		did = "kept"
		paths, err = dropfolder.Keep(f.stopping, book.DB, f.table, ledger.KeepOnce)
	}
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(f.session, struct {
			Table string   `json:"table"`
			Files []string `json:"files"`
		}{f.table, append([]string{}, paths...)})
	}
	_, err = fmt.Fprintf(f.Stdout, "table %s: %s %s\n", term.Printable(f.table), did, counted(int64(len(paths)), "file"))
	return err
}
