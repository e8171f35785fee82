package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/testutil/relay"
)

const (
	// distance is a round trip to the database in these cases.
	distance  = 20 * time.Millisecond
	smallRows = 100
)

// atDistance makes a trial's run, which is given a URL of the database behind a relay.
func (r *rig) atDistance(run func(db string) (usage, error)) trial {
	return func() (usage, error) {
		far, err := relay.Start(r.ctx, r.db, distance)
		if err != nil {
			return usage{}, err
		}
		defer far.Close()
		used, err := run(far.URL())
		used.roundTrips = far.RoundTrips()
		return used, err
	}
}

func (r *rig) distantLoad(want counts, arguments ...string) trial {
	return r.atDistance(func(db string) (usage, error) {
		return r.launch(append([]string{r.tranche, "load", "--table", "customers", "--db", db}, arguments...)...).expect(want)
	})
}

func smallDistantLoad(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: smallRows})
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.intoCustomers(in.sum, r.distantLoad(allWritten(smallRows), in.path)),
		r.intoCustomers(in.sum, r.atDistance(func(db string) (usage, error) { return r.psql(nil, db, copyCommand("customers", in)).wait() })))
	return []figure{{label: "round trips", value: float64(used.roundTrips), atMost: 60}, timeOver(`\copy`, used, baseline, 0)}, err
}

func manyDistantFiles(r *rig) ([]figure, error) {
	var first input
	var all checksum
	paths := make([]string, 100)
	for i := range paths {
		in, err := r.input(shape{after: i * smallRows, rows: smallRows})
		if err != nil {
			return nil, err
		}
		if paths[i], all.rows, all.hash = in.path, all.rows+in.sum.rows, all.hash+in.sum.hash; i == 0 {
			first = in
		}
	}
	used, baseline, err := r.compare(r.intoCustomers(all, r.distantLoad(allWritten(all.rows), paths...)),
		r.intoCustomers(first.sum, r.distantLoad(allWritten(smallRows), first.path)))
	return []figure{timeOver("one file", used, baseline, 2), {label: "round trips", value: float64(used.roundTrips)}}, err
}

// distantDuplicates compares ten times the duplicates in a file of the same size.
func distantDuplicates(r *rig) ([]figure, error) {
	rows := max(r.rows/50, 1000)
	many, manyErr := r.loadWithDuplicates(rows, 10)
	few, fewErr := r.loadWithDuplicates(rows, 100)
	if err := errors.Join(manyErr, fewErr); err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(many, few)
	return []figure{
		{label: "round trips over those with 1%", value: float64(used.roundTrips), baseline: float64(baseline.roundTrips), atMost: flat},
		timeOver("that with 1%", used, baseline, 0),
	}, err
}

// loadWithDuplicates makes a trial in which one record in so many is refused. By turns, it
// repeats an earlier record of the file, or a row that the table has.
func (r *rig) loadWithDuplicates(rows, every int) (trial, error) {
	header := strings.Split(customersHeader, ",")
	file, table := [][]string{header}, [][]string{header}
	var want checksum
	for index := 1; index <= rows; index++ {
		record := customer(index, 0)
		switch index % (2 * every) {
		case 0:
			file = append(file, customer(index/2|1, 0)) // an odd key about half as high
			continue
		case every:
			table = append(table, record)
		}
		file = append(file, record)
		want.add(strings.Join(record, "|"))
	}
	path, old := filepath.Join(r.dir, fmt.Sprintf("duplicates-%d.csv", every)), filepath.Join(r.dir, fmt.Sprintf("present-%d.csv", every))
	refused := rows / every
	load := r.distantLoad(counts{Status: "COMPLETED", Read: rows, Written: rows - refused, Rejected: refused}, path, "--skip-limit", "20%")
	return r.intoCustomers(want, load, copyCommand("customers", input{path: old})), errors.Join(writeCSV(path, file), writeCSV(old, table))
}

func writeCSV(path string, records [][]string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(csv.NewWriter(file).WriteAll(records), file.Close())
}
