package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// AlreadyIn returns a function that says so if an append would add only files that are
// wholly in its table. By itself such a load is "already complete"; as a step of a job
// that runs each night, it has no instance of its own to tell it that. In doubt it says
// nothing, and the step refuses the files as repeats.
func (l *Launch) AlreadyIn(values param.Values) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		s, err := settingsOf(values)
		if err != nil || s.table.Mode != table.Append || l.Repeats {
			return "", err
		}
		if _, err := l.await(ctx, s); err != nil {
			return "", err
		}
		files, db := filesOf(l.objects), jobctx.From(ctx).DefaultDB
		var changes map[string]error
		loaded, err := sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) ([]ledger.LoadedFile, error) {
			target, err := table.FindTarget(ctx, tx, s.table.Name)
			if target == nil {
				return nil, err
			}
			loaded, err := loadedLike(ctx, tx, target, files, s.input.Sheet, "")
			if err == nil {
				changes, err = changesSince(ctx, tx, loaded, values)
			}
			return loaded, err
		})
		if err != nil {
			return "", err
		}
		whole, difference := map[string]bool{}, map[string]error{}
		for _, file := range loaded {
			if file.Ending == ledger.Finished {
				difference[file.Digest] = changes[file.Step]
				whole[file.Digest] = whole[file.Digest] || difference[file.Digest] == nil
			}
		}
		switch missing := slices.IndexFunc(files, func(f ledger.File) bool { return f.Digest == "" || !whole[f.Digest] }); {
		case missing >= 0:
			if file := files[missing]; difference[file.Digest] != nil {
				jobctx.Logger(ctx).Warn(fmt.Sprintf("table %s may lack rows that this step makes of %s: %s", s.table.Name, file.Path, difference[file.Digest]))
			}
			return "", nil
		case script.MayDelete(db.Dialect, l.EarlierSQL, s.table.Name):
			jobctx.Logger(ctx).Warn(fmt.Sprintf("an earlier step deletes from table %s, so the rows of these files may be gone; "+
				"move the DELETE after this step, or into its \"before\", which runs only if there is something to load", s.table.Name))
			return "", nil
		case len(files) == 1:
			return findSame(files, loaded).describe(s.table.Name), nil
		}
		return fmt.Sprintf("all %d files are already in table %s", len(files), s.table.Name), nil
	}
}

// changesSince says, for each step that loaded one of the files, why values would make
// other rows of it. One that has been pruned is taken to have had the same.
func changesSince(ctx context.Context, tx sqldb.Tx, loaded []ledger.LoadedFile, values param.Values) (map[string]error, error) {
	changes := map[string]error{}
	for _, file := range loaded {
		if _, known := changes[file.Step]; known {
			continue
		}
		was, err := file.Params(ctx, tx)
		if err != nil {
			return nil, err
		}
		if changes[file.Step] = nil; was != nil {
			changes[file.Step] = param.CheckShaping(values, was, "mode", "key", "atomic", "add-columns", "all-text")
		}
	}
	return changes, nil
}
