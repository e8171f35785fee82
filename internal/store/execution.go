package store

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
)

// Execution finds an execution, and creates no tables. It fails with history.ErrNoExecution
// also if there are none.
func (s *Store) Execution(ctx context.Context, id int64) (history.History, history.Execution, error) {
	repository, err := s.ExistingHistory(ctx)
	if errors.Is(err, ErrEmpty) {
		err = errs.Mark(history.ErrNoExecution, err)
	}
	if err != nil && !sqldb.Classify(err).Transient() {
		err = errs.Usage(err)
	}
	if err != nil {
		return repository, history.Execution{}, err
	}
	e, err := repository.Execution(ctx, id)
	return repository, e, err
}
