package dropfolder

import (
	"context"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Listed is a file that has rows in a table, or has had.
type Listed struct {
	Table string `json:"table"`
	Path  string `json:"path"`
	// State is in, adopted, kept, gone, partial or abandoned.
	State     string `json:"state"`
	Execution int64  `json:"execution"`
	// Records is nil unless it was loaded as a new file.
	Records    *int64 `json:"records"`
	Digest     string `json:"digest"`
	ArchivedAs string `json:"archived_as"`
}

// List returns a table's files, oldest first, or with no name every table's. It only reads.
func List(ctx context.Context, db *sqldb.DB, name string) ([]Listed, error) {
	listed := []Listed{}
	if exists, err := hasLedger(ctx, db); !exists {
		return listed, err
	}
	err := db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		var t increment.Table
		var err error
		if name != "" {
			if t, err = increment.FindTable(ctx, tx, name); err != nil {
				return err
			} else if t.Name == "" {
				return errNoTable(db, name)
			}
		}
		entries, err := ledger.ListEntries(ctx, tx, t.Table)
		for _, e := range entries {
			file := Listed{Table: ledger.DisplayName(e.Table), Path: e.Path, State: stateOf(e), Execution: e.Execution, Digest: e.Digest}
			if e.Records.V != nil {
				file.Records = &e.Records.V.Count
			}
			if e.Vacated {
				file.ArchivedAs = e.ArchivedAs
			}
			listed = append(listed, file)
		}
		return err
	})
	return listed, err
}

func stateOf(e ledger.Entry) string {
	switch {
	case e.Ending == "":
		return "partial"
	case e.Ending == ledger.Abandoned:
		return "abandoned"
	case e.Execution == 0:
		return "adopted"
	case e.Kept != "":
		return "kept"
	}
	return string(e.State)
}
