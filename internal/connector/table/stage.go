package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
)

// An unlogged stage spares the server from logging each row twice, but a crash or failover
// empties it. So only an input that can be read again has one, and the step's crash marker is
// looked for before a restart builds on the staged rows, and in the transaction that publishes them.

func (w Writer) isRereadable() bool { return w.Rereadable != nil && w.Rereadable() }

// planUnloggedStage leaves a logged stage that holds rows as it is.
func (s session) planUnloggedStage(ctx context.Context, l *load) {
	l.UnloggedStage = s.isRereadable() && s.Atomic && l.Shared == nil && s.tx.DB.Dialect.HasUnloggedTables()
	if old, ok := planValue.Get(ctx); ok && s.step.Committed > 0 && !old.UnloggedStage {
		l.UnloggedStage = false
	}
}

// checkStage fails with [errs.ErrStageLost] if committed rows have left the stage.
func (l *load) checkStage(ctx context.Context) error {
	if !l.UnloggedStage || l.step.Committed == 0 {
		return nil
	}
	crashed, err := ledger.CrashedSinceMarker(ctx, l.Tx, l.Identity.CrashMarker)
	if crashed {
		return errs.Mark(errs.ErrStageLost, fmt.Errorf("%w, and the rows that were staged for table %s are lost", errCrashed, l.Name))
	}
	return err
}

// requireStage is checkStage for when it is too late for the execution to start over.
func (l *load) requireStage(ctx context.Context) error {
	err := l.checkStage(ctx)
	if errors.Is(err, errs.ErrStageLost) {
		return errs.Advise(err, "nothing was published, and the next run stages them again")
	}
	return err
}

// checkStageIsKept has a restart start over if it cannot build on the staged rows.
func (s session) checkStageIsKept(ctx context.Context, old *load) error {
	if old.UnloggedStage && !s.isRereadable() {
		return errs.Mark(chunk.ErrStartOver, errors.New("its rows were only staged, and a crash would now lose them for good"))
	}
	err := old.checkStage(ctx)
	if errors.Is(err, errs.ErrStageLost) {
		return errs.Mark(chunk.ErrStartOver, err)
	}
	return err
}
