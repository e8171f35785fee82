package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	// repeatsValue says that some launch of the instance allowed repeats.
	repeatsValue = chunk.Value[bool](".load.repeats")
	// pipedValue identifies an input that has a pipe in it, once all of it is read.
	pipedValue = chunk.Value[string](".load.piped")
)

// tableWriter also tells the ledger which files go into the table. The table
// writer's methods come first, as they lock what the ledger knows of the table.
type tableWriter struct {
	table.Writer
	source  connector.Source
	launch  *Launch
	manager *managerState
	sheet   string
}

// managerState passes from one of the writer's optional methods to the next.
type managerState struct {
	input  *input.Input
	files  []ledger.File
	target *table.Target
}

func (w tableWriter) Check(ctx context.Context, step *chunk.Control) error {
	if err := w.checkSameInput(ctx, step); err != nil {
		return err
	}
	schema, err := w.source.Schema(step)
	if err != nil {
		return err
	}
	w.manager.input = schema.Files
	if err := w.Writer.Check(ctx, step); err != nil {
		return err
	}
	w.manager.files, err = describeFiles(ctx, schema.Files)
	return err
}

func (w tableWriter) rereadable() bool {
	return w.manager.input.Rereadable() && (w.launch == nil || !w.launch.GroupHasPipe)
}

func (w tableWriter) opened(ctx context.Context, step *chunk.Control, tx sqldb.Tx, target *table.Target) error {
	if w.launch != nil && w.launch.Repeats {
		if err := repeatsValue.Set(ctx, true); err != nil {
			return err
		}
	}
	w.manager.target = target
	if err := w.checkRepeats(ctx, tx, step); err != nil {
		return err
	}
	return w.Entry(ctx, step, target.Name).AddFiles(ctx, tx, w.manager.files)
}

func (w tableWriter) checkRepeats(ctx context.Context, tx sqldb.Tx, step *chunk.Control) error {
	if w.Mode != table.Append {
		return nil
	}
	loaded, err := loadedLike(ctx, tx, w.manager.target, w.manager.files, w.sheet, step.StepID)
	repeat := cmp.Or(findSame(w.manager.files, loaded), findEdited(w.manager.files, loaded))
	if repeat == nil {
		return err
	}
	if allowed, _ := repeatsValue.Get(ctx); !allowed && !repeat.isAllowed() {
		return repeat.refusal(w.Name)
	}
	jobctx.Logger(ctx).Warn(repeat.describe(w.Name) + "; its rows will be there twice")
	return nil
}

func (w tableWriter) Finish(ctx context.Context, step *chunk.Control) error {
	if err := w.Writer.Finish(ctx, step); err != nil {
		return err
	}
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	// Another load may have added the same files while these were only staged.
	if allowed, _ := repeatsValue.Get(ctx); w.Staged(ctx) && !allowed {
		if err := w.checkRepeats(ctx, tx, step); err != nil {
			return err
		}
	}
	objects, files := w.manager.input.Objects(), slices.Clone(w.manager.files)
	for i := range files {
		files[i].Digest = objects[i].Digest // a pipe's is known only now
	}
	if location.AnyPipe(objects) {
		if err := pipedValue.Set(ctx, digestsOf(objects)); err != nil {
			return err
		}
	}
	files = slices.DeleteFunc(files, func(f ledger.File) bool { return len(f.FirstRecords.V) == 0 })
	return w.Entry(ctx, step, w.manager.target.Name).FinishFiles(ctx, tx, files)
}
