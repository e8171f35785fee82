package manager

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
)

// runUnlessNeedless completes a command's step at once if it has nothing to do.
func (s *stepRun) runUnlessNeedless() error {
	ctx := s.scoped(s.signals.reading, nil)
	why, err := errs.Await(ctx, func() (string, error) { return s.step.Needless(ctx) })
	if why == "" || err != nil { // the step has better words for any trouble
		return s.runChunks()
	}
	s.log.Info("nothing to do: " + why)
	return s.runTask(s.signals.working, func(context.Context, *sqlx.Tx) error { return nil })
}

// notePassed says that a step is not run again, as its input may be newer by now.
func (e *execution) notePassed(step ledger.Origin) {
	e.log.Info(fmt.Sprintf("passing over step %s, which an earlier execution has done", step.Name))
}
