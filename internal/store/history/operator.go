package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// RequestStop asks an execution's manager to stop. It has no effect on one that
// has ended, and a request to stop now is never softened.
func (h History) RequestStop(ctx context.Context, id int64, how StopRequest) error {
	return h.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `UPDATE meta.tranche_execution SET stop_request = $2 WHERE job_execution_id = $1 AND stop_request <> 'now'`, id, string(how))
		if err != nil {
			return err
		}
		return markStopping(ctx, tx, id)
	})
}

// RevokeLease takes the lease from an instance's last execution, for an operator who
// will end it. While the lease is held it fails with a [Denial].
func (h History) RevokeLease(ctx context.Context, id int64) error {
	return h.withLastExecution(ctx, id, revokeLease)
}

// EndRevoked ends a revoked execution, whose fence must be closed, as STOPPED or
// ABANDONED. Abandoning is the one change that a terminal status allows, as in
// Spring Batch; the message is kept. Nil tallies leave the counters alone.
func (h History) EndRevoked(ctx context.Context, id int64, status Status, tallies []ledger.Tally) error {
	return h.withLastExecution(ctx, id, func(ctx context.Context, tx sqldb.Tx, e Execution) error {
		if err := failDead(ctx, tx, e.Instance, id); err != nil {
			return err
		}
		if tallies != nil {
			if err := copyCounts(ctx, tx, e.Instance, tallies, nil); err != nil {
				return err
			}
		}
		if e.Status.Active() {
			if err := end(ctx, tx, id, e.Launch.V, Outcome{Status: Stopped, Message: "stopped by an operator after its manager had died"}); err != nil {
				return err
			}
		}
		if status != Abandoned {
			return nil
		}
		if err := tx.Run(ctx, `UPDATE meta.tranche_execution SET unfinished = false WHERE job_execution_id = $1`, id); err != nil {
			return err
		}
		return tx.Run(ctx, `UPDATE meta.batch_job_execution SET status = 'ABANDONED', exit_code = 'ABANDONED', `+bumpVersion(tx)+` WHERE job_execution_id = $1`, id)
	})
}

// withLastExecution runs fn with launches held off, if the execution is the last of an
// instance that is not over.
func (h History) withLastExecution(ctx context.Context, id int64, fn func(context.Context, sqldb.Tx, Execution) error) error {
	return h.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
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
			return errs.Refuse(fmt.Errorf("execution %d was not run by Tranche, which leaves it alone", id))
		case last.Status == Completed:
			return deny(errs.ErrComplete, last, "execution %d has already completed this instance", last.ID)
		case last.Status == Abandoned:
			return errs.Refuse(fmt.Errorf("execution %d is already abandoned", last.ID))
		case last.ID != id:
			return errs.Refuse(fmt.Errorf("execution %d has been followed by execution %d; name that one", id, last.ID))
		}
		return fn(ctx, tx, last)
	})
}

// An Orphan is an execution whose manager has died.
type Orphan struct {
	Execution
	// CrashLooping says that its instance has lost too many managers in a row, as if
	// its input were killing them.
	CrashLooping bool
}

// Orphans returns what a standby may take over, oldest first. It leaves out what
// failed or was asked to stop.
func (h History) Orphans(ctx context.Context, maxTakeovers int) ([]Orphan, error) {
	var orphans []Orphan
	survived := func(e Execution) bool { return e.Ending != Died && !e.Dead() }
	for _, status := range []Status{Started, Starting} {
		unfinished, err := h.Executions(ctx, Filter{Unfinished: true, Status: status})
		if err != nil {
			return nil, err
		}
		for _, e := range unfinished {
			if !e.Dead() {
				continue
			}
			recent, err := h.Executions(ctx, Filter{Instance: e.Instance, Limit: maxTakeovers + 1})
			if err != nil {
				return nil, err
			}
			orphans = append(orphans, Orphan{e, len(recent) > maxTakeovers && !slices.ContainsFunc(recent, survived)})
		}
	}
	slices.SortFunc(orphans, func(a, b Orphan) int { return cmp.Compare(a.ID, b.ID) })
	return orphans, nil
}
