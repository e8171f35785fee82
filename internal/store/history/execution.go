// Package history reads and writes the job repository: Spring Batch's six
// tables, and the leases and checkpoint records that Tranche keeps beside them.
package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// History is the job repository in one database, whose tables must exist.
type History struct {
	DB *sqldb.DB
	// SpringOnly says that Tranche has not added its tables. Only Execution,
	// Executions and Steps work then.
	SpringOnly bool
	// NoLaunchLog says that the tables are from before there was one.
	NoLaunchLog bool
}

// Status is Spring Batch's status of an execution.
type Status string

// The statuses. The last four are terminal.
const (
	Starting  Status = "STARTING"
	Started   Status = "STARTED"
	Stopping  Status = "STOPPING"
	Stopped   Status = "STOPPED"
	Completed Status = "COMPLETED"
	Failed    Status = "FAILED"
	Abandoned Status = "ABANDONED"
)

// isActive is the SQL for a status that is not terminal.
const isActive = `status IN ('STARTING', 'STARTED', 'STOPPING')`

// Active reports whether the status is not terminal.
func (s Status) Active() bool { return s == Starting || s == Started || s == Stopping }

// Ending says more about an execution than its terminal status.
type Ending string

// The endings that matter to a restart.
const (
	// Refused executions wrote nothing.
	Refused Ending = "refused"
	// Died executions were ended by the next one.
	Died Ending = "died"
	// Unreported executions are COMPLETED, but their command has not said so yet.
	Unreported Ending = "unreported"
)

// Execution is one run of a job instance.
type Execution struct {
	ID       int64 `db:"id"`
	Instance int64 `db:"instance"`
	// Job is the kind of job, which identity, workers and restarts go by. Name is
	// what people see, and is the same unless a launch has named the instance.
	Job     string `db:"job"`
	Name    string `db:"name"`
	Status  Status `db:"status"`
	Message string `db:"message"`
	// Start and End are on the database's wall clock; their zone means nothing.
	Start   sql.NullTime `db:"start_time"`
	End     sql.NullTime `db:"end_time"`
	Seconds float64      `db:"seconds"`
	// StartMillis and EndMillis are those in Unix time, if they were in this session's zone.
	StartMillis sql.NullInt64 `db:"start_millis"`
	EndMillis   sql.NullInt64 `db:"end_millis"`

	// The rest is empty for an execution that Spring Batch ran.
	Token   string `db:"token"`
	Family  string `db:"family"`
	Run     int64  `db:"run"`
	Content string `db:"content"`
	// Target is the location of the ledger, or "" for the repository's database.
	Target  string `db:"target"`
	Manager string `db:"manager"`
	// LeaseUntil and Now are Unix milliseconds on the database's clock.
	LeaseUntil int64  `db:"lease_until"`
	Now        int64  `db:"now"`
	Ending     Ending `db:"ending"`
	// StopRequest is what has been asked of it, if anything.
	StopRequest StopRequest `db:"stop_request"`
	// Unfinished marks the last execution of an instance that is not over.
	Unfinished bool                 `db:"unfinished"`
	Launch     sqldb.JSON[Launch]   `db:"launch"`
	Progress   sqldb.JSON[Progress] `db:"progress"`
}

// Launch is what an execution was started with, secrets aside.
type Launch struct {
	Version string            `json:"version,omitempty"`
	Params  map[string]string `json:"params,omitempty"`
	RunID   string            `json:"run_id,omitempty"`
	Tuning  Tuning            `json:"tuning"`
	// Repeats says that its loads may append files that are in their tables already.
	Repeats bool `json:"repeats,omitempty"`
	// InstanceStarted is when the instance was first launched. [History.Begin] sets it.
	InstanceStarted time.Time `json:"instance_started,omitzero"`
	// Started and Ended are the execution's times, which Spring Batch's columns have without a zone.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// LedgerSchema is the meta schema in the target.
	LedgerSchema string `json:"ledger_schema,omitempty"`
	// LogID is the [LogEntry] of the command that ran it, or "".
	LogID string `json:"log_id,omitempty"`
}

// Running reports whether the execution's manager holds its lease.
func (e Execution) Running() bool { return e.Status.Active() && e.LeaseUntil > e.Now }

// Dead reports whether the execution's manager has let its lease run out.
func (e Execution) Dead() bool { return e.Token != "" && e.Status.Active() && !e.Running() }

// Over reports whether the instance can never run again after this execution.
func (e Execution) Over() bool { return e.Status == Completed || e.Status == Abandoned }

// Restartable reports whether a restart would resume from this execution.
func (e Execution) Restartable() bool { return e.Unfinished && !e.Over() && !e.Running() }

// Times returns when the execution began and ended; either may be zero. For those of Spring
// Batch and of earlier releases it must assume that their zone was this session's.
func (e Execution) Times() (started, ended time.Time) {
	either := func(stored time.Time, assumed sql.NullInt64) time.Time {
		if stored.IsZero() && assumed.Valid {
			return time.UnixMilli(assumed.Int64).UTC()
		}
		return stored
	}
	return either(e.Launch.V.Started, e.StartMillis), either(e.Launch.V.Ended, e.EndMillis)
}

// ErrNoExecution says that the repository has no such execution.
var ErrNoExecution = errors.New("no such execution")

func selectExecutions(ctx context.Context, tx sqldb.Tx, tail string, args ...any) ([]Execution, error) {
	return History{}.selectExecutions(ctx, tx, tail, args...)
}

