package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
)

const loadHelp = `Loads CSV, TSV, JSON, fixed-width, Parquet or Excel files into a table. FILE may be a glob, a zip
archive, an s3:// or https:// URL, - for standard input, or fake:N for generated rows.
Compression, encoding, delimiter, title rows and the
formats of dates and numbers are detected; where a file is ambiguous, a message names the flag.

Fields are matched to columns by name, ignoring case, spaces and punctuation. A missing table is
created, by default under the file's name. If a load fails or is killed, run it again.
With {name} in --table, each file of a folder or glob has its own table, and all are published together.`

func (s *session) loadCommand(job tranche.Job) *cobra.Command {
	command := &cobra.Command{
		Use: "load FILE...", Short: "Load files into a table", Long: loadHelp,
		Example: s.example(
			"load customers.csv --dry-run",
			"load customers.csv --db postgres://localhost/shop",
			"load 'prices/*.csv.gz' --table prices --mode upsert --key sku --skip-limit 10",
			"load 'incoming/*.csv' --table orders --new-files --settle 5m --archive done",
			"load events.csv --to doris://etl@fe.example.com:8030/logs --table events",
			"load exports/ --table 'shop.{name}' --mode truncate",
			"load events.jsonl --where 'age >= 18' --set 'email=lower(email)'",
		),
		Args: cobra.MinimumNArgs(1),
	}
	l := &launch{job: job}
	given := addParamFlags(command.Flags(), job, "file")
	dryRun := command.Flags().Bool("dry-run", false, "print what was detected, the DDL and the first rows, and write nothing")
	s.addLaunchFlags(command, l)
	command.RunE = func(_ *cobra.Command, files []string) error {
		l.params = given()
		l.params["file"] = strings.Join(files, "\n")
		if *dryRun {
			return s.dryRun(*l)
		}
		return s.concludeBuiltIn(*l, s.load)
	}
	return command
}

// nameTable gives a load the table of its file's name, if it has none, on the server of --to.
func (s *session) nameTable(l launch) (err error) {
	if l.params["table"] == "" {
		l.params["table"], err = load.DefaultTable(s.leaving, l.params["file"])
	}
	if err != nil {
		return err
	}
	return l.qualifyTable()
}

// qualifyTable makes --to, or the secret in its place, part of a built-in job's table.
func (l launch) qualifyTable() error {
	if !jobs.Is(l.job) {
		return nil
	}
	if _, given := l.params[pipeline.To]; !given && secretsOf(l.job)[pipeline.To] != "" {
		l.params[pipeline.To] = secretsOf(l.job)[pipeline.To]
	}
	return pipeline.QualifyTable(l.params)
}

// load runs one instance of the load job.
func (s *session) load(o *outcome, l launch) (manager.Result, error) {
	if err := s.nameTable(l); err != nil {
		return notLaunched(o.job), err
	}
	if tableset.HasPlaceholder(l.params["table"]) {
		l.preflight = s.forEachTable(l.job, func(values param.Values) error { return s.preflightLoad(nil, values) })
		return s.launch(o, l)
	}
	if isNewFiles(l.params) {
		return s.loadNewFiles(o, l)
	}
	// A pipe is new each time, unless a run id says otherwise.
	l.recurring = l.runID == "" && load.ReadsPipe(s.leaving, l.params["file"])
	hashing, stop := context.WithCancel(s.leaving)
	defer stop()
	l.files = new(load.Launch)
	l.preflight = func(values param.Values) error {
		l.files.Hash(hashing, values.String("file"))
		return s.preflightLoad(l.files, values)
	}
	result, err := s.launch(o, l)
	if (err == nil || s.isSkip(err)) && cmp.Or(l.params["mode"], "append") == "append" {
		s.warnOfHalfLoads(l.params["table"])
	}
	return result, err
}

// warnOfHalfLoads points out rows that another instance has left in the table.
// If this file is a copy of that one, too much edited to be recognised, they are in twice.
func (s *session) warnOfHalfLoads(table string) {
	repository := history.History{DB: s.store.Repository()}
	unfinished, _ := repository.Executions(s.stopping, history.Filter{Job: "load", Unfinished: true}) // the load has succeeded whatever this says
	for _, e := range unfinished {
		if !e.Restartable() || !report.SameTable(e.Launch.V.Params, map[string]string{"table": table, jobs.Target: s.store.TargetLocation()}) {
			continue
		}
		if written, _ := (ledger.Ledger{DB: s.store.Target()}).HasWritten(s.stopping, e.Token); written {
			s.log.Warn(fmt.Sprintf("execution %d left this table half loaded; if its input was an earlier copy of this one, its rows may now be in twice. See 'status %[1]d'", e.ID))
		}
	}
}

