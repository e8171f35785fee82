package history

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// Pruning is what can go of one instance that is over.
type Pruning struct {
	Last Execution
	// Drop are the executions to delete. Whole says that they are all there are.
	Drop  []int64
	Whole bool
}

// candidate is an execution, with what it means to later launches.
type candidate struct {
	ID       int64 `db:"id"`
	Instance int64 `db:"instance"`
	// Consulted says that chooseInstance can still find this execution, and
	// Shadows that without it, it would find another instance's.
	Consulted bool `db:"consulted"`
	Shadows   bool `db:"shadows"`
	// HoldsKey says that it is its instance's last with these parameters. The
	// instance's job key may be theirs, so it stays for as long as the instance.
	HoldsKey bool `db:"holds_key"`
}

// Prunable looks at up to limit of Tranche's instances that have been over for
// at least age, newest first, below the execution id before (0 for no bound).
//
// Pruning never changes what a launch decides: an execution stays for as long as
// it is the newest of its parameters or of its input's content, and either
// refuses a repeat or keeps an older one from doing so.
func (h History) Prunable(ctx context.Context, age time.Duration, before int64, limit int) ([]Pruning, error) {
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) ([]Pruning, error) {
		d := tx.DB.Dialect
		old := d.SecondsBetween(`coalesce(e.last_updated, e.end_time)`, d.LocalTime())
		lasts, err := selectExecutions(ctx, tx, fmt.Sprintf(`
			WHERE t.job_execution_id < $1 AND e.status IN ('COMPLETED', 'ABANDONED') AND %s >= $2
			  AND NOT EXISTS (SELECT 1 FROM meta.tranche_execution n WHERE n.job_instance_id = t.job_instance_id AND n.job_execution_id > t.job_execution_id)
			ORDER BY t.job_execution_id DESC LIMIT %d`, old, limit), cmp.Or(before, math.MaxInt64), age.Seconds())
		if len(lasts) == 0 {
			return nil, err
		}
		candidates, err := candidatesOf(ctx, tx, lasts)
		prunings := make([]Pruning, len(lasts))
		for i, last := range lasts {
			prunings[i] = pruningOf(last, slices.DeleteFunc(slices.Clone(candidates), func(d candidate) bool { return d.Instance != last.Instance }))
		}
		return prunings, err
	})
}

func candidatesOf(ctx context.Context, tx sqldb.Tx, lasts []Execution) ([]candidate, error) {
	instances := make([]int64, len(lasts))
	for i, last := range lasts {
		instances[i] = last.Instance
	}
	// The three searches are those of chooseInstance and refuseRepeat.
	const (
		family  = `o.family_key = t.family_key`
		content = `o.content_key <> '' AND o.content_key = t.content_key AND o.ending <> 'refused'`
		job     = `true`
		other   = `EXISTS (SELECT 1 FROM meta.tranche_execution o WHERE o.job_name = t.job_name AND `
	)
	newest := func(search string) string {
		return `NOT ` + other + search + ` AND o.job_execution_id > t.job_execution_id)`
	}
	shadows := func(search string) string {
		return newest(search) + ` AND ` + other + search + ` AND o.job_instance_id <> t.job_instance_id)`
	}
	// An execution that Spring Batch added to the instance keeps it whole.
	return sqldb.Select[candidate](ctx, tx, `
		SELECT e.job_execution_id AS id, e.job_instance_id AS instance,
			t.job_execution_id IS NULL OR `+newest(family)+` OR t.content_key <> '' AND `+newest(content)+` AS consulted,
			t.job_execution_id IS NULL OR `+shadows(family)+` OR `+shadows(content)+` OR `+shadows(job)+` AS shadows,
			`+newest(family+` AND o.job_instance_id = t.job_instance_id`)+` AS holds_key
		FROM meta.batch_job_execution e
		LEFT JOIN meta.tranche_execution t ON t.job_execution_id = e.job_execution_id AND t.job_instance_id = e.job_instance_id
		WHERE e.job_instance_id IN (`+sqldb.Integers(instances)+`)`)
}

func pruningOf(last Execution, executions []candidate) Pruning {
	needed := func(d candidate) bool { return d.Shadows || d.Consulted && last.Status == Completed }
	p := Pruning{Last: last, Whole: !slices.ContainsFunc(executions, needed)}
	for _, d := range executions {
		if p.Whole || !d.HoldsKey && !needed(d) {
			p.Drop = append(p.Drop, d.ID)
		}
	}
	return p
}

