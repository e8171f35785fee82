package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/sqldb"
)

// AlreadyIn returns a function that says so if an append would add only files that are
// wholly in its table. By itself such a load is "already complete"; as a step of a job
// that runs each night, it has no instance of its own to tell it that.
func (l *Launch) AlreadyIn(values pipeline.Values) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		s, err := settingsOf(values)
		if err != nil || s.table.Mode != table.Append || l.Repeats {
			return "", err
		}
		if _, err := l.await(ctx, s); err != nil {
			return "", err
		}
		files := filesOf(l.objects)
		loaded, err := sqldb.View(ctx, jobctx.From(ctx).DefaultDB, func(ctx context.Context, tx sqldb.Tx) ([]ledger.LoadedFile, error) {
			target, err := table.FindTarget(ctx, tx, s.table.Name)
			if target == nil {
				return nil, err
			}
			return loadedLike(ctx, tx, target, files, "")
		})
		whole := map[string]bool{}
		for _, file := range loaded {
			whole[file.Digest] = whole[file.Digest] || file.Ending == ledger.Finished
		}
		switch {
		case slices.ContainsFunc(files, func(f ledger.File) bool { return f.Digest == "" || !whole[f.Digest] }):
			return "", err
		case len(files) == 1:
			return findSame(files, loaded).describe(s.table.Name), nil
		}
		return fmt.Sprintf("all %d files are already in table %s", len(files), s.table.Name), nil
	}
}
