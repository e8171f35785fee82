package manager

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/errs"
)

// maxRestagings keeps a load that itself brings the server down from doing so for ever.
const maxRestagings = 2

// restageIfLost follows an execution whose staged rows were lost in a crash with another, in
// which the writer has its step start over. The first cannot do so itself: only a new
// epoch shuts out its chunks that are still in the broker.
func (m *Manager) restageIfLost(ctx context.Context, result *Result, err error) error {
	for range maxRestagings {
		if !errors.Is(err, errs.ErrStageLost) {
			break
		}
		m.config.Logger.Warn("the database has lost the staged rows in a crash or failover; staging them again", "job", m.name(), "execution", result.Execution)
		next := newExecution(ctx, m, result.Execution)
		next.options.Standby = false
		*result = Result{Job: result.Job, Status: result.Status}
		err = next.launch(result)
	}
	return err
}
