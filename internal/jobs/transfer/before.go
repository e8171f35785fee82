package transfer

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/sqldb"
)

// refuseChangeBy stops a --before that is meant to prepare the source. It runs when the first
// page has been read, so the copy would be part old and part new, or wait for its own lock.
func (r *reader) refuseChangeBy(ctx context.Context, step *chunk.Control, before string, target *sqldb.Table) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil || r.location != "" && tx.DB.Location != r.location {
		return err
	}
	for _, name := range script.WrittenTables(tx.DB.Dialect, before) {
		written, _ := tx.Describe(ctx, name) // not every such word is a table's name
		if written == nil || target != nil && written.SQL() == target.SQL() {
			continue
		}
		if isRead, err := r.mayRead(ctx, tx, written); err != nil {
			return err
		} else if isRead {
			return errs.Advise(errs.Refuse(fmt.Errorf("--before changes %s, which the copy is already reading by then", name)),
				"run that SQL first, as an earlier sql step of a job file does")
		}
	}
	return nil
}
