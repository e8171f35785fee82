package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// Prune says what to prune.
type Prune struct {
	OlderThan time.Duration
	// DryRun only counts.
	DryRun bool
	// WithoutLedger also prunes instances whose ledger is in another database.
	// Nothing can find their rows there afterwards.
	WithoutLedger bool
	// NoDDL forbids upgrading a ledger, and altering a table whose logical replication forbids deletes.
	NoDDL bool
	// Batch is how many instances a transaction takes: 100 by default.
	Batch int
}

// Pruned is what a prune did, or would do.
type Pruned struct {
	Executions int64 `json:"executions_deleted"`
	Instances  int64 `json:"instances_deleted"`
	// Trimmed instances keep only their totals, and what refuses a repeat.
	Trimmed int64 `json:"instances_trimmed"`
	// Elsewhere counts the instances that were left alone, by their target.
	Elsewhere map[string]int64 `json:"other_targets"`
}

// Prune removes the old history of instances that are over. It may be ended at
// any moment, and run again.
func (o Operator) Prune(ctx context.Context, p Prune) (Pruned, error) {
	done := Pruned{Elsewhere: map[string]int64{}}
	repository, err := o.Store.ReadHistory(ctx)
	if errors.Is(err, store.ErrEmpty) || repository.SpringOnly {
		return done, nil
	}
	for before := int64(0); err == nil; {
		var page []history.Pruning
		if page, err = repository.Prunable(ctx, p.OlderThan, before, cmp.Or(p.Batch, 100)); len(page) == 0 || err != nil {
			break
		}
		before = page[len(page)-1].Last.ID
		err = o.pruneBatch(ctx, repository, p, page, &done)
	}
	if err == nil && !p.DryRun {
		err = repository.PruneLaunchLog(ctx, p.OlderThan)
	}
	if err != nil && done.Executions+done.Trimmed > 0 && !p.DryRun {
		err = fmt.Errorf("%w; %d executions were deleted before that, and running prune again goes on", err, done.Executions)
	}
	return done, err
}

// pruneBatch clears the ledger first, since its rows can be found only from the history.
func (o Operator) pruneBatch(ctx context.Context, repository history.History, p Prune, page []history.Pruning, done *Pruned) error {
	if !p.DryRun {
		if err := o.Store.UpgradeLedgers(ctx, p.NoDDL); err != nil {
			return err
		}
		if err := repository.AllowDeletes(ctx, p.NoDDL); err != nil {
			return err
		}
	}
	var batch []history.Pruning
	for _, one := range page {
		trimmedBefore := one.Last.Progress.V.Pruned
		if trimmedBefore && len(one.Drop) == 0 {
			continue
		}
		if !trimmedBefore {
			if err := o.pruneLedger(ctx, one.Last, p.DryRun); err != nil && !errors.Is(err, errs.ErrRefused) {
				return err
			} else if err != nil && !p.WithoutLedger {
				done.Elsewhere[cmp.Or(one.Last.Target, repository.DB.Location)]++
				continue
			}
		}
		batch = append(batch, one)
	}
	if len(batch) > 0 && !p.DryRun {
		if err := repository.Prune(ctx, batch); err != nil {
			return err
		}
	}
	for _, one := range batch {
		if done.Executions += int64(len(one.Drop)); one.Whole {
			done.Instances++
		} else {
			done.Trimmed++
		}
	}
	return nil
}

func (o Operator) pruneLedger(ctx context.Context, e history.Execution, dryRun bool) error {
	targetLedger, err := o.Store.LedgerOf(ctx, e)
	if e.Target == "" && errors.Is(err, errs.ErrRefused) { // it wrote to the repository's own database
		targetLedger, err = ledger.Ledger{DB: o.Store.Repository()}, nil
	}
	if err != nil || dryRun {
		return err
	}
	return targetLedger.Forget(ctx, e.Token)
}
