package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Run is an execution in the hands of its manager. Its methods change nothing,
// and fail with ErrLeaseLost, once it has been taken from that manager.
type Run struct {
	History
	ID, Instance int64
	// Previous is the execution that this one resumes from, or 0.
	Previous int64
	// PreviousDied says that it never ended, so its steps may still be open.
	PreviousDied bool
	Token        string
	// InstanceStarted is that of the [Launch].
	InstanceStarted time.Time

	lease  time.Duration
	launch Launch
}

// ErrLeaseLost says that the execution is no longer this manager's.
var ErrLeaseLost = errors.New("this manager has lost its lease: another has taken the job over, or an operator has ended the execution")

// StopRequest is what an operator has asked of a running execution.
type StopRequest string

// The ways to stop.
const (
	Savepoint StopRequest = "savepoint"
	StopNow   StopRequest = "now"
)

// withLease renews the lease, and runs fn under its lock.
func (r Run) withLease(ctx context.Context, fn func(context.Context, sqldb.Tx) error) error {
	err := r.DB.LeaseTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.QueueChange(ctx, fmt.Sprintf(`
			UPDATE meta.tranche_execution SET lease_until = %[2]s + %[3]d
			WHERE job_execution_id = %[1]d AND lease_until IS NOT NULL
			  AND EXISTS (SELECT 1 FROM meta.batch_job_execution WHERE job_execution_id = %[1]d AND `+isActive+`)`, r.ID, tx.DB.Dialect.UnixMillis(), r.lease.Milliseconds()))
		if err != nil {
			return err
		}
		return fn(ctx, tx)
	})
	if sqldb.CauseOf(err) == sqldb.NoRowChanged {
		return ErrLeaseLost
	}
	return err
}

// IsFirst reports whether it resumes no earlier execution.
func (r Run) IsFirst() bool { return r.Previous == 0 }

// Start marks the execution STARTED. The fence must be up: it also ends the
// instance's dead executions, and copies all its counters from the ledger.
func (r Run) Start(ctx context.Context, tallies []ledger.Tally) error {
	return r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if !r.IsFirst() {
			if err := failDead(ctx, tx, r.Instance, r.ID); err != nil {
				return err
			}
			if err := copyCounts(ctx, tx, r.Instance, tallies, nil); err != nil {
				return err
			}
		}
		return tx.Queue(ctx, `UPDATE meta.batch_job_execution SET status = 'STARTED', `+bumpVersion(tx)+` WHERE job_execution_id = $1 AND status = 'STARTING'`, r.ID)
	})
}

// bumpVersion is the SQL that every update of one of Spring Batch's rows includes.
func bumpVersion(tx sqldb.Tx) string {
	return `version = version + 1, last_updated = ` + tx.DB.Dialect.LocalTime()
}

// failDead fails the instance's executions before the given one that never ended.
func failDead(ctx context.Context, tx sqldb.Tx, instance, before int64) error {
	dead, err := selectExecutions(ctx, tx, `WHERE t.job_instance_id = $1 AND t.job_execution_id < $2 AND `+isActive, instance, before)
	for _, e := range dead {
		if err == nil {
			err = end(ctx, tx, e.ID, e.Launch.V, Outcome{Status: Failed, Ending: Died, Message: "the manager died, or lost touch with the repository"})
		}
	}
	return err
}

// Heartbeat is what a manager reports as it renews its lease.
type Heartbeat struct {
	Progress Progress
	// Tallies are the ledger's, or nil if it could not be read.
	Tallies  []ledger.Tally
	Stopping bool
	// StopRequested tells a stop that was asked for from a shutdown.
	StopRequested bool
}

// Renew renews the lease, records the heartbeat, and returns any request to stop.
func (r Run) Renew(ctx context.Context, p Heartbeat) (request StopRequest, err error) {
	err = r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		for _, t := range p.Tallies {
			if t.Epoch != r.ID {
				continue
			}
			if err := setCounts(ctx, tx, t, ` AND `+isActive); err != nil {
				return err
			}
		}
		if err := r.noteStopRequest(ctx, tx, p.StopRequested); err != nil {
			return err
		}
		if p.Stopping {
			if err := markStopping(ctx, tx, r.ID); err != nil {
				return err
			}
		}
		if err := r.saveProgress(ctx, tx, p.Progress); err != nil {
			return err
		}
		// Spring Batch's operators ask for a stop by setting the status.
		request, err = sqldb.Get[StopRequest](sqldb.Committing(ctx), tx, `
			SELECT CASE WHEN t.stop_request = '' AND e.status = 'STOPPING' THEN 'savepoint' ELSE t.stop_request END
			FROM meta.tranche_execution t JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id WHERE t.job_execution_id = $1`, r.ID)
		return err
	})
	return request, err
}

