package jobrepo

import (
	"context"
	"log/slog"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/operate"
)

// Stop asks an execution to stop at a savepoint, whichever process runs it, and returns it
// once it has ended: as STOPPED, unless it completed or failed first. If its manager is dead,
// Stop ends it in its place. If ctx ends during the wait, the request stands.
//
// A job's own code calls tranche.StopJob instead, as Stop would wait for its caller.
func (r *Repo) Stop(ctx context.Context, execution int64) (Execution, error) {
	if _, err := r.operator().Stop(ctx, execution, history.Savepoint); err != nil {
		return Execution{}, errs.ForLibrary(err)
	}
	return r.Execution(ctx, execution)
}

// Abandon gives up the instance whose last execution this is: its rows stay, it cannot be
// restarted, and the same parameters start a new instance. The error matches manager.ErrRunning
// if it is running, ErrComplete if it has completed, and ErrRefused if it is not the last or
// is abandoned already. What Abandon cannot clean up, it logs to slog.Default().
func (r *Repo) Abandon(ctx context.Context, execution int64) (Execution, error) {
	if _, err := r.operator().Abandon(ctx, execution); err != nil {
		return Execution{}, errs.ForLibrary(err)
	}
	return r.Execution(ctx, execution)
}

func (r *Repo) operator() operate.Operator {
	return operate.Operator{Store: r.store(), Logger: slog.Default()}
}
