package history

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/ledger"
	"github.com/tranche/tranche/internal/verdict"
)

// RequestStop asks an execution's manager to stop. It has no effect on one that
// has ended, and a request to stop now is never softened.
func (h History) RequestStop(ctx context.Context, id int64, how StopRequest) error {
	return h.DB.Brief(ctx, func(ctx context.Context, tx database.Tx) error {
		err := tx.Run(ctx, `UPDATE meta.tranche_execution SET stop_request = $2 WHERE job_execution_id = $1 AND stop_request <> 'now'`, id, string(how))
		if err != nil {
			return err
		}
		return markStopping(ctx, tx, id)
	})
}

// Seize takes the lease from an instance's last execution, for an operator who
// will end it. While the lease is held it fails with a [Denial].
func (h History) Seize(ctx context.Context, id int64) error {
	return h.asLast(ctx, id, revokeLease)
}

// Settle ends a seized execution, whose fence must be closed, as STOPPED or
// ABANDONED. Abandoning is the one change that a terminal status allows, as in
// Spring Batch; the message is kept. Nil tallies leave the counters alone.
func (h History) Settle(ctx context.Context, id int64, status Status, tallies []ledger.Tally) error {
	return h.asLast(ctx, id, func(ctx context.Context, tx database.Tx, e Execution) error {
		if err := buryDead(ctx, tx, e.Instance, id); err != nil {
			return err
		}
		if tallies != nil {
			if err := copyCounts(ctx, tx, e.Instance, tallies); err != nil {
				return err
			}
		}
		if e.Status.Active() {
			if err := end(ctx, tx, id, Outcome{Status: Stopped, Message: "stopped by an operator after its manager had died"}); err != nil {
				return err
			}
		}
		if status != Abandoned {
			return nil
		}
		if err := tx.Run(ctx, `UPDATE meta.tranche_execution SET unfinished = false WHERE job_execution_id = $1`, id); err != nil {
			return err
		}
		return tx.Run(ctx, `UPDATE meta.batch_job_execution SET status = 'ABANDONED', exit_code = 'ABANDONED', `+touch(tx)+` WHERE job_execution_id = $1`, id)
	})
}

// asLast runs fn with launches held off, if the execution is the last of an
// instance that is not over.
func (h History) asLast(ctx context.Context, id int64, fn func(context.Context, database.Tx, Execution) error) error {
	return h.DB.Brief(ctx, func(ctx context.Context, tx database.Tx) error {
		e, err := h.executionByID(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := lockJob(ctx, tx, e.Job); err != nil {
			return err
		}
		last, found, err := newest(ctx, tx, `t.job_instance_id = $1`, e.Instance)
		switch {
		case err != nil:
			return err
		case !found:
			return verdict.Refuse(fmt.Errorf("execution %d was not run by Tranche, which leaves it alone", id))
		case last.Status == Completed:
			return deny(verdict.ErrComplete, last, "execution %d has already completed this instance", last.ID)
		case last.Status == Abandoned:
			return verdict.Refuse(fmt.Errorf("execution %d is already abandoned", last.ID))
		case last.ID != id:
			return verdict.Refuse(fmt.Errorf("execution %d has been followed by execution %d; name that one", id, last.ID))
		}
		return fn(ctx, tx, last)
	})
}

// Alive watches an execution's lease until it is renewed or runs out.
func (h History) Alive(ctx context.Context, e Execution) (bool, error) {
	err := AwaitLease(ctx, func(Execution) {}, func() (err error) {
		seen := e
		if e, err = h.Execution(ctx, e.ID); err == nil && e.Running() {
			if e.LeaseUntil != seen.LeaseUntil {
				return verdict.ErrRunning
			}
			return denyRunning(e)
		}
		return err
	})
	if errors.Is(err, verdict.ErrRunning) {
		return true, nil
	}
	return false, err
}