// Prune carries prunings out, in one transaction. An instance that stays keeps
// its totals, and loses its checkpoints and progress.
func (h History) Prune(ctx context.Context, prunings []Pruning) error {
	const timeout = 5 * time.Minute // Spring Batch's own schema has no index on its foreign keys
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return h.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		// No job has an empty name. Two prunes must not both move the same counts.
		if err := lockJob(ctx, tx, ""); err != nil {
			return err
		}
		const none = 0 // IN needs a list, and none of Tranche's rows has this id
		executions, instances, kept := []int64{none}, []int64{none}, []int64{none}
		for _, p := range prunings {
			if executions = append(executions, p.Drop...); p.Whole {
				instances = append(instances, p.Last.Instance)
				continue
			}
			if kept = append(kept, p.Last.Instance); len(p.Drop) > 0 {
				if err := inheritCounts(ctx, tx, p); err != nil {
					return err
				}
			}
		}
		for _, statement := range deletions(sqldb.Integers(executions), sqldb.Integers(instances), sqldb.Integers(kept)) {
			if err := tx.Run(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

// deletions keep to Tranche's rows, as Spring Batch may have an execution 0.
func deletions(executions, instances, kept string) []string {
	dropped := `job_execution_id IN (SELECT job_execution_id FROM meta.tranche_execution WHERE job_execution_id IN (` + executions + `))`
	trimmed := `job_execution_id IN (SELECT job_execution_id FROM meta.tranche_execution WHERE job_instance_id IN (` + kept + `))`
	const ofSteps = ` WHERE step_execution_id IN (SELECT step_execution_id FROM meta.batch_step_execution WHERE `
	return []string{
		`DELETE FROM meta.tranche_checkpoint` + ofSteps + dropped + `)`,
		`DELETE FROM meta.tranche_checkpoint` + ofSteps + trimmed + `)`,
		`UPDATE meta.tranche_execution SET progress = '{"pruned":true}' WHERE job_instance_id IN (` + kept + `)`,
		`DELETE FROM meta.batch_step_execution_context` + ofSteps + dropped + `)`,
		`DELETE FROM meta.batch_step_execution WHERE ` + dropped,
		`DELETE FROM meta.batch_job_execution_context WHERE ` + dropped,
		`DELETE FROM meta.batch_job_execution_params WHERE ` + dropped,
		`DELETE FROM meta.batch_job_execution WHERE ` + dropped,
		`DELETE FROM meta.batch_job_instance WHERE job_instance_id IN (SELECT job_instance_id FROM meta.tranche_execution WHERE job_instance_id IN (` + instances + `))`,
		`DELETE FROM meta.tranche_execution WHERE job_execution_id IN (` + executions + `)`,
	}
}

// inheritCounts gives the last execution the work of those that are dropped.
func inheritCounts(ctx context.Context, tx sqldb.Tx, p Pruning) error {
	steps, err := stepsOf(ctx, tx, p.Last.Instance)
	if err != nil {
		return err
	}
	totals := map[string]*ledger.Tally{}
	for _, step := range slices.Backward(steps) {
		if step.Execution != p.Last.ID && !slices.Contains(p.Drop, step.Execution) {
			continue
		}
		if totals[step.Name] == nil {
			totals[step.Name] = &ledger.Tally{Step: step.Name, Epoch: p.Last.ID}
			// The last execution has no row for a step that it passed over.
			if err := tx.Run(ctx, `UPDATE meta.batch_step_execution SET job_execution_id = $2 WHERE step_execution_id = $1`, step.ID, p.Last.ID); err != nil {
				return err
			}
		}
		totals[step.Name].Counts = totals[step.Name].Plus(step.Counts)
	}
	for _, total := range totals {
		if err := setCounts(ctx, tx, *total, ""); err != nil {
			return err
		}
	}
	return nil
}

// AllowDeletes must come before Prune: a database's replication may forbid deleting
// from a table that has no primary key. With noDDL it only checks.
func (h History) AllowDeletes(ctx context.Context, noDDL bool) error {
	return h.DB.Dialect.AllowDeletes(ctx, h.DB, noDDL)
}
