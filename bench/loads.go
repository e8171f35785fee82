package main

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// localMemoryMiB is the most that one process may take.
const localMemoryMiB = 160

func copyCommand(table string, in input) string {
	return fmt.Sprintf(`\copy %s FROM '%s' (FORMAT csv, HEADER)`, table, strings.ReplaceAll(in.path, "'", "''"))
}

// intoCustomers makes a trial of a run that must leave want in a new table,
// which the statements may first change.
func (r *rig) intoCustomers(want checksum, run trial, statements ...string) trial {
	return func() (usage, error) {
		if err := r.reset(append([]string{customersTable}, statements...)...); err != nil {
			return usage{}, err
		}
		used, err := run()
		if err != nil {
			return used, err
		}
		return used, r.checkCustomers(want)
	}
}

func (r *rig) launchLoad(in input, flags ...string) *launch {
	return r.launch(append([]string{r.tranche, "load", in.path, "--table", "customers", "--db", r.db}, flags...)...)
}

func (r *rig) load(in input, flags ...string) trial {
	return r.intoCustomers(in.sum, func() (usage, error) { return r.launchLoad(in, flags...).expect(allWritten(in.sum.rows)) })
}

// againstCopy compares a trial on the standard input file with psql's \copy.
func (r *rig) againstCopy(atMost float64, subject func(input) trial) (figures []figure, used usage, err error) {
	in, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, used, err
	}
	used, baseline, err := r.compare(subject(in), r.intoCustomers(in.sum, func() (usage, error) {
		return r.psql(nil, r.db, copyCommand("customers", in)).wait()
	}))
	return []figure{timeOver(`\copy`, used, baseline, atMost)}, used, err
}

func fourCopies(r *rig) ([]figure, error) {
	parts := make([]input, 4)
	for i := range parts {
		var err error
		from, to := r.rows*i/len(parts), r.rows*(i+1)/len(parts)
		if parts[i], err = r.input(shape{after: from, rows: to - from}); err != nil {
			return nil, err
		}
	}
	figures, _, err := r.againstCopy(0, func(in input) trial {
		return r.intoCustomers(in.sum, func() (_ usage, err error) {
			began := time.Now()
			var copies []*process
			for _, part := range parts {
				copies = append(copies, r.psql(nil, r.db, copyCommand("customers", part)))
			}
			for _, p := range copies {
				_, failure := p.wait()
				err = errors.Join(err, failure)
			}
			return usage{wall: time.Since(began)}, err
		})
	})
	return figures, err
}

// bareClient returns the trial that shows how much of a load's time is PostgreSQL's.
func (r *rig) bareClient() (_ trial, err error) {
	if r.bare == "" {
		if r.bare, err = r.build("bench/bare"); err != nil {
			return nil, err
		}
	}
	ready, err := r.input(shape{rows: r.rows, tabs: true})
	return r.intoCustomers(ready.sum, func() (usage, error) { return r.start(nil, r.bare, r.db, ready.path).wait() }), err
}

func bareLoad(r *rig) ([]figure, error) {
	bare, err := r.bareClient()
	if err != nil {
		return nil, err
	}
	figures, _, err := r.againstCopy(0, func(input) trial { return bare })
	return figures, err
}

func againstBare(r *rig) ([]figure, error) {
	bare, bareErr := r.bareClient()
	in, inErr := r.input(shape{rows: r.rows})
	if err := errors.Join(bareErr, inErr); err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.load(in), bare)
	return []figure{timeOver("the bare client", used, baseline, 1.15)}, err
}

func atomicLoad(r *rig) ([]figure, error) {
	figures, used, err := r.againstCopy(1.45, func(in input) trial { return r.load(in, "--mode", "truncate", "--atomic") })
	return append(figures, peakMemory("its", used, localMemoryMiB)), err
}

