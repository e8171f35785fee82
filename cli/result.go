package cli

import (
	"github.com/tranche/tranche/internal/jobs/dropfolder"
	"github.com/tranche/tranche/manager"
)

// resultJSON is the result object: what --json prints, and --notify posts.
type resultJSON struct {
	manager.Result
	Error string `json:"error"`
	resultDetails
}

// resultDetails are the fields that only some results have.
type resultDetails struct {
	// Skipped is why a run had nothing to do.
	Skipped string `json:"skipped,omitempty"`
	// Deleted counts the rows that a sync has deleted. It is nil if there was no sync.
	Deleted *int64 `json:"deleted,omitempty"`
	// Summary has the files of a load of new files.
	*dropfolder.Summary
}