// inspectTarget calls inspect with the target database, and creates no file for it.
func (s *session) inspectTarget(inspect func(load.Target) error) error {
	_, source := s.databases.Sources()
	db, err := dialects.Open(s.stopping, source, sqldb.Options{MustExist: true})
	if err == nil {
		defer db.Close()
		return inspect(load.Target{Dialect: db.Dialect, DB: db})
	}
	address, _ := dialects.ParseAddress(source) // if it fails, so did Open
	if dialect, writable := address.Dialect.(sqldb.WritableDialect); writable && errors.Is(err, fs.ErrNotExist) {
		return inspect(load.Target{Dialect: dialect})
	}
	return err
}

func (s *session) preflightLoad(files *load.Launch, values param.Values) error {
	check := func(target load.Target) error {
		// A preflight sees the input as new. An instance that has begun remembers
		// how to read it, and the launch has better things to say about changes.
		if err := files.Preflight(s.stopping, values, target); err != nil && (errors.Is(err, fs.ErrNotExist) || !s.mayHaveBegun(values)) {
			return sqldb.RefuseUnlessTransient(err)
		}
		return nil
	}
	// The launch goes on with the same connection, whose caches are then warm.
	switch err := s.openStore(true); {
	case errors.Is(err, fs.ErrNotExist):
		return s.inspectTarget(check)
	case err != nil:
		return err
	}
	return check(load.Target{Dialect: s.store.Target().Dialect, DB: s.store.Target()})
}

func (s *session) mayHaveBegun(values param.Values) bool {
	if s.openStore(true) != nil {
		return false
	}
	for _, unfinished := range []bool{true, false} {
		executions, _ := (*jobrepo.Repo)(s.store).Executions(s.stopping, jobrepo.Filter{Job: "load", Unfinished: unfinished})
		if slices.ContainsFunc(executions, func(e jobrepo.Execution) bool {
			return e.Params["table"] == values.String("table") && (unfinished || e.Params["file"] == values.String("file"))
		}) {
			return true
		}
	}
	return false
}

func (s *session) dryRun(l launch) error {
	if err := s.nameTable(l); err != nil {
		return s.report(&outcome{}, notLaunched(l.jobName()), 0, err)
	}
	if tableset.HasPlaceholder(l.params["table"]) {
		return s.dryRunEach(l)
	}
	if isNewFiles(l.params) {
		return s.dryRunNewFiles(l)
	}
	values, err := param.Bind(graph.Specs(l.job), l.params)
	if err != nil {
		return err
	}
	return s.inspectTarget(func(target load.Target) error {
		preview, err := load.DryRun(s.stopping, values, target)
		switch {
		case err != nil:
			return err
		case s.json:
			return printJSON(s, preview)
		}
		_, err = fmt.Fprint(s.Stdout, describePreview(preview), dryRunNote)
		return err
	})
}

const dryRunNote = "This was a dry run: nothing was written.\n"

func describePreview(p *load.Preview) string {
	var text strings.Builder
	paragraph := func(lines ...string) {
		for _, line := range lines {
			fmt.Fprintln(&text, term.Printable(line))
		}
		fmt.Fprintln(&text)
	}
	paragraph(p.Detected...)
	if p.DDL == "" {
		paragraph("Table " + p.Table + " exists.")
	} else {
		paragraph(strings.Split(p.DDL+";", "\n")...)
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	cells := make([]string, len(p.Columns))
	for i, column := range p.Columns {
		cells[i] = term.Printable(column.Name)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	for _, values := range p.Rows {
		for i, value := range values {
			if cells[i] = "NULL"; value != nil {
				const widest = 40
				cells[i] = term.Printable(sqldb.Text(*value, widest))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	fmt.Fprintln(&text)

	if len(p.Problems) > 0 {
		paragraph(append([]string{"Bad records:"}, p.Problems...)...)
	}
	return text.String()
}