// noExecutions stands in for tranche_execution where there is no such table.
const noExecutions = `(SELECT 0 AS job_execution_id, 0 AS job_instance_id, '' AS job_name, '' AS instance_token, '' AS family_key, 0 AS run_number,
	'' AS content_key, '' AS target, '' AS manager, 0 AS lease_until, '' AS ending, '' AS stop_request, false AS unfinished, '{}' AS launch, '{}' AS progress WHERE false)`

func (h History) selectExecutions(ctx context.Context, tx sqldb.Tx, tail string, args ...any) ([]Execution, error) {
	ours := "meta.tranche_execution"
	if h.SpringOnly {
		ours = noExecutions
	}
	d := tx.DB.Dialect
	seconds := d.SecondsBetween(`e.start_time`, `coalesce(e.end_time, `+d.LocalTime()+`)`)
	return sqldb.Select[Execution](ctx, tx, `
		SELECT e.job_execution_id AS id, e.job_instance_id AS instance, coalesce(t.job_name, i.job_name) AS job, i.job_name AS name,
			coalesce(e.status, 'UNKNOWN') AS status,
			coalesce(e.exit_message, '') AS message, e.start_time, e.end_time, coalesce(`+seconds+`, 0) AS seconds,
			`+d.UnixMillisAt(`e.start_time`)+` AS start_millis, `+d.UnixMillisAt(`e.end_time`)+` AS end_millis,
			coalesce(t.instance_token, '') AS token, coalesce(t.family_key, '') AS family, coalesce(t.run_number, 0) AS run,
			coalesce(t.content_key, '') AS content, coalesce(t.target, '') AS target, coalesce(t.manager, '') AS manager,
			coalesce(t.lease_until, 0) AS lease_until, `+d.UnixMillis()+` AS now, coalesce(t.ending, '') AS ending,
			coalesce(t.stop_request, '') AS stop_request, coalesce(t.unfinished, false) AS unfinished, t.launch, t.progress
		FROM meta.batch_job_execution e
		JOIN meta.batch_job_instance i ON i.job_instance_id = e.job_instance_id
		LEFT JOIN `+ours+` t ON t.job_execution_id = e.job_execution_id AND t.job_instance_id = e.job_instance_id `+tail, args...)
}

// newest returns the last of Tranche's executions that meets the condition.
func newest(ctx context.Context, tx sqldb.Tx, condition string, args ...any) (Execution, bool, error) {
	found, err := selectExecutions(ctx, tx, `WHERE `+condition+` ORDER BY t.job_execution_id DESC LIMIT 1`, args...)
	if len(found) == 0 {
		return Execution{}, false, err
	}
	return found[0], true, err
}

func (h History) executionByID(ctx context.Context, tx sqldb.Tx, id int64) (Execution, error) {
	found, err := h.selectExecutions(ctx, tx, `WHERE e.job_execution_id = $1`, id)
	if err != nil {
		return Execution{}, err
	}
	if len(found) == 0 {
		list := errs.Setting{Flag: "'list'", Field: "Repo.Executions"}
		return Execution{}, errs.Mark(ErrNoExecution, errs.Usage(errs.Errorf("%s has no execution %d; %s shows those it has", tx.DB.Location, id, list)))
	}
	return found[0], nil
}

// Execution returns one execution, or ErrNoExecution.
func (h History) Execution(ctx context.Context, id int64) (Execution, error) {
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) (Execution, error) {
		return h.executionByID(ctx, tx, id)
	})
}

// Filter selects executions. Its zero value selects all.
type Filter struct {
	// Job and Name are those of [Execution].
	Job, Name  string
	Status     Status
	Instance   int64
	Unfinished bool
	// Without leaves out those that have a parameter of this name.
	Without string
	// Before selects smaller ids, for paging.
	Before int64
	// Limit is 1,000 by default.
	Limit int
}

// Executions returns the executions that pass the filter, newest first.
func (h History) Executions(ctx context.Context, f Filter) ([]Execution, error) {
	conditions, args := []string{"true"}, []any{}
	require := func(wanted bool, test string, value any) {
		if wanted {
			args = append(args, value)
			conditions = append(conditions, fmt.Sprintf("%s $%d", test, len(args)))
		}
	}
	require(f.Job != "", "coalesce(t.job_name, i.job_name) =", f.Job)
	require(f.Name != "", "i.job_name =", f.Name)
	require(f.Status != "", "e.status =", string(f.Status))
	require(f.Instance != 0, "e.job_instance_id =", f.Instance)
	require(f.Before != 0, "e.job_execution_id <", f.Before)
	if f.Without != "" {
		args = append(args, f.Without)
		conditions = append(conditions, fmt.Sprintf(`NOT EXISTS (
			SELECT 1 FROM meta.batch_job_execution_params p WHERE p.job_execution_id = e.job_execution_id AND p.parameter_name = $%d)`, len(args)))
	}
	order := "e.job_execution_id"
	if f.Unfinished {
		conditions, order = append(conditions, "t.unfinished"), "t.job_execution_id"
	}
	if f.Limit <= 0 {
		f.Limit = 1000
	}
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) ([]Execution, error) {
		return h.selectExecutions(ctx, tx, fmt.Sprintf(`WHERE %s ORDER BY %s DESC LIMIT %d`, strings.Join(conditions, " AND "), order, f.Limit), args...)
	})
}
