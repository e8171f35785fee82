// Bench measures Tranche against psql on a private PostgreSQL server with
// default durability. Run it inside the module:
//
//	go run ./bench -list
//	go run ./bench -cases load,upsert -rounds 7
//
// Every time is that of a whole process, and every run's rows are checked. Data
// goes to TMPDIR, which should be on a real disk.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
)

// A scenario is one case of the benchmark.
type scenario struct {
	name, about string
	// round runs it once, with its baseline.
	round func(*rig) ([]figure, error)
	// diskPerRow is the bytes that a long case needs for each of -rows. Long
	// cases run only when named.
	diskPerRow int64
	// onRequest cases need a flag, and so run only when named.
	onRequest bool
}

var scenarios = []scenario{
	{name: "copy4", about: `four psql \copy at once, over a split file`, round: fourCopies},
	{name: "bare", about: "a client that only sends rows which are ready for COPY", round: bareLoad},
	{name: "load", about: "load with its defaults", round: defaultLoad},
	{name: "overbare", about: "load with its defaults, beside that client", round: againstBare},
	{name: "parquet", about: "load of Parquet, beside the same rows as CSV", round: parquetLoad},
	{name: "xlsx", about: "load of a workbook with a tenth of the rows, beside them as CSV", round: workbookLoad},
	{name: "atomic", about: "load --mode truncate --atomic", round: atomicLoad},
	{name: "transform", about: "load --where --set, beside a plain load", round: transformingLoad},
	{name: "export", about: `export, beside psql's \copy to`, round: exportTable},
	{name: "copy", about: "copy, beside a pipe between two psql", round: copyTable},
	{name: "s3", about: "load from an S3 server on loopback, beside the local file", round: loadFromS3},
	{name: "earlier", about: "load with its defaults, beside the binary that -earlier names", round: againstEarlier, onRequest: true},
	{name: "remote", about: "broker, manager and two workers as separate processes", round: remoteLoad},
	{name: "chunk50", about: "load --chunk-size 50", round: smallChunks},
	{name: "typed", about: "a Go job: CSV to struct, processor, table", round: typedJob},
	{name: "discard", about: "a Go job: CSV to struct, and a writer that discards", round: discardingJob},
	{name: "unparsed", about: "a Go job: raw lines, and a writer that discards", round: unparsedJob},
	{name: "skip", about: "0.1% bad records, skipped", round: skippingLoad},
	{name: "refused", about: "0.1% of records refused by a constraint, skipped", round: refusedLoad},
	{name: "upsert", about: "upsert into a table that has half of the keys", round: upsert},
	{name: "sqlite", about: "the SQLite default, beside the sqlite3 shell's .import", round: sqliteLoad},
	{name: "tiny", about: "100 rows with the embedded defaults", round: tinyLoad},
	{name: "distant", about: "100 rows, with the database 20 ms away", round: smallDistantLoad},
	{name: "distantfiles", about: "100 such files in one load there, beside one", round: manyDistantFiles},
	{name: "distantdups", about: "a fiftieth of the rows there with 10% duplicates, beside 1%", round: distantDuplicates},
	{name: "scaleout", about: "32 workers against one, at 1 ms an item", round: scaleOut},
	{name: "hoard", about: "three workers join one that has slow chunks", round: hoarding},
	{name: "fair", about: "two jobs share two workers", round: fairness},
	{name: "memory", about: "memory and time at 10 times the rows", round: tenfold, diskPerRow: 5_000},
	{name: "transfers", about: "the memory of export and copy at 10 times the rows", round: tenfoldTransfers, diskPerRow: 8_000},
	{name: "ceiling", about: "the manager's and the broker's share of 10 times the rows, with --workers-read", round: ceiling, diskPerRow: 8_000},
	{name: "resume", about: "resuming 10 times the rows at 90%", round: resumeLate, diskPerRow: 5_000},
	{name: "fake", about: "100 times the rows from fake:N, with the manager killed halfway", round: killedHalfway, diskPerRow: 12_000},
	{name: "history", about: "launch time with as many executions in the history as rows", round: longHistory, diskPerRow: 3_000},
	{name: "folder", about: "--new-files with a hundredth as many files as rows, and then one more", round: dropFolder, diskPerRow: 500},
}

type options struct {
	scenarios        []scenario
	rounds, rows     int
	tranche, earlier string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	var opts options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	names := flags.String("cases", "", "the cases to run, with commas (default: all but the long ones)")
	list := flags.Bool("list", false, "list the cases")
	flags.IntVar(&opts.rounds, "rounds", 5, "how often to run each case")
	flags.IntVar(&opts.rows, "rows", 1_000_000, "the rows of the standard load; other sizes are in proportion")
	flags.StringVar(&opts.tranche, "tranche", "", "a tranche binary to measure (default: build ./cmd/tranche)")
	flags.StringVar(&opts.earlier, "earlier", "", "an earlier binary, for the case of that name and as the ceiling's baseline")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case *list:
		return listScenarios(stdout)
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: name cases with -cases", flags.Arg(0))
	case opts.rounds < 1 || opts.rows < 1000:
		return errors.New("-rounds must be at least 1, and -rows at least 1000")
	}
	if opts.scenarios, err = choose(*names); err != nil {
		return err
	}
	r, err := newRig(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	return measure(r, stdout, stderr)
}

func choose(names string) ([]scenario, error) {
	if names == "" {
		return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return s.diskPerRow > 0 || s.onRequest }), nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q: see -list", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func listScenarios(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range scenarios {
		if s.diskPerRow > 0 {
			s.about += " (long: only when named)"
		}
		fmt.Fprintf(table, "%s\t%s\n", s.name, s.about)
	}
	return table.Flush()
}

// measure runs the rounds. A case that fails is left out of later rounds and of
// the table, and the others go on.
func measure(r *rig, stdout, stderr io.Writer) error {
	setting, err := r.describe()
	if err != nil {
		return err
	}
	rounds, failures := make([][][]figure, len(r.scenarios)), make([]error, len(r.scenarios))
	for r.round = range r.rounds {
		for i, s := range r.scenarios {
			if failures[i] != nil || r.ctx.Err() != nil {
				continue
			}
			figures, err := s.round(r)
			r.stopServices()
			if err != nil {
				rounds[i], failures[i] = nil, fmt.Errorf("case %s: %w", s.name, err)
				fmt.Fprintf(stderr, "round %d  %s failed\n", r.round+1, s.name)
				continue
			}
			rounds[i] = append(rounds[i], figures)
			for _, f := range figures {
				fmt.Fprintf(stderr, "round %d  %-12s  %s: %.3f\n", r.round+1, s.name, f.label, f.result())
			}
		}
	}
	fmt.Fprintf(stdout, "\n%s\n\n", setting)
	return errors.Join(report(stdout, r.scenarios, rounds), errors.Join(failures...), r.ctx.Err())
}