func (r Run) saveProgress(ctx context.Context, tx sqldb.Tx, p Progress) error {
	return tx.Queue(ctx, `UPDATE meta.tranche_execution SET progress = $2 WHERE job_execution_id = $1`, r.ID, sqldb.JSON[Progress]{V: p})
}

// noteStopRequest records a request that has not come through the repository.
func (r Run) noteStopRequest(ctx context.Context, tx sqldb.Tx, requested bool) error {
	if !requested {
		return nil
	}
	return tx.Queue(ctx, `UPDATE meta.tranche_execution SET stop_request = 'savepoint' WHERE job_execution_id = $1 AND stop_request = ''`, r.ID)
}

func markStopping(ctx context.Context, tx sqldb.Tx, id int64) error {
	return tx.Queue(ctx, `UPDATE meta.batch_job_execution SET status = 'STOPPING', `+bumpVersion(tx)+`
		WHERE job_execution_id = $1 AND status IN ('STARTING', 'STARTED')`, id)
}

// Outcome is how an execution or one of its steps ended.
type Outcome struct {
	Status  Status
	Ending  Ending
	Message string
	// MessageInGo and StopRequested are stored only for an execution; see [Progress] and [Execution].
	MessageInGo   string
	StopRequested bool
	// Context is the execution context, for operators to read.
	Context jobctx.Entries
}

// End gives the execution its terminal status and gives up the lease. Calling it
// again, after a commit whose outcome was unknown, is harmless.
func (r Run) End(ctx context.Context, o Outcome, p Progress) error {
	p.MessageInGo = sqldb.Text(o.MessageInGo, longText)
	err := r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if err := saveContext(ctx, tx, "job", r.ID, o.Context); err != nil {
			return err
		}
		if err := r.saveProgress(ctx, tx, p); err != nil {
			return err
		}
		if err := r.noteStopRequest(ctx, tx, o.StopRequested); err != nil {
			return err
		}
		return end(ctx, tx, r.ID, r.launch, o)
	})
	if errors.Is(err, ErrLeaseLost) {
		if e, lookup := r.Execution(ctx, r.ID); lookup == nil && e.Status == o.Status && e.Message == sqldb.Text(o.Message, longText) {
			return nil
		}
	}
	return err
}

// Release gives up the lease of an execution that could not be ended, so that
// the next manager need not wait for it.
func (r Run) Release(ctx context.Context) error {
	return r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		return tx.Queue(ctx, `UPDATE meta.tranche_execution SET lease_until = NULL WHERE job_execution_id = $1`, r.ID)
	})
}

// end closes whatever is still active of an execution and its steps.
func end(ctx context.Context, tx sqldb.Tx, id int64, launch Launch, o Outcome) error {
	launch.Ended = timestamp()
	err := tx.Queue(ctx, `UPDATE meta.tranche_execution SET lease_until = NULL, ending = $2, unfinished = unfinished AND $3, launch = $4 WHERE job_execution_id = $1`,
		id, string(o.Ending), o.Status != Completed, sqldb.JSON[Launch]{V: launch})
	if err != nil {
		return err
	}
	if err := setOutcome(ctx, tx, "batch_step_execution", "job_execution_id", id, o); err != nil {
		return err
	}
	return setOutcome(ctx, tx, "batch_job_execution", "job_execution_id", id, o)
}

func setOutcome(ctx context.Context, tx sqldb.Tx, table, idColumn string, id int64, o Outcome) error {
	return tx.Queue(ctx, `
		UPDATE meta.`+table+` SET status = $2, exit_code = $4, exit_message = $3, end_time = `+tx.DB.Dialect.LocalTime()+`, `+bumpVersion(tx)+`
		WHERE `+idColumn+` = $1 AND `+isActive, id, string(o.Status), sqldb.Text(o.Message, longText), string(o.Status))
}

// Reported records that the user has been told of an execution's completion.
func (h History) Reported(ctx context.Context, id int64) error {
	return h.DB.RunShort(ctx, `UPDATE meta.tranche_execution SET ending = '' WHERE job_execution_id = $1 AND ending = 'unreported'`, id)
}

// InheritContent is for an execution that has run no step. It gives it the
// fingerprint of the last that did, which is of the input that was really read.
func (r Run) InheritContent(ctx context.Context) (content string, err error) {
	err = r.withLease(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		content, err = sqldb.Get[string](ctx, tx, `
			UPDATE meta.tranche_execution SET content_key = coalesce((
				SELECT t.content_key FROM meta.tranche_execution t JOIN meta.batch_step_execution s ON s.job_execution_id = t.job_execution_id
				WHERE t.job_instance_id = $2 ORDER BY s.step_execution_id DESC LIMIT 1), content_key)
			WHERE job_execution_id = $1 RETURNING content_key`, r.ID, r.Instance)
		return err
	})
	return content, err
}