// transformingLoad filters out one record in a hundred, and changes a field of the others.
func transformingLoad(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, err
	}
	var want checksum
	for index := 1; index <= r.rows; index++ {
		if fields := customer(index, 0); index%100 != 0 {
			fields[emailField] = strings.ToUpper(fields[emailField])
			want.add(strings.Join(fields, "|"))
		}
	}
	used, baseline, err := r.compare(r.intoCustomers(want, func() (usage, error) {
		return r.launchLoad(in, "--where", "index % 100 != 0", "--set", "email=upper(email)").expect(counts{Status: "COMPLETED", Read: r.rows, Written: want.rows})
	}), r.load(in))
	return []figure{timeOver("a plain load", used, baseline, 1.25), peakMemory("its", used, localMemoryMiB)}, err
}

func defaultLoad(r *rig) ([]figure, error) {
	figures, used, err := r.againstCopy(0.70, func(in input) trial { return r.load(in) })
	return append(figures, peakMemory("its", used, localMemoryMiB)), err
}

// againstEarlier shows what has been gained or lost since a release, in one run.
func againstEarlier(r *rig) ([]figure, error) {
	if r.earlier == "" {
		return nil, errors.New("name the earlier release's binary with -earlier")
	}
	earlier, err := filepath.Abs(r.earlier)
	if err != nil {
		return nil, err
	}
	in, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.load(in), r.intoCustomers(in.sum, func() (usage, error) {
		return r.launch(earlier, "load", in.path, "--table", "customers", "--db", r.db).expect(allWritten(in.sum.rows))
	}))
	return []figure{timeOver("the earlier release", used, baseline, 0)}, err
}

// remoteLoad times the manager. The broker and the workers are already up.
func remoteLoad(r *rig) ([]figure, error) {
	figures, used, err := r.againstCopy(0.85, func(in input) trial {
		return r.intoCustomers(in.sum, func() (usage, error) {
			f, err := r.startFleet(r.tranche, 2)
			if err != nil {
				return usage{}, err
			}
			return f.launch("load", in.path, "--table", "customers").expect(allWritten(r.rows))
		})
	})
	return append(figures, peakMemory("the manager's", used, 0)), err
}

func smallChunks(r *rig) ([]figure, error) {
	figures, used, err := r.againstCopy(1, func(in input) trial { return r.load(in, "--chunk-size", "50") })
	return append(figures, peakMemory("its", used, localMemoryMiB)), err
}

func typedJob(r *rig) ([]figure, error) {
	return r.goJob("typed", 1, func(in input) checksum { return in.sum })
}

// discardingJob leaves no rows, so only the job's counts show that it did the work.
func discardingJob(r *rig) ([]figure, error) {
	return r.goJob("discard", 0.15, func(input) checksum { return checksum{} })
}

func unparsedJob(r *rig) ([]figure, error) {
	return r.goJob("unparsed", 0.15, func(input) checksum { return checksum{} })
}

func (r *rig) goJob(name string, atMost float64, want func(input) checksum) ([]figure, error) {
	if err := r.needJobs(); err != nil {
		return nil, err
	}
	figures, used, err := r.againstCopy(atMost, func(in input) trial {
		return r.intoCustomers(want(in), func() (usage, error) {
			return r.launch(r.jobs, "run", name, "file="+in.path, "--db", r.db).expect(allWritten(r.rows))
		})
	})
	return append(figures, peakMemory("its", used, localMemoryMiB)), err
}

func skippingLoad(r *rig) ([]figure, error) { return r.withBadDates("2021-02-31") }

// refusedLoad has bad records that only the database can tell.
func refusedLoad(r *rig) ([]figure, error) {
	return r.withBadDates("1900-01-01", "ALTER TABLE customers ADD CHECK (subscription_date > '2000-01-01')")
}

