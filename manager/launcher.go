package manager

import (
	"cmp"
	"context"
	"errors"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// runLauncher runs a step that launches other instances. It holds no transaction
// meanwhile, and has no timeout, as each of those has its own.
func (s *stepRun) runLauncher() error {
	s.wrote.Store(true)
	counts, cause := s.step.Launch(s.scoped(s.signals.reading, s.values().Seal()), s.row.ID)
	if cause != nil && !errors.Is(cause, ErrStopped) {
		cause = errors.New(cause.Error()) // another instance's exit code is not this one's
	}
	row, err := s.finalUpdate(s.signals.closing, func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
		if step.Spec.V = s.spec(); cause == nil {
			step.State, step.Prepared = ledger.Done, true
		}
		return ledger.SetTotal(ctx, tx, step, counts)
	})
	if err != nil {
		return s.close(cmp.Or(cause, err))
	}
	s.row = row
	return cause
}
