package history

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// nextFreeRun returns the first run number from run on whose job keys are unused.
// Keys can be taken by instances that Spring Batch 5 or 6 ran, or that were
// purged in part; skipTaken says to go past those.
func nextFreeRun(ctx context.Context, tx sqldb.Tx, r Request, run int64, skipTaken bool) (choice, error) {
	for ; ; run++ {
		entries := param.WithRunNumber(r.Entries, run)
		instances, err := sqldb.Select[int64](ctx, tx, `SELECT job_instance_id FROM meta.batch_job_instance WHERE job_name IN ($1, $2) AND job_key IN ($3, $4)`,
			r.Job, r.name(), param.JobKey(entries), param.Spring6JobKey(entries))
		if err != nil || len(instances) == 0 {
			return choice{run: run}, err
		}
		if skipTaken {
			continue
		}
		if err := denyForeign(ctx, tx, r.Job, instances); err != nil {
			return choice{}, err
		}
	}
}

// denyForeign returns nil if the instances were all abandoned, never ran, or are of
// another job and only share its name. There are two if both versions of Spring
// Batch ran the same parameters.
func denyForeign(ctx context.Context, tx sqldb.Tx, job string, instances []int64) error {
	lasts, err := selectExecutions(ctx, tx, `
		WHERE coalesce(e.status, '') <> 'ABANDONED' AND coalesce(t.job_name, $1) = $1 AND e.job_execution_id IN (
			SELECT max(job_execution_id) FROM meta.batch_job_execution WHERE job_instance_id IN (`+sqldb.Integers(instances)+`) GROUP BY job_instance_id)
		ORDER BY e.job_execution_id DESC`, job)
	if err != nil || len(lasts) == 0 {
		return err
	}
	if at := slices.IndexFunc(lasts, func(e Execution) bool { return e.Status == Completed }); at >= 0 {
		return denyComplete(lasts[at])
	}
	return deny(errs.ErrRefused, lasts[0], "execution %d has these parameters, but Tranche did not run it and cannot tell what it wrote; "+
		"finish it with the program that began it, or %s to start from the beginning", lasts[0].ID, errs.AddAgain)
}