func (r *rig) withBadDates(date string, statements ...string) ([]figure, error) {
	clean, cleanErr := r.input(shape{rows: r.rows})
	dirty, dirtyErr := r.input(shape{rows: r.rows, badEvery: 1000, badDate: date})
	if err := errors.Join(cleanErr, dirtyErr); err != nil {
		return nil, err
	}
	want := counts{Status: "COMPLETED", Read: r.rows, Written: dirty.sum.rows, Rejected: r.rows - dirty.sum.rows}
	used, baseline, err := r.compare(r.intoCustomers(dirty.sum, func() (usage, error) {
		return r.launchLoad(dirty, "--skip-limit", "1%").expect(want)
	}, statements...), r.intoCustomers(clean.sum, func() (usage, error) {
		return r.launchLoad(clean).expect(allWritten(r.rows))
	}, statements...))
	return []figure{timeOver("a clean load", used, baseline, 1.5)}, err
}

func upsert(r *rig) ([]figure, error) {
	in, inErr := r.input(shape{rows: r.rows})
	old, oldErr := r.input(shape{rows: r.rows / 2, seed: 1})
	if err := errors.Join(inErr, oldErr); err != nil {
		return nil, err
	}
	var updates []string
	for _, title := range strings.Split(customersHeader, ",")[1:] {
		column := strings.ReplaceAll(strings.ToLower(title), " ", "_")
		updates = append(updates, column+" = excluded."+column)
	}
	halfFull := []string{copyCommand("customers", old), "VACUUM ANALYZE customers"}
	used, baseline, err := r.compare(
		r.intoCustomers(in.sum, func() (usage, error) {
			return r.launchLoad(in, "--mode", "upsert", "--key", "index").expect(allWritten(r.rows))
		}, halfFull...),
		r.intoCustomers(in.sum, func() (usage, error) {
			return r.psql(nil, r.db, "CREATE TEMPORARY TABLE staging (LIKE customers)", copyCommand("staging", in),
				`INSERT INTO customers SELECT * FROM staging ON CONFLICT ("index") DO UPDATE SET `+strings.Join(updates, ", ")).wait()
		}, halfFull...))
	return []figure{timeOver("staging and ON CONFLICT", used, baseline, 1)}, err
}

// intoSQLite makes a trial of a run that must leave want in tranche.db, after
// the statements have run there.
func (r *rig) intoSQLite(want checksum, run trial, statements ...string) trial {
	return func() (usage, error) {
		if _, err := exec.LookPath("sqlite3"); err != nil {
			return usage{}, errors.New("this case needs the sqlite3 shell: install the package sqlite3")
		}
		if err := r.reset(); err != nil {
			return usage{}, err
		}
		for _, statement := range statements {
			if _, err := r.sqlite(nil, statement).wait(); err != nil {
				return usage{}, err
			}
		}
		used, err := run()
		if err != nil {
			return used, err
		}
		return used, checkDump(want, func(out io.Writer) *process { return r.sqlite(out, "SELECT * FROM customers") })
	}
}

func (r *rig) sqlite(stdout io.Writer, command string) *process {
	return r.start(stdout, "sqlite3", "-bail", "-init", "/dev/null", "tranche.db", command)
}

func (r *rig) embeddedLoad(in input) trial {
	return func() (usage, error) {
		return r.launch(r.tranche, "load", in.path, "--table", "customers").expect(allWritten(in.sum.rows))
	}
}

func sqliteLoad(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(
		r.intoSQLite(in.sum, r.embeddedLoad(in), customersTable),
		r.intoSQLite(in.sum, func() (usage, error) {
			return r.sqlite(nil, fmt.Sprintf(".import --csv --skip 1 %q customers", in.path)).wait()
		}, customersTable))
	return []figure{timeOver(".import", used, baseline, 0), peakMemory("its", used, localMemoryMiB)}, err
}

// tinyLoad starts in an empty directory, so it pays for creating every table.
func tinyLoad(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: 100})
	if err != nil {
		return nil, err
	}
	used, err := r.intoSQLite(in.sum, r.embeddedLoad(in))()
	return []figure{{label: "time", unit: "s", value: used.wall.Seconds(), atMost: 0.3}}, err
}
