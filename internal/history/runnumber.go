package history

import (
	"context"

	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/verdict"
)

// freeRun returns the first run number from run on whose job key is unused.
// Keys can be taken by instances that Spring Batch ran, or that were purged in
// part; passOver says to go past those.
func freeRun(ctx context.Context, tx database.Tx, r Request, run int64, passOver bool) (choice, error) {
	for ; ; run++ {
		instance, taken, err := database.Find[int64](ctx, tx, `SELECT job_instance_id FROM meta.batch_job_instance WHERE job_name = $1 AND job_key = $2`,
			r.Job, param.JobKey(param.WithRunNumber(r.Entries, run)))
		if err != nil || !taken {
			return choice{run: run}, err
		}
		if passOver {
			continue
		}
		foreign, err := selectExecutions(ctx, tx, `WHERE e.job_instance_id = $1 ORDER BY e.job_execution_id DESC LIMIT 1`, instance)
		switch {
		case err != nil:
			return choice{}, err
		case len(foreign) == 0 || foreign[0].Status == Abandoned:
			continue
		case foreign[0].Status == Completed:
			return choice{}, denyComplete(foreign[0])
		}
		return choice{}, deny(verdict.ErrRefused, foreign[0], "execution %d has these parameters, but Tranche did not run it and cannot tell what it wrote; "+
			"finish it with the program that began it, or add --again to start from the beginning", foreign[0].ID)
	}
}
