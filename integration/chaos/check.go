package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/manager"
)

// stepCounts are a step's counters, summed over an instance's executions.
type stepCounts struct {
	Step string `db:"step_name"`
	exact.Counters
}

type reject struct {
	Step     string `db:"step_name"`
	Position int    `db:"position"`
	Phase    string `db:"phase"`
	Line     int    `db:"line"`
	Record   string `db:"record"`
}

const (
	selectCounts = `
		SELECT step_name, sum(read_count + read_skip_count) AS total, sum(write_count) AS written, sum(filter_count) AS filtered,
			sum(read_skip_count + process_skip_count + write_skip_count) AS rejected
		FROM batch_step_execution JOIN batch_job_execution USING (job_execution_id) WHERE job_instance_id = $1 GROUP BY step_name`
	selectRejects = `
		SELECT step_name, CASE WHEN $2 THEN 0 ELSE position END AS position, phase, line, record FROM tranche_reject JOIN tranche_step USING (step_id)
		WHERE instance_token IN (SELECT instance_token FROM tranche_execution WHERE job_instance_id = $1)`
)

// check fails unless a complete round has left just what its plan expects.
func (r *round) check(ctx context.Context) error {
	problems := []error{
		r.checkResult(),
		checkRows(ctx, r, "the counters", r.counts, selectCounts, r.result.Instance),
		checkRows(ctx, r, "the rejects", r.rejects, selectRejects, r.result.Instance, r.positionsLeap),
	}
	for _, t := range r.tables {
		problems = append(problems, checkRows(ctx, r, "table "+t.name, t.after, `SELECT id, name FROM `+t.name))
	}
	if r.output != nil {
		problems = append(problems, r.checkOutput())
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("%s is not exact: %w", r.name, err)
	}
	return nil
}

func (r *round) checkResult() error {
	want := manager.Result{Job: r.workload.job, Instance: r.result.Instance, Execution: r.result.Execution, Status: "COMPLETED"}
	for _, step := range r.counts {
		want.Read += int64(step.Read)
		want.Written += int64(step.Written)
		want.Filtered += int64(step.Filtered)
		want.Rejected += int64(step.Rejected)
	}
	if r.result != want {
		return fmt.Errorf("the result: want %+v, got %+v", want, r.result)
	}
	return nil
}

// checkRows requires that a query returns the wanted rows, in any order.
func checkRows[T comparable](ctx context.Context, r *round, what string, want []T, statement string, args ...any) error {
	got, err := query[T](ctx, r.db, statement, args...)
	if err != nil {
		return err
	}
	if missing, extra := without(want, got), without(got, want); len(missing)+len(extra) > 0 {
		const shown = 5
		return fmt.Errorf("%s: %d missing %+v, %d extra %+v",
			what, len(missing), missing[:min(shown, len(missing))], len(extra), extra[:min(shown, len(extra))])
	}
	return nil
}

// without returns what is left of all when each of taken has removed one equal.
func without[T comparable](all, taken []T) (left []T) {
	toRemove := map[T]int{}
	for _, row := range taken {
		toRemove[row]++
	}
	for _, row := range all {
		if toRemove[row]--; toRemove[row] < 0 {
			left = append(left, row)
		}
	}
	return left
}

func (r *round) checkOutput() error {
	got, err := os.ReadFile(r.path())
	if err == nil && !bytes.Equal(got, r.output) {
		same := 0
		for same < min(len(got), len(r.output)) && got[same] == r.output[same] {
			same++
		}
		err = fmt.Errorf("file %s: want %d bytes, got %d, which differ from byte %d on", r.name.file(), len(r.output), len(got), same)
	}
	return err
}

// checkVisible is a reader that comes while the job runs. It must find all of an
// output file or none, and an atomic table's old rows or else its new ones.
func (r *round) checkVisible(ctx context.Context) error {
	if r.output != nil {
		if err := r.checkOutput(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	type size struct {
		Old int `db:"old_rows"`
		New int `db:"new_rows"`
	}
	for i, t := range r.tables {
		if !t.atomic {
			continue
		}
		seen, err := queryRow[size](ctx, r.db, `SELECT count(*) FILTER (WHERE name = $1) AS old_rows, count(*) FILTER (WHERE name <> $1) AS new_rows FROM `+t.name, old)
		switch {
		case err != nil:
			return err
		case seen == size{New: len(t.after)}:
			r.tables[i].replaced = true
		case t.replaced:
			return fmt.Errorf("a reader saw %d old and %d new rows in %s, after it had been replaced", seen.Old, seen.New, t.name)
		case seen != size{Old: len(t.before)}:
			return fmt.Errorf("a reader saw %d of %d old rows and %d of %d new ones in %s", seen.Old, len(t.before), seen.New, len(t.after), t.name)
		}
	}
	return nil
}

// written counts the records that an instance has written so far: in its tables
// where they show it, and otherwise in the ledger.
func (r *round) written(ctx context.Context, instance int64) (total int64, err error) {
	if len(r.appendedTo) == 0 {
		return queryRow[int64](ctx, r.db, `
			SELECT coalesce(sum(written), 0) FROM (`+selectWritten+`) w JOIN tranche_step USING (step_id)
			WHERE instance_token IN (SELECT instance_token FROM tranche_execution WHERE job_instance_id = $1)`, instance)
	}
	for _, name := range r.appendedTo {
		rows, err := queryRow[int64](ctx, r.db, `SELECT count(*) FROM `+name)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

const selectWritten = `SELECT step_id, written FROM tranche_chunk UNION ALL SELECT step_id, written FROM tranche_tally`
