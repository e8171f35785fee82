package load

import (
	"context"
	"strings"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// OtherSheet returns the sheet that a step has loaded, if both it and sheet are named, and they
// differ. The ledger knows a workbook by its bytes, so one sheet would pass for another.
func OtherSheet(ctx context.Context, tx sqldb.Tx, step, sheet string) (string, error) {
	if sheet == "" {
		return "", nil
	}
	params, err := ledger.LoadedFile{Step: step}.Params(ctx, tx)
	if strings.EqualFold(params["sheet"], sheet) {
		return "", err
	}
	return params["sheet"], err
}

// withoutOtherSheets leaves out the files of which another sheet was loaded.
func withoutOtherSheets(ctx context.Context, tx sqldb.Tx, loaded []ledger.LoadedFile, sheet string) (kept []ledger.LoadedFile, _ error) {
	for _, file := range loaded {
		if other, err := OtherSheet(ctx, tx, file.Step, sheet); err != nil {
			return nil, err
		} else if other == "" {
			kept = append(kept, file)
		}
	}
	return kept, nil
}
