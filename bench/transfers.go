package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A source is a database whose customers are only read.
type source struct {
	url string
	sum checksum
}

// source fills a database, or returns the one from an earlier round. Its table is at rest:
// vacuumed, analyzed and written out.
func (r *rig) source(rows int) (source, error) {
	if known, ok := r.sources[rows]; ok {
		return known, nil
	}
	in, err := r.input(shape{rows: rows})
	if err != nil {
		return source{}, err
	}
	name := fmt.Sprint("source_", rows)
	s := source{r.database(name), in.sum}
	if _, err := r.query(r.postgres.URL(), "CREATE DATABASE "+name); err != nil {
		return s, err
	}
	if _, err := r.query(s.url, customersTable, copyCommand("customers", in), "VACUUM ANALYZE customers", "CHECKPOINT"); err != nil {
		return s, err
	}
	r.sources[rows] = s
	return s, nil
}

const exported = "customers.csv"

// intoFile makes a trial of a run that must leave want in the exported file.
func (r *rig) intoFile(want checksum, run trial) trial {
	return func() (usage, error) {
		if err := r.reset(); err != nil {
			return usage{}, err
		}
		syscall.Sync() // so that no run pays for the last one's file
		used, err := run()
		if err != nil {
			return used, err
		}
		return used, checkFile(filepath.Join(r.scratch(), exported), want)
	}
}

func checkFile(path string, want checksum) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	records := csv.NewReader(file)
	_, err = records.Read() // the header
	var got checksum
	for err == nil {
		var fields []string
		if fields, err = records.Read(); err == nil {
			got.add(strings.Join(fields, "|"))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return got.check("the file", want)
}

func (r *rig) export(from source) trial {
	return r.intoFile(from.sum, func() (usage, error) {
		return r.launch(r.tranche, "export", "--from", from.url, "--from-table", "customers", "--out", exported, "--db", r.db).expect(allWritten(from.sum.rows))
	})
}

func exportTable(r *rig) ([]figure, error) {
	from, err := r.source(r.rows)
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.export(from), r.intoFile(from.sum, func() (usage, error) {
		return r.psql(nil, from.url, `\copy customers TO '`+exported+`' (FORMAT csv, HEADER)`).wait()
	}))
	return []figure{timeOver(`\copy to`, used, baseline, 1), peakMemory("its", used, localMemoryMiB)}, err
}

func copyArguments(from source) []string {
	return []string{"copy", "--from", from.url, "--from-table", "customers", "--table", "customers"}
}

func (r *rig) copy(from source) trial {
	return r.intoCustomers(from.sum, func() (usage, error) {
		return r.launch(append(append([]string{r.tranche}, copyArguments(from)...), "--db", r.db)...).expect(allWritten(from.sum.rows))
	})
}

func copyTable(r *rig) ([]figure, error) {
	from, err := r.source(r.rows)
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.copy(from), r.intoCustomers(from.sum, func() (usage, error) {
		const pipe = `"$1" -X "$2" -c '\copy customers TO STDOUT' | "$1" -Xq "$3" -c '\copy customers FROM PSTDIN'`
		return r.start(nil, "sh", "-c", pipe, "sh", r.postgres.Program("psql"), from.url, r.db).wait()
	}))
	return []figure{timeOver("a pipe between two psql", used, baseline, 1), peakMemory("its", used, localMemoryMiB)}, err
}

// tenfoldTransfers is tenfold for export and copy.
func tenfoldTransfers(r *rig) (figures []figure, err error) {
	small, smallErr := r.source(r.rows)
	large, largeErr := r.source(10 * r.rows)
	if err := errors.Join(smallErr, largeErr); err != nil {
		return nil, err
	}
	for _, command := range []struct {
		name string
		of   func(source) trial
	}{{"export's", r.export}, {"copy's", r.copy}} {
		used, baseline, err := r.compare(command.of(large), command.of(small))
		if err != nil {
			return nil, err
		}
		figures = append(figures, memoryOver(command.name, "a tenth of the rows", used, baseline), peakMemory(command.name, used, localMemoryMiB))
	}
	return figures, nil
}
