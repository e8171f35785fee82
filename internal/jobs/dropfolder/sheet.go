package dropfolder

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/sqldb"
)

// otherSheet returns the sheet that a workbook is in the table for, if the run names another.
func (p *pass) otherSheet(ctx context.Context, entry ledger.Entry) (string, error) {
	if !p.values.Has("sheet") || p.db == nil {
		return "", nil
	}
	return sqldb.View(ctx, p.db, func(ctx context.Context, tx sqldb.Tx) (string, error) {
		return load.OtherSheet(ctx, tx, entry.Step, p.values.String("sheet"))
	})
}

func errOtherSheet(path, sheet string) error {
	return fmt.Errorf("%s is in the table for its sheet %q, and --new-files takes one sheet of a workbook; load another without it, and with --again", path, sheet)
}
