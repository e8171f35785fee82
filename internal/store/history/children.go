package history

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// InstancesWith returns the last execution of each instance that has ever been launched
// with a parameter at this value, oldest first.
func (h History) InstancesWith(ctx context.Context, name, value string) ([]Execution, error) {
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) ([]Execution, error) {
		return h.selectExecutions(ctx, tx, `WHERE e.job_execution_id IN (
			SELECT max(job_execution_id) FROM meta.batch_job_execution WHERE job_instance_id IN (
				SELECT x.job_instance_id FROM meta.batch_job_execution x JOIN meta.batch_job_execution_params p USING (job_execution_id)
				WHERE p.parameter_name = $1 AND p.parameter_value = $2)
			GROUP BY job_instance_id) ORDER BY e.job_execution_id`, name, value)
	})
}
