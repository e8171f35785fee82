package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// BeginStep creates a step execution, or finds the one that an earlier call made.
func (r Run) BeginStep(ctx context.Context, name string) (id int64, err error) {
	err = r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		const step = `meta.batch_step_execution WHERE job_execution_id = $1 AND step_name = $2`
		next, args, err := tx.DB.Dialect.NextID(ctx, tx, "batch_step_execution", []any{r.ID, name, name})
		if err != nil {
			return err
		}
		now := tx.DB.Dialect.LocalTime()
		err = tx.Queue(ctx, `
			INSERT INTO meta.batch_step_execution (step_execution_id, version, step_name, job_execution_id, create_time, start_time, status, commit_count,
				read_count, filter_count, write_count, read_skip_count, write_skip_count, process_skip_count, rollback_count, exit_code, exit_message, last_updated)
			SELECT `+next+`, 0, $3, $1, `+now+`, `+now+`, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', `+now+`
			WHERE NOT EXISTS (SELECT 1 FROM `+step+`)`, args...)
		if err != nil {
			return err
		}
		err = tx.Queue(ctx, `
			INSERT INTO meta.batch_step_execution_context (step_execution_id, short_context)
			SELECT step_execution_id, '{}' FROM `+step+` ON CONFLICT DO NOTHING`, r.ID, name)
		if err != nil {
			return err
		}
		id, err = sqldb.Get[int64](sqldb.Committing(ctx), tx, `SELECT step_execution_id FROM `+step, r.ID, name)
		return err
	})
	return id, err
}

// EndStep gives a step execution its terminal status, and the instance its
// counters as the ledger now has them.
func (r Run) EndStep(ctx context.Context, id int64, name string, o Outcome, tallies []ledger.Tally) error {
	return r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
		if r.IsFirst() { // the step has no other row, and each other step sets its own
			err = setCounts(ctx, tx, tallyOf(tallies, name, r.ID), "")
		} else {
			// A step that runs beside this one may have ended since the tallies were read.
			err = copyCounts(ctx, tx, r.Instance, tallies, func(s Step) bool { return s.Execution == r.ID && s.ID != id })
		}
		if err != nil {
			return err
		}
		if err := saveContext(ctx, tx, "step", id, o.Context); err != nil {
			return err
		}
		return setOutcome(ctx, tx, "batch_step_execution", "step_execution_id", id, o)
	})
}

// CompleteSteps is for steps that the ledger has as done. A manager that died right
// after finishing one has left its step execution open, and no other will follow.
func (r Run) CompleteSteps(ctx context.Context, names []string) error {
	return r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		steps, err := stepsOf(ctx, tx, r.Instance)
		for _, step := range steps {
			if err == nil && slices.Contains(names, step.Name) { // those that have ended keep their status
				err = setOutcome(ctx, tx, "batch_step_execution", "step_execution_id", step.ID, Outcome{Status: Completed})
			}
		}
		return err
	})
}

// saveContext fills the context row of a "job" or "step" execution.
func saveContext(ctx context.Context, tx sqldb.Tx, kind string, id int64, entries jobctx.Entries) error {
	if len(entries) == 0 {
		return nil
	}
	whole, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	short := sqldb.Text(string(whole), longText)
	return tx.Queue(ctx, `UPDATE meta.batch_`+kind+`_execution_context SET short_context = $2, serialized_context = $3 WHERE `+kind+`_execution_id = $1`,
		id, short, sql.NullString{String: string(whole), Valid: short != string(whole)})
}

