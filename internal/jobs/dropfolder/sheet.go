package dropfolder

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// otherSheet returns the sheet that a workbook is in the table for, if the run names another.
// The ledger knows a file by its bytes, so that one would pass for loaded.
func (p *pass) otherSheet(ctx context.Context, entry ledger.Entry) (string, error) {
	if !p.values.Has("sheet") || p.db == nil {
		return "", nil
	}
	params, err := sqldb.View(ctx, p.db, ledger.LoadedFile{Step: entry.Step}.Params)
	if strings.EqualFold(params["sheet"], p.values.String("sheet")) {
		return "", err
	}
	return params["sheet"], err
}

func errOtherSheet(path, sheet string) error {
	return fmt.Errorf("%s is in the table for its sheet %q, and --new-files takes one sheet of a workbook; load another without it, and with --again", path, sheet)
}
