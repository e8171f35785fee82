package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// Completed returns the names of the instance's steps that have been done, even
// if they have since been registered to run again.
func (l Ledger) Completed(ctx context.Context, instance string) ([]string, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) ([]string, error) {
		return sqldb.Select[string](ctx, tx, `SELECT DISTINCT step_name FROM meta.tranche_step WHERE instance_token = $1 AND state = 'done'`, instance)
	})
}
