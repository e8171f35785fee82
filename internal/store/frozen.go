package store

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/store/history"
)

// EvictFrozen ends the transactions of managers that have lost their lease and hold
// somebody up, and returns their executions. It spares those of the caller, whose entry in
// the launch log is logID.
func (s *Store) EvictFrozen(ctx context.Context, logID string) (evicted []int64, err error) {
	blocking, err := s.target.Dialect.BlockingManagers(ctx, s.target)
	for _, tag := range blocking {
		ended, failure := s.evictIfFrozen(ctx, ledger.StepRef{Ledger: ledger.Ledger{DB: s.target}, Step: tag.Step, Epoch: tag.Epoch}, logID)
		if err = errors.Join(err, failure); ended > 0 {
			evicted = append(evicted, tag.Epoch)
		}
	}
	return evicted, err
}

func (s *Store) evictIfFrozen(ctx context.Context, ref ledger.StepRef, logID string) (ended int, err error) {
	e, err := history.History{DB: s.repository}.Execution(ctx, ref.Epoch)
	if err != nil || e.Running() || e.Launch.V.LogID == logID {
		return 0, err
	}
	// Another repository has executions of the same numbers.
	if step, err := ref.Ledger.Step(ctx, ref.Step); err != nil || step.Instance != e.Token {
		return 0, err
	}
	return ref.Evict(ctx, 0)
}
