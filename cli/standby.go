package cli

import (
	"github.com/tranche/tranche/internal/admin/standby"
	"github.com/tranche/tranche/internal/store/history"
)

// standBy takes over from dead managers until it is signalled.
func (r *restarter) standBy() (err error) {
	if r.repository, err = r.store.History(r.stopping); err != nil {
		return err
	}
	r.releaseHeld() // a standby has no end to wait for
	s := standby.Standby{
		Store: r.store, Log: r.log, MaxTakeovers: r.maxTakeovers, NeedsOperator: r.reports.NeedsOperator,
		Selects: func(e history.Execution) bool { return r.reports.CanRun(e) && r.selects(e) },
		Resume:  func(e history.Execution) { _ = r.resume(e.ID) }, // it reports its own outcome, and the standby goes on
	}
	defer r.metrics.AddStandby(func() bool { return s.Reachable() && r.conn.IsConnected() }, s.Takeovers)()
	s.Run(r.stopping, r.repository)
	return nil
}
