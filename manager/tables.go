package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
)

// renewTables keeps other instances off the tables that this execution has taken.
func (e *execution) renewTables(ctx context.Context) {
	if err := e.leaseTables(ctx, e.tuning.Lease); err != nil {
		e.log.Debug("cannot renew the lease on the tables", "cause", err)
	}
}

func (e *execution) releaseTables() {
	ctx, cancel := context.WithTimeout(e.signals.closing, time.Second)
	defer cancel()
	_ = e.leaseTables(ctx, 0) // otherwise the lease runs out by itself
}

func (e *execution) leaseTables(ctx context.Context, lease time.Duration) error {
	return e.ledger.DB.LeaseTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		return ledger.RenewWriters(ctx, tx, e.run.Token, e.run.ID, lease)
	})
}

// whenTablesAreFree calls open until no other instance is in its way.
func (s *stepRun) whenTablesAreFree(ctx context.Context, open func() error) error {
	for deadline := time.Now().Add(s.tuning.StallTimeout); ; {
		err := open()
		busy, ok := errors.AsType[*ledger.BusyError](err)
		if !ok || time.Now().After(deadline) {
			return err
		}
		if err := s.awaitRival(ctx, busy, deadline); err != nil {
			return s.signals.orInterruption(ctx, err)
		}
	}
}

// awaitRival waits for the lease of another instance on the table to end, and then
// fences that one's step. A live rival is waited for only if the table keeps both
// loads' rows.
func (s *stepRun) awaitRival(ctx context.Context, busy *ledger.BusyError, deadline time.Time) error {
	const poll = 100 * time.Millisecond
	for first := int64(0); wait.Sleep(ctx, poll); {
		lease, err := retry(ctx, s.caller, func(ctx context.Context) (int64, error) { return s.leaseOf(ctx, busy.Rival) })
		switch {
		case err != nil:
			return err
		case lease == 0:
			return s.fenceRival(ctx, busy.Rival)
		case first == 0:
			first = lease
			s.log.Info(fmt.Sprintf("%v; waiting", busy))
		case busy.Truncates && lease != first, time.Now().After(deadline):
			return busy
		}
	}
	return ctx.Err()
}

// leaseOf returns when a rival's lease ends, or 0. It also asks the repository, as
// the first release's managers renew no lease in the ledger.
func (s *stepRun) leaseOf(ctx context.Context, rival ledger.Writer) (until int64, err error) {
	if until, err = s.ledger.Lease(ctx, rival); until != 0 || err != nil {
		return until, err
	}
	if row, err := s.ledger.Step(ctx, rival.Step); err != nil || row.State != ledger.Open {
		return 0, err
	}
	unfinished, err := s.run.Executions(ctx, history.Filter{Unfinished: true, Status: history.Started})
	if i := slices.IndexFunc(unfinished, func(e history.Execution) bool { return e.Token == rival.Instance && e.Running() }); i >= 0 {
		return unfinished[i].LeaseUntil, nil
	}
	return 0, err
}

func (s *stepRun) fenceRival(ctx context.Context, rival ledger.Writer) error {
	row, err := retry(ctx, s.caller, func(ctx context.Context) (ledger.Step, error) { return s.ledger.Step(ctx, rival.Step) })
	if err != nil || row.State != ledger.Open {
		return err
	}
	owner := ledger.Owner{StepRef: ledger.StepRef{Ledger: s.ledger, Step: rival.Step, Epoch: rival.Execution}}
	if _, err = retry(ctx, s.caller, owner.Retire); errors.Is(err, ledger.ErrFenced) {
		return nil // its own restart has done that
	}
	return err
}

// adviseOnRival adds the next step to an error that is another instance's doing,
// and returns nil for any other.
func (e *execution) adviseOnRival(err error) error {
	if _, busy := errors.AsType[*ledger.BusyError](err); busy {
		return errs.Errorf("%w, and a load that replaces rows needs the table to itself; %s when that has ended", err, errs.RunSame)
	}
	if _, overtaken := errors.AsType[*ledger.OvertakenError](err); overtaken {
		return errs.Errorf("%w, so going on would mix old rows with new; give this instance up with %s", err, errs.Abandon(e.run.ID))
	}
	return nil
}
