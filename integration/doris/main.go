// Command doris runs examples/doris/people.yaml with the stock binary against the stand-in for
// Doris, and kills the manager at a third and at two thirds of the rows. It reports whether
// each row has arrived once, the manager's memory and the ledger's size. It needs Linux. From the
// top of the repository:
//
//	go run ./integration/doris [-rows 100000000] [-postgres]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
	"github.com/tranche/tranche/internal/wait"
)

func main() {
	r := &run{people: new(fakedoris.People)}
	flag.Int64Var(&r.rows, "rows", 100_000_000, "how many rows to send")
	postgres := flag.Bool("postgres", false, "keep the ledger in a throwaway PostgreSQL server, not in SQLite")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := r.all(ctx, *postgres)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type run struct {
	rows                int64
	dir, binary, ledger string
	doris               *fakedoris.Server
	people              *fakedoris.People
	// db is the ledger, if that is in PostgreSQL.
	db *sqldb.DB

	began time.Time
	// tenth is the last tenth of the rows that has been reported, and the peaks are since then.
	tenth                  int64
	peakMemory, peakLedger int64
}

func (r *run) all(ctx context.Context, postgres bool) (err error) {
	if r.dir, err = os.MkdirTemp("", "tranche-doris-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.dir)) }()
	if r.binary, err = program.BuildTranche(ctx, r.dir); err != nil {
		return err
	}
	if r.ledger = filepath.Join(r.dir, "ledger.db"); postgres {
		own, err := server.StartPostgres(ctx)
		if err != nil {
			return err
		}
		defer own.Close()
		r.ledger = own.URL()
		if r.db, err = dialects.Open(ctx, r.ledger, sqldb.Options{}); err != nil {
			return err
		}
		defer r.db.Close()
	}
	if r.doris, err = fakedoris.Start(ctx, 0); err != nil {
		return err
	}
	defer r.doris.Close()
	r.doris.Create("people", r.people)

	fmt.Println("seconds  rows in Doris  peak RSS, MiB  peak ledger, MiB")
	r.began = time.Now()
	for i, point := range []fakedoris.Point{fakedoris.InBody, fakedoris.Committed, ""} {
		if err := r.launch(ctx, point, r.rows*int64(i+1)/3); err != nil {
			return err
		}
	}
	r.report(r.rows)
	census, misuses := r.people.Census(), r.doris.Misuses()
	fmt.Printf("%s, in %d batches; the ledger ends at %d MiB\n", census, r.doris.Batches(), r.ledgerSize(ctx)>>20)
	if census != (fakedoris.Census{Rows: r.rows}) || len(misuses) > 0 {
		return fmt.Errorf("NOT exact; misuses: %q", misuses)
	}
	fmt.Println("exact")
	return nil
}

// launch runs a manager to its end, or kills it when a load gets to a point after so many rows.
func (r *run) launch(ctx context.Context, killAt fakedoris.Point, after int64) error {
	file, err := filepath.Abs("examples/doris/people.yaml")
	if err != nil {
		return err
	}
	manager, err := program.Start(program.Command(r.dir, []string{"TRANCHE_SECRET_DORIS=" + r.doris.URL()}, r.binary, "run", file, fmt.Sprint("rows=", r.rows), "--db", r.ledger))
	if err != nil {
		return err
	}
	defer manager.Kill()
	var killed atomic.Bool
	r.doris.Watch(func(point fakedoris.Point) {
		if point == killAt && r.people.Census().Rows >= after {
			killed.Store(true)
			manager.Kill()
		}
	})
	for !manager.Ended() && wait.Sleep(ctx, 200*time.Millisecond) {
		r.peakMemory, r.peakLedger = max(r.peakMemory, residentBytes(manager.PID())), max(r.peakLedger, r.ledgerSize(ctx))
		if rows := r.people.Census().Rows; 10*rows/r.rows > r.tenth && rows < r.rows {
			r.report(rows)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case killed.Load():
		fmt.Printf("killed during a load, when %s\n", killAt)
	case killAt != "" || manager.ExitCode() != 0:
		return fmt.Errorf("the manager has ended before its time; with fewer than 3 million rows there are too few batches\n%s", manager.Transcript())
	default:
		fmt.Print(manager.Stdout.String())
	}
	return nil
}

func (r *run) report(rows int64) {
	fmt.Printf("%7.1f  %13d  %13d  %16d\n", time.Since(r.began).Seconds(), rows, r.peakMemory>>20, r.peakLedger>>20)
	r.tenth, r.peakMemory, r.peakLedger = 10*rows/r.rows, 0, 0
}

var residentLine = regexp.MustCompile(`VmRSS:\s*(\d+) kB`)

// residentBytes is 0 for a process that has ended.
func residentBytes(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := residentLine.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kB, _ := strconv.ParseInt(string(match[1]), 10, 64) // digits
	return kB << 10
}

// ledgerSize is that of SQLite's file and its log, or of Tranche's tables in PostgreSQL.
func (r *run) ledgerSize(ctx context.Context) (size int64) {
	if r.db != nil {
		const query = `SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class WHERE relkind = 'r' AND relname ~ '^(tranche|batch)_'`
		_ = r.db.Pool().GetContext(ctx, &size, query) // the next sample will do
		return size
	}
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "ledger.db") {
			size += info.Size()
		}
	}
	return size
}
