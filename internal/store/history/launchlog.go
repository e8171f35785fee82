package history

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// The launch log has an entry for each command that launches a job. Executions alone
// cannot show how a command ended: it may be refused before it has one, have nothing
// to do, or run many. Nothing that decides a launch reads it.

// LaunchOutcome is how a command ended, or "" if it has not.
type LaunchOutcome string

// The outcomes.
const (
	LaunchCompleted LaunchOutcome = "completed"
	// LaunchSkipped had nothing to do, and exited 0.
	LaunchSkipped LaunchOutcome = "skipped"
	LaunchFailed  LaunchOutcome = "failed"
	LaunchRefused LaunchOutcome = "refused"
	LaunchStopped LaunchOutcome = "stopped"
	// LaunchRepeated asked for work that its execution had completed, and was told so.
	LaunchRepeated LaunchOutcome = "repeated"
	// LaunchKilled lost its execution to another launch.
	LaunchKilled LaunchOutcome = "killed"
)

// LogEntry is what a command writes to the launch log.
type LogEntry struct {
	ID      string        `db:"launch_id"`
	Name    string        `db:"job_name"`
	Outcome LaunchOutcome `db:"outcome"`
	// Message is the error, or why it was skipped.
	Message string `db:"message"`
	// Instance and Execution are those of its result.
	Instance  int64  `db:"job_instance_id"`
	Execution int64  `db:"job_execution_id"`
	Manager   string `db:"manager"`
}

// LoggedLaunch is an entry as it is read.
type LoggedLaunch struct {
	LogEntry
	// Age is the seconds since it ended, or last showed that it was alive.
	Age float64 `db:"age"`
	// Alive says that it holds its lease.
	Alive bool `db:"alive"`
	// NewestExecution is the highest id that any job had reached by then.
	NewestExecution int64 `db:"newest_execution"`
}

// LogLaunch adds an entry or updates it, unless it has ended. One with no outcome is
// taken to be alive for the length of the lease.
func (h History) LogLaunch(ctx context.Context, e LogEntry, lease time.Duration) error {
	d := h.DB.Dialect
	return h.DB.RunShort(ctx, `
		INSERT INTO meta.tranche_launch AS l (launch_id, job_name, outcome, message, job_instance_id, job_execution_id, manager,
			create_time, updated_at, lease_until, newest_execution)
		VALUES ($1, $2, $3, $4, $5, $6, $7, `+d.LocalTime()+`, `+d.UnixMillis()+`, `+d.UnixMillis()+` + $8,
			(SELECT coalesce(max(job_execution_id), 0) FROM meta.batch_job_execution))
		ON CONFLICT (launch_id) DO UPDATE SET outcome = excluded.outcome, message = excluded.message,
			job_instance_id = excluded.job_instance_id, job_execution_id = excluded.job_execution_id,
			updated_at = excluded.updated_at, lease_until = excluded.lease_until, newest_execution = excluded.newest_execution
		WHERE l.outcome = ''`,
		e.ID, e.Name, string(e.Outcome), sqldb.Text(e.Message, longText), e.Instance, e.Execution, e.Manager, lease.Milliseconds())
}

// logKilled ends the entry of a dead execution that is being taken over. Were its command
// only frozen, it would otherwise wake up and be the last launch, and a failed one.
func logKilled(ctx context.Context, tx sqldb.Tx, e Execution) error {
	if !e.Dead() || e.Launch.V.LogID == "" {
		return nil
	}
	return tx.Run(ctx, `
		UPDATE meta.tranche_launch SET outcome = $2, job_instance_id = $3, job_execution_id = $4 WHERE launch_id = $1 AND outcome = ''`,
		e.Launch.V.LogID, string(LaunchKilled), e.Instance, e.ID)
}

// LastLaunch returns the launch of this name that was heard from last, or one with no ID.
func (h History) LastLaunch(ctx context.Context, name string) (LoggedLaunch, error) {
	if h.NoLaunchLog {
		return LoggedLaunch{}, nil
	}
	now := h.DB.Dialect.UnixMillis()
	found, err := sqldb.ViewRows[LoggedLaunch](ctx, h.DB, `
		SELECT launch_id, job_name, outcome, message, job_instance_id, job_execution_id, manager, newest_execution,
			(`+now+` - updated_at) / 1000.0 AS age, outcome = '' AND lease_until > `+now+` AS alive
		FROM meta.tranche_launch WHERE job_name = $1 ORDER BY updated_at DESC LIMIT 1`, name)
	if len(found) == 0 {
		return LoggedLaunch{}, err
	}
	return found[0], nil
}

// AgeOf returns the seconds since an execution ended, or else last changed. It prefers
// the launch log, as the job tables' times are in a zone that they do not name.
func (h History) AgeOf(ctx context.Context, e Execution) (float64, error) {
	d := h.DB.Dialect
	age, args := d.SecondsBetween(`coalesce(end_time, last_updated, create_time)`, d.LocalTime()), []any{e.ID}
	if !h.NoLaunchLog {
		age = `coalesce((SELECT (` + d.UnixMillis() + ` - updated_at) / 1000.0 FROM meta.tranche_launch WHERE launch_id = $2), ` + age + `)`
		args = append(args, e.Launch.V.LogID)
	}
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) (float64, error) {
		return sqldb.Get[float64](ctx, tx, `SELECT `+age+` FROM meta.batch_job_execution WHERE job_execution_id = $1`, args...)
	})
}

// PruneLaunchLog deletes the entries that are at least this old, except each name's last.
func (h History) PruneLaunchLog(ctx context.Context, age time.Duration) (err error) {
	if h.NoLaunchLog {
		return nil
	}
	const batch = 10_000
	for deleted := int64(batch); deleted == batch && err == nil; {
		err = h.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			deleted, err = tx.RunCounted(ctx, `
				DELETE FROM meta.tranche_launch WHERE launch_id IN (
					SELECT launch_id FROM meta.tranche_launch l WHERE updated_at <= `+tx.DB.Dialect.UnixMillis()+` - $1
						AND EXISTS (SELECT 1 FROM meta.tranche_launch n WHERE n.job_name = l.job_name AND n.updated_at > l.updated_at)
					LIMIT $2)`, age.Milliseconds(), batch)
			return err
		})
	}
	return err
}
