package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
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
	files files
}

func (w tableWriter) Check(ctx context.Context, step *chunk.Control) (err error) {
	if err = w.Writer.Check(ctx, step); err == nil {
		w.files.opened.files, err = describeFiles(ctx, w.files.opened.input)
	}
	return err
}

func (w tableWriter) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := w.Writer.Prepare(ctx, step); err != nil {
		return err
	}
	return w.begin(ctx, step)
}

func (w tableWriter) Resume(ctx context.Context, step *chunk.Control) error {
	if err := w.Writer.Resume(ctx, step); err != nil {
		return err
	}
	return w.begin(ctx, step)
}

func (w tableWriter) begin(ctx context.Context, step *chunk.Control) (err error) {
	if launch := w.files.launch; launch != nil && launch.Repeats {
		if err := repeatsValue.Set(ctx, true); err != nil {
			return err
		}
	}
	opened := w.files.opened
	tx := sqldb.Tx{Tx: step.Tx, DB: jobctx.From(ctx).Target}
	if opened.target, err = w.Target(ctx, tx); err != nil {
		return err
	}
	if err := w.checkRepeats(ctx, tx, step); err != nil {
		return err
	}
	return w.Entry(ctx, step, opened.target.Name).AddFiles(ctx, tx, opened.files)
}

func (w tableWriter) checkRepeats(ctx context.Context, tx sqldb.Tx, step *chunk.Control) error {
	if w.Mode != table.Append {
		return nil
	}
	opened := w.files.opened
	loaded, err := loadedLike(ctx, tx, opened.target, opened.files, step.StepID)
	repeat := cmp.Or(findSame(opened.files, loaded), findEdited(opened.files, loaded))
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
	opened, tx := w.files.opened, sqldb.Tx{Tx: step.Tx, DB: jobctx.From(ctx).Target}
	// Staged files stood in nobody's way while their manager was frozen.
	if allowed, _ := repeatsValue.Get(ctx); w.Staged(ctx) && !allowed {
		if err := w.checkRepeats(ctx, tx, step); err != nil {
			return err
		}
	}
	paths, files := opened.input.Paths(), slices.Clone(opened.files)
	for i := range files {
		files[i].Digest = paths[i].Digest // a pipe's is known only now
	}
	if anyPipe(paths) {
		if err := pipedValue.Set(ctx, digestsOf(paths)); err != nil {
			return err
		}
	}
	files = slices.DeleteFunc(files, func(f ledger.File) bool { return len(f.FirstRecords.V) == 0 })
	return w.Entry(ctx, step, opened.target.Name).FinishFiles(ctx, tx, files)
}