// copyCounts makes an instance's counters equal to the ledger's. They can also
// fall, if the target has been put back or a step has started over. except may be nil.
func copyCounts(ctx context.Context, tx sqldb.Tx, instance int64, tallies []ledger.Tally, except func(Step) bool) error {
	steps, err := stepsOf(ctx, tx, instance)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if truth := tallyOf(tallies, step.Name, step.Execution); truth.Counts != step.Counts && (except == nil || !except(step)) {
			if err := setCounts(ctx, tx, truth, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func tallyOf(tallies []ledger.Tally, step string, execution int64) ledger.Tally {
	for _, t := range tallies {
		if t.Step == step && t.Epoch == execution {
			return t
		}
	}
	return ledger.Tally{Step: step, Epoch: execution}
}

func setCounts(ctx context.Context, tx sqldb.Tx, t ledger.Tally, condition string) error {
	// As in Spring Batch, read_count leaves out what could not be read.
	return tx.Queue(ctx, `
		UPDATE meta.batch_step_execution SET read_count = $3, write_count = $4, filter_count = $5, read_skip_count = $6,
			process_skip_count = $7, write_skip_count = $8, commit_count = $9, rollback_count = $10, `+bumpVersion(tx)+`
		WHERE job_execution_id = $1 AND step_name = $2`+condition,
		t.Epoch, t.Step, t.Records()-t.ReadSkips, t.Written, t.Filtered, t.ReadSkips, t.ProcessSkips, t.WriteSkips, t.Commits, t.Rollbacks)
}

// Step is one run of a step.
type Step struct {
	ID        int64        `db:"id"`
	Instance  int64        `db:"instance"`
	Execution int64        `db:"execution"`
	Name      string       `db:"name"`
	Status    Status       `db:"status"`
	Message   string       `db:"message"`
	Start     sql.NullTime `db:"start_time"`
	End       sql.NullTime `db:"end_time"`
	tally.Counts
}

// Steps returns the step executions of all of the instances' executions, oldest
// first.
func (h History) Steps(ctx context.Context, instances ...int64) ([]Step, error) {
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) ([]Step, error) {
		return stepsOf(ctx, tx, instances...)
	})
}

func stepsOf(ctx context.Context, tx sqldb.Tx, instances ...int64) ([]Step, error) {
	return sqldb.Select[Step](ctx, tx, `
		SELECT s.step_execution_id AS id, e.job_instance_id AS instance, s.job_execution_id AS execution, s.step_name AS name, coalesce(s.status, 'UNKNOWN') AS status,
			coalesce(s.exit_message, '') AS message, s.start_time, s.end_time,
			coalesce(write_count, 0) AS written, coalesce(filter_count, 0) AS filtered, coalesce(read_skip_count, 0) AS read_skips,
			coalesce(process_skip_count, 0) AS process_skips, coalesce(write_skip_count, 0) AS write_skips,
			coalesce(commit_count, 0) AS commits, coalesce(rollback_count, 0) AS rollbacks
		FROM meta.batch_step_execution s JOIN meta.batch_job_execution e ON e.job_execution_id = s.job_execution_id
		WHERE e.job_instance_id IN (`+sqldb.Integers(instances)+`) ORDER BY s.step_execution_id`)
}

// Total adds up the counts of steps.
func Total(steps []Step) (total tally.Counts) {
	for _, step := range steps {
		total = total.Plus(step.Counts)
	}
	return total
}

// Checkpoint is the record of one checkpoint.
type Checkpoint struct {
	Step      string `db:"step_name"`
	ID        int64  `db:"checkpoint_id"`
	Kind      string `db:"kind"`
	Status    string `db:"status"`
	Watermark int64  `db:"watermark"`
	Millis    int64  `db:"duration_ms"`
	// End is on the database's wall clock.
	End time.Time `db:"end_time"`
}

// AddCheckpoints records a step execution's checkpoints, and keeps only its
// newest few.
func (r Run) AddCheckpoints(ctx context.Context, step int64, checkpoints []Checkpoint, retain int) error {
	return r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		for _, c := range checkpoints {
			err := tx.Queue(ctx, `
				INSERT INTO meta.tranche_checkpoint (step_execution_id, checkpoint_id, kind, status, watermark, duration_ms, end_time)
				VALUES ($1, $2, $3, $4, $5, $6, `+tx.DB.Dialect.LocalTime()+`) ON CONFLICT DO NOTHING`, step, c.ID, c.Kind, c.Status, c.Watermark, c.Millis)
			if err != nil {
				return err
			}
		}
		return tx.Queue(ctx, `
			DELETE FROM meta.tranche_checkpoint WHERE step_execution_id = $1 AND checkpoint_id NOT IN
				(SELECT checkpoint_id FROM meta.tranche_checkpoint WHERE step_execution_id = $1 ORDER BY checkpoint_id DESC LIMIT $2)`, step, retain)
	})
}

// Checkpoints returns an execution's retained checkpoints, oldest first.
func (h History) Checkpoints(ctx context.Context, execution int64) ([]Checkpoint, error) {
	return sqldb.ViewRows[Checkpoint](ctx, h.DB, `
		SELECT s.step_name, c.checkpoint_id, c.kind, c.status, c.watermark, c.duration_ms, c.end_time
		FROM meta.tranche_checkpoint c JOIN meta.batch_step_execution s ON s.step_execution_id = c.step_execution_id
		WHERE s.job_execution_id = $1 ORDER BY c.step_execution_id, c.checkpoint_id`, execution)
}
