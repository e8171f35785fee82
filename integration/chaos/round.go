package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/manager"
)

// A roundName starts the names of a round's tables and of its file.
type roundName string

func (n roundName) table(suffix string) string { return string(n) + "_" + suffix }
func (n roundName) file() string               { return string(n) + ".csv" }

// A round is one job instance of a workload, and what it must leave behind.
type round struct {
	workload workload
	name     roundName
	db       *sqldb.DB
	dir      string

	command []string
	// workersMayRead has most launches add --workers-read. positionsLeap says that the
	// positions of rejects cannot be foreseen.
	workersMayRead, positionsLeap bool
	// file is the job's input file, and output the file that it must write. A
	// round has at most one of them.
	file    []record
	encode  func([]record) ([]byte, error)
	output  []byte
	tables  []table
	counts  []stepCounts
	rejects []reject
	// appendedTo lists the tables that get one row for each written record as it
	// commits. It is empty unless all written records do.
	appendedTo []string

	// result is what a manager printed once the job was complete.
	result   manager.Result
	complete bool
}

// Tables have no key by default, so that a record that is written twice shows.
const (
	plainColumns  = "id bigint, name text CHECK (name <> '" + refused + "')"
	keyedColumns  = plainColumns + ", PRIMARY KEY (id)"
	sourceColumns = "id bigint PRIMARY KEY, name text"
)

type table struct {
	name, columns string
	before, after []record
	// atomic says that readers may see only before or after, and replaced that one
	// has seen after.
	atomic, replaced bool
}

func newRound(ctx context.Context, db *sqldb.DB, dir string, w workload, number, records int, seed uint64) (*round, error) {
	r := &round{workload: w, name: roundName(fmt.Sprint(strings.ReplaceAll(w.name, "-", "_"), "_", number)), db: db, dir: dir, encode: csvOf}
	w.plan(r, input{dice: rand.New(rand.NewPCG(seed, uint64(100+number))), size: records})
	// With no room to spare, a reject that counted twice fails the job.
	r.command = slices.Clip(append(r.command, fmt.Sprint("--skip-limit=", len(r.rejects))))
	if r.file != nil {
		content, err := r.encode(r.file)
		if err = errors.Join(err, os.WriteFile(r.path(), content, 0o600)); err != nil {
			return nil, err
		}
	}
	return r, write(ctx, db, r.createTables)
}

func (r *round) path() string { return filepath.Join(r.dir, r.name.file()) }

func (r *round) stream() string { return "tranche-requests-" + r.workload.job }

// noteCompletion fails if two managers tell of different completions, as they
// would if a late one had started the job anew.
func (r *round) noteCompletion(result manager.Result) error {
	if r.complete && result != r.result {
		return fmt.Errorf("%s has completed twice: as %+v, and as %+v", r.name, r.result, result)
	}
	r.complete, r.result = true, result
	return nil
}

func (r *round) createTables(ctx context.Context, tx sqldb.Tx) error {
	for _, t := range r.tables {
		rows, err := json.Marshal(append([]record{}, t.before...))
		if err != nil {
			return err
		}
		if err := tx.Run(ctx, fmt.Sprintf(`DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s (%s)`, t.name, cmp.Or(t.columns, plainColumns))); err != nil {
			return err
		}
		if err := tx.Run(ctx, `INSERT INTO `+t.name+` SELECT * FROM json_to_recordset($1) AS r ("ID" bigint, "Name" text)`, string(rows)); err != nil {
			return err
		}
	}
	return nil
}
