package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/wait"
)

// revokeLease takes the lease of an execution that is not running. A manager
// that wakes up afterwards cannot renew it.
func revokeLease(ctx context.Context, tx sqldb.Tx, e Execution) error {
	if e.Running() {
		return denyRunning(e)
	}
	revoked, err := tx.RunCounted(ctx, `UPDATE meta.tranche_execution SET lease_until = NULL WHERE job_execution_id = $1 AND coalesce(lease_until, 0) = $2`, e.ID, e.LeaseUntil)
	if err == nil && revoked == 0 {
		return denyRunning(e) // it has just renewed it
	}
	return err
}

// AwaitLease calls take until it is not denied by a lease. A lease that is
// renewed meanwhile has a live manager, and the denial stands; any other runs
// out. waiting is called once, when the wait begins.
func AwaitLease(ctx context.Context, waiting func(holder Execution), take func() error) error {
	return awaitLease(ctx, nil, waiting, take)
}

// Alive watches an execution's lease until it is renewed or runs out.
func (h History) Alive(ctx context.Context, e Execution) (bool, error) {
	err := awaitLease(ctx, &e, nil, func() error {
		now, err := h.Execution(ctx, e.ID)
		if err == nil && now.Running() {
			return denyRunning(now)
		}
		return err
	})
	if errors.Is(err, errs.ErrRunning) {
		return true, nil
	}
	return false, err
}

// awaitLease starts from holder's lease, or if that is nil, from the first that it meets.
func awaitLease(ctx context.Context, holder *Execution, waiting func(Execution), take func() error) error {
	const poll = 100 * time.Millisecond
	for {
		err := take()
		denial, denied := errors.AsType[*Denial](err)
		if !denied || !denial.By.Running() || holder != nil && (denial.By.ID != holder.ID || denial.By.LeaseUntil != holder.LeaseUntil) {
			return err
		}
		if holder == nil {
			holder = &denial.By
			waiting(*holder)
		}
		if !wait.Sleep(ctx, poll) {
			return errs.Mark(errs.ErrStopped, fmt.Errorf("stopped while waiting for the lease of execution %d", holder.ID))
		}
	}
}
